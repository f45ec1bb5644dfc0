package estimate

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func TestProcessFollowsTheRecord(t *testing.T) {
	exact := 0
	for seed := range 100 {
		r := seeded(seed)
		record := randomRecord(r)
		if record.Machine != nil {
			continue
		}
		e := noise(r, record.Alphabet, 1, 100)[0]
		m, err := fitLags(t.Context(), record, []Episode{e}, 1)
		if err != nil {
			t.Fatal(err)
		}
		if !m.ExactLoop() {
			continue
		}
		exact++
		p := m.Process()
		node := 0
		for step, v := range record.Follow(e, nil) {
			shown := node
			if p.Record != nil {
				shown = p.Record[node]
			}
			if step > record.WarmUp() && (shown != int(v) || p.Start[node] == 0) {
				t.Fatalf("%+v, step %d: the process shows %d with weight %g, want %d", record, step, shown, p.Start[node], v)
			}
			outcome := e.outcome(step, record.Alphabet)
			node = p.Edges[node*p.Actions+outcome/p.Symbols][outcome%p.Symbols].Next
		}
	}
	if exact < 30 {
		t.Errorf("only %d loops were exact", exact)
	}
}

func TestLongDeadTimeKeepsTheProcessSmall(t *testing.T) {
	m := lagged(2, 2, func(_, a func(int) int) []float64 { return noisyBit(a(40), 0.1) }).fit(t, 1, 1, 1000)
	if p := m.Process(); m.ExactLoop() || p.Records() != 2 || len(p.Edges)*p.Symbols > maxShortenedEdges {
		t.Errorf("%d records on %d nodes, exact %t", p.Records(), len(p.Start), m.ExactLoop())
	}
}

// A policy that copies the last observation never tries the other action.
func copycat(t *testing.T) *Model {
	data, _ := goldenMean.record(seeded(1), 1, 1000)
	data[0].Actions = data[0].Observations[:1000]
	return mustFit(t, Alphabet{2, 2}, data, Automatic())
}

func TestThePastGetsTheCreditForWhatThePolicyCopies(t *testing.T) {
	m := copycat(t)
	if got := m.Record.ObservationLags; !slices.Equal(got, []int{1}) {
		t.Errorf("the lags are %v, want the newest observation", got)
	}
	if got := m.Counts.Policy(); !slices.Equal(got, []float64{1, 0, 0, 1}) {
		t.Errorf("the recorded policy is %v", got)
	}
}

func TestSamplesSpreadAsFarAsTheDataAllow(t *testing.T) {
	m, r := copycat(t), seeded(1)
	var tried, untried []float64
	for range 2000 {
		drawn := m.Sample(r)
		tried, untried = append(tried, drawn.Predict(1, 1)[1]), append(untried, drawn.Predict(1, 0)[1])
	}
	mean, deviation := stat.MeanStdDev(tried, nil)
	near(t, "the mean of a tried pair", mean, m.Predict(1, 1)[1], 0.003)
	near(t, "its deviation", deviation, 0.5/math.Sqrt(float64(m.Counts.Tried(1, 1))), 0.002)
	if deviation := stat.StdDev(untried, nil); deviation < 0.15 {
		t.Errorf("an untried pair has a deviation of only %.3f", deviation)
	}
}

// The evidence of a sequence is the product of the predictions made along it.
func TestEvidenceObeysTheChainRule(t *testing.T) {
	for seed := range 20 {
		r := seeded(seed)
		prior := newStatePrior([]int64{5, 0, 90, int64(seed % 2)}, 4)
		p := [][]float64{{0.1, 0.2, 0.3, 0.4}, {0, 1, 0, 0}, {0.9, 0, 0.1, 0}}[seed%3]
		n, want := make([]int64, 4), 0.0
		for range 10 * seed {
			x := draw(r, p)
			want += math.Log(prior.predict(n)[x])
			n[x]++
		}
		near(t, "the evidence", prior.evidence(n), want, 1e-8)
	}
}
