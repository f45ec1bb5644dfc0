package fit

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perturb/perturb/internal/table"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/transport"
)

func write(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func try(t testing.TB, recording *table.Recording, heldOut float64, overrides ...string) (*Result, error) {
	t.Helper()
	s, err := ParseSettings(overrides)
	if err != nil {
		t.Fatal(err)
	}
	return Run(t.Context(), recording, s, heldOut)
}

func mustFit(t testing.TB, recording *table.Recording, overrides ...string) (*Result, *model.File) {
	t.Helper()
	result, err := try(t, recording, DefaultHeldOut, overrides...)
	if err != nil {
		t.Fatal(err)
	}
	file, err := model.Parse(result.Learned.Model)
	if err != nil {
		t.Fatal(err)
	}
	return result, file
}

// column returns a recording of one column.
func column(t *testing.T, rows int, cell func(row int) any) *table.Recording {
	t.Helper()
	var text strings.Builder
	text.WriteString("t,x\n")
	for row := range rows {
		fmt.Fprintf(&text, "%d,%v\n", row, cell(row))
	}
	recording, err := table.Read(write(t, text.String()), table.Options{Observations: []string{"x"}})
	if err != nil {
		t.Fatal(err)
	}
	return recording
}

// If the later rows had a say in the edges, they would fill a bin of their own,
// and be no surprise at all to a model of everything.
func TestEdgesComeFromTheEarlierRows(t *testing.T) {
	score := func(shift float64) float64 {
		random := rand.New(rand.NewPCG(1, 1))
		result, _ := mustFit(t, column(t, 2000, func(row int) any {
			if row >= 1400 {
				return shift + random.Float64()
			}
			return random.Float64()
		}), "agent.bins=4")
		return result.Evaluation.LogLoss
	}
	// Each later row falls into the top one of four equally filled bins.
	if near, far := score(1), score(1000); near != far || math.Abs(near-2) > 0.02 {
		t.Errorf("the log loss is %v and %v, want 2 bits for both", near, far)
	}
}

func TestTheModelIsOfAllRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	result, file := mustFit(t, column(t, 1000, func(row int) any {
		switch row {
		case 100:
			return "NA"
		case 900:
			return "new"
		}
		return []string{"up", "dn"}[random.IntN(2)]
	}))
	if labels := result.Spec.Observations[0].Labels; len(labels) != 3 || result.Steps != 997 || file.Data.Steps < 990 {
		t.Errorf("the model has the labels %v from %d of %d steps, want 3 from 997", labels, file.Data.Steps, result.Steps)
	}
	if e := result.Evaluation; result.Missing != 1 || result.Unseen != 1 || e.Steps > 297 || e.Steps < 290 {
		t.Errorf("%d rows are missing, %d unseen and %d scored, want 1, 1 and about 297", result.Missing, result.Unseen, e.Steps)
	}
}

func TestEdgesBinFewNumbersToo(t *testing.T) {
	result, file := mustFit(t, column(t, 400, func(row int) any { return row%2*10 + row/300 }), "agent.edges=[5]")
	if result.Unseen != 0 || file.Figures.States != 2 || result.Evaluation.LogLoss > 0.05 {
		t.Errorf("got %d states, %d unseen rows and %+v, want an alternation with every row scored", file.Figures.States, result.Unseen, result.Evaluation)
	}
}

func TestEdgesLeaveASwitchBesideAReadingAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	text := "temp,door\n"
	for range 200 {
		text += fmt.Sprintf("%f,%d\n", 20+random.NormFloat64(), random.IntN(2))
	}
	recording, err := table.Read(write(t, text), table.Options{Observations: []string{"temp", "door"}})
	if err != nil {
		t.Fatal(err)
	}
	if _, file := mustFit(t, recording, "agent.edges=[20]"); math.Abs(file.Figures.EntropyRate-2) > 0.05 {
		t.Errorf("the entropy rate is %v, want a bit from each column", file.Figures.EntropyRate)
	}
}

func TestOnlyTheHeldOutPartVaries(t *testing.T) {
	recording := column(t, 200, func(row int) any { return row / 150 * (row % 2) })
	if _, err := try(t, recording, DefaultHeldOut); !errors.Is(err, transport.ErrInvalid) || !strings.Contains(err.Error(), "lower --held-out") {
		t.Errorf("got %v, want a refusal that names --held-out", err)
	}
	if result, err := try(t, recording, 0); err != nil || result.Evaluation != nil {
		t.Errorf("with nothing held out got %+v, %v, want a model alone", result, err)
	}
}

// The files are those of transCSSR, R's MASS and DaISy, with their known answers.
func TestOutsideData(t *testing.T) {
	dir := os.Getenv("PERTURB_TEST_DATA")
	if dir == "" {
		t.Skip("PERTURB_TEST_DATA is not set")
	}
	must := func(recording *table.Recording, err error) *table.Recording {
		if err != nil {
			t.Fatal(err)
		}
		return recording
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, c := range []struct {
		name        string
		recording   *table.Recording
		overrides   []string
		states      int
		entropyRate float64
	}{
		{"even", must(table.ReadSymbols(in("even.dat"), "")), nil, 2, 2.0 / 3},
		{"z channel", must(table.ReadSymbols(in("Yt_z-channel.dat"), in("Xt_z-channel.dat"))), nil, 1, 0.5},
		{"odd random channel", must(table.ReadSymbols(in("Yt_odd-random-channel.dat"), in("Xt_odd-random-channel.dat"))), nil, 2, 1.0 / 3},
		{"geyser", must(table.Read(in("geyser.csv"), table.Options{Observations: []string{"duration"}})), []string{"agent.edges=[3]"}, 3, 0.612},
	} {
		if _, file := mustFit(t, c.recording, c.overrides...); file.Figures.States != c.states || math.Abs(file.Figures.EntropyRate-c.entropyRate) > 0.02 {
			t.Errorf("%s: got %+v, want %d states and an entropy rate of %.3f", c.name, file.Figures, c.states, c.entropyRate)
		}
	}
	dryer := must(table.Read(in("dryer.dat"), table.Options{Observations: []string{"2"}, Actions: []string{"1"}}))
	result, file := mustFit(t, dryer, "agent.bins=4")
	if result.Evaluation.LogLoss > 0.7 {
		t.Errorf("dryer: the log loss is %v, want at most 0.7", result.Evaluation.LogLoss)
	}
	if p := file.Proposal; !p.Converged || p.Figures.Objective < file.Figures.Objective {
		t.Errorf("dryer: the proposal has %+v, converged %t, want it above the recording's %+v", p.Figures, p.Converged, file.Figures)
	}
}

func BenchmarkMillionSymbols(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	var even strings.Builder
	for even.Len() < 1_000_000 {
		even.WriteString([]string{"0", "11"}[random.IntN(2)])
	}
	path := write(b, even.String())
	for name, overrides := range map[string][]string{
		"window":    {"agent.past_observations=4", "agent.recursive=false"},
		"recursive": {"agent.past_observations=1", "agent.recursive=true"},
		"auto":      nil,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				recording, err := table.ReadSymbols(path, "")
				if err != nil {
					b.Fatal(err)
				}
				mustFit(b, recording, overrides...)
			}
		})
	}
}
