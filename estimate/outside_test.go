package estimate

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// outsideFile reads one of the reference recordings, which are not ours to ship.
func outsideFile(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("PERTURB_TEST_DATA")
	if dir == "" {
		t.Skip("PERTURB_TEST_DATA is not set")
	}
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(text))
}

func digits(text string) []Symbol {
	symbols := make([]Symbol, len(text))
	for i := range symbols {
		symbols[i] = Symbol(text[i] - '0')
	}
	return symbols
}

// binned returns a column of numbers, cut at the edges chosen for it.
func binned(t *testing.T, lines []string, column int, edges func(sorted []float64) []float64) []Symbol {
	t.Helper()
	var values []float64
	for _, line := range lines {
		value, err := strconv.ParseFloat(strings.Fields(strings.ReplaceAll(line, ",", " "))[column], 64)
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, value)
	}
	return cut(values, edges(slices.Sorted(slices.Values(values))))
}

func cut(values, edges []float64) []Symbol {
	symbols := make([]Symbol, len(values))
	for i, value := range values {
		for _, edge := range edges {
			if value >= edge {
				symbols[i]++
			}
		}
	}
	return symbols
}

func quartiles(sorted []float64) []float64 {
	return []float64{sorted[len(sorted)/4], sorted[len(sorted)/2], sorted[len(sorted)*3/4]}
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.4f, want %.4f ± %g", what, got, want, tolerance)
	}
}

func wantStates(t *testing.T, m *Model, states int, recursive bool) {
	t.Helper()
	if m.States != states || (m.Record.Machine != nil) != recursive {
		t.Fatalf("%d states, recursive %t, lags %v and %v; want %d states, recursive %t",
			m.States, m.Record.Machine != nil, m.Record.ObservationLags, m.Record.ActionLags, states, recursive)
	}
}

func fitChannel(t *testing.T, name string) *Model {
	e := Episode{digits(outsideFile(t, "Yt_"+name+".dat")), digits(outsideFile(t, "Xt_"+name+".dat"))[1:]}
	return mustFit(t, Alphabet{2, 2}, []Episode{e}, Automatic())
}

func TestOutsideEven(t *testing.T) {
	data := []Episode{{Observations: digits(outsideFile(t, "even.dat"))}}
	m := mustFit(t, Alphabet{2, 1}, data, Automatic())
	wantStates(t, m, 2, true)
	near(t, "the entropy rate", stateLoss(m, data), 2.0/3, 0.005)
	near(t, "the share of the first state", m.Counts.Frequencies()[0], 2.0/3, 0.005)
}

func TestOutsideZChannel(t *testing.T) {
	m := fitChannel(t, "z-channel")
	wantStates(t, m, 1, false)
	near(t, "P(1 | 0)", m.Predict(0, 0)[1], 0, 0.001)
	near(t, "P(1 | 1)", m.Predict(0, 1)[1], 0.5, 0.02)
}

func TestOutsideOddRandomChannel(t *testing.T) {
	m := fitChannel(t, "odd-random-channel")
	wantStates(t, m, 2, true)
	for a := range 2 {
		near(t, "the identity state's copy", m.Predict(0, a)[a], 1, 0.001)
		near(t, "the random state's copy", m.Predict(1, a)[a], 0.5, 0.02)
	}
}

func TestOutsideGeyser(t *testing.T) {
	const short, long = 0, 1
	lines := strings.Split(outsideFile(t, "geyser.csv"), "\n")[1:]
	durations := binned(t, lines, 2, func([]float64) []float64 { return []float64{3} })
	m := mustFit(t, Alphabet{2, 1}, []Episode{{Observations: durations}}, Automatic())
	wantStates(t, m, 3, false)
	near(t, "P(short | long, short)", m.Predict(short+2*long, 0)[short], 0, 0.01)
	near(t, "P(short | short, long)", m.Predict(long+2*short, 0)[short], 69.0/104, 0.01)
	near(t, "P(short | long, long)", m.Predict(long+2*long, 0)[short], 35.0/89, 0.01)
}

func TestOutsideDryer(t *testing.T) {
	lines := strings.Split(outsideFile(t, "dryer.dat"), "\n")
	heater := binned(t, lines, 0, func([]float64) []float64 { return []float64{5} })
	temperature := binned(t, lines, 1, quartiles)
	m := mustFit(t, Alphabet{4, 2}, []Episode{{temperature[:700], heater[1:700]}}, Automatic())
	loss := stateLoss(m, []Episode{{temperature[700:], heater[701:]}})
	t.Logf("lags %v and %v, %d states: %.3f bits a step", m.Record.ObservationLags, m.Record.ActionLags, m.States, loss)
	if loss > 0.70 {
		t.Errorf("the held-out log loss is %.3f, want at most 0.70", loss)
	}
}
