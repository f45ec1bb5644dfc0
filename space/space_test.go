package space_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/perturb/perturb/space"
)

func TestValidateNamesTheFault(t *testing.T) {
	for want, s := range map[string]space.Space{
		"has no name":            {{}},
		`two channels are named`: {{Name: "x"}, {Name: "X"}},
		"both levels and labels": {{Name: "x", Levels: []float64{1}, Labels: []string{"a"}}},
		`lists "2" twice`:        {{Name: "x", Levels: []float64{2, 1, 2}}},
		"the level NaN":          {{Name: "x", Levels: []float64{math.NaN()}}},
		"takes no shape":         {{Name: "x", Labels: []string{"a"}, Shape: []int{2}}},
		"unknown type":           {{Name: "x", Type: "complex"}},
		"sizes of at least 1":    {{Name: "x", Shape: []int{3, 0}}},
		"limit of 32 MiB for":    {{Name: "x", Shape: []int{1 << 31, 1 << 31, 4}}},
		"2 bounds for 3":         {{Name: "x", Shape: []int{3}, Low: space.Bounds{0, 1}}},
		"low at most high":       {{Name: "x", Low: space.Bounds{2}, High: space.Bounds{1}}},
		"bytes a step":           {{Name: "x", Shape: []int{3 << 20}}, {Name: "y", Shape: []int{3 << 20}}},
	} {
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAnIndexOutsideIsFoundAnywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		choices := rapid.IntRange(1, 300).Filter(func(n int) bool { return n != 256 }).Draw(t, "choices")
		s := space.Space{{Name: "x", Levels: make([]float64, choices)}}
		indices := rapid.SliceOfN(rapid.IntRange(0, choices-1), 1, 40).Draw(t, "indices")
		batch := s.NewBatch(len(indices))
		for i, index := range indices {
			s[0].SetIndex(batch[0], i, index)
		}
		if err := s.CheckActions(batch, len(indices)); err != nil {
			t.Fatal(err)
		}
		outside := rapid.IntRange(choices, 1<<(8*s[0].Width())-1).Draw(t, "outside")
		s[0].SetIndex(batch[0], rapid.IntRange(0, len(indices)-1).Draw(t, "at"), outside)
		if s.CheckActions(batch, len(indices)) == nil {
			t.Fatalf("index %d passed among %d choices", outside, choices)
		}
	})
}

func TestOnlyAnObservationMayBeMissing(t *testing.T) {
	s := space.Space{{Name: "x", Low: space.Bounds{0}, High: space.Bounds{1}}}
	for _, c := range []struct {
		value               float64
		observation, action bool
	}{{1, true, true}, {math.NaN(), true, false}, {1.0000001, false, false}, {math.Inf(-1), false, false}} {
		batch := space.Batch{space.Column([]float64{c.value})}
		if (s.CheckObservations(batch, 1) == nil) != c.observation || (s.CheckActions(batch, 1) == nil) != c.action {
			t.Errorf("%v: want it to pass as an observation: %v, as an action: %v", c.value, c.observation, c.action)
		}
	}
}

var mixed = space.Space{
	{Name: "few", Labels: []string{"a", "b", "c"}},
	{Name: "free"},
	{Name: "above", Low: space.Bounds{5}, High: space.Bounds{math.Inf(1)}},
	{Name: "tenth", Type: space.Float32, Shape: []int{2}, Low: space.Bounds{-0.1, 0.1}, High: space.Bounds{0.1}},
	{Name: "huge", Low: space.Bounds{-math.MaxFloat64}, High: space.Bounds{math.MaxFloat64}},
	{Name: "die", Type: space.Int64, Low: space.Bounds{1}, High: space.Bounds{6}},
	{Name: "byte", Type: space.Uint8},
}

func TestUniformStaysInsideAndFillsTheSpace(t *testing.T) {
	const n = 6000
	lanes, sources, batch := space.AllLanes(n), make([]rand.PCG, n), mixed.NewBatch(n)
	seeds := make([]uint64, n)
	for i := range seeds {
		seeds[i] = uint64(i)
	}
	space.Seed(sources, lanes, seeds)
	mixed.Uniform(batch, lanes, sources)
	if err := mixed.CheckActions(batch, n); err != nil {
		t.Fatal(err)
	}
	var faces [7]float64
	for _, face := range space.View[int64](batch[5]) {
		faces[face]++
	}
	for face, count := range faces[1:] {
		if math.Abs(count-n/6) > 5*math.Sqrt(n*5/36) {
			t.Errorf("face %d came %v times in %d", face+1, count, n)
		}
	}
}

func TestInfiniteBoundsSurviveJSON(t *testing.T) {
	text, err := json.Marshal(mixed)
	var back space.Space
	if err == nil {
		err = json.Unmarshal(text, &back)
	}
	if diff := cmp.Diff(mixed, back); err != nil || diff != "" {
		t.Errorf("%v %s", err, diff)
	}
}

// FuzzBatch wants whatever passes the check to be readable, and in its space.
func FuzzBatch(f *testing.F) {
	f.Add([]byte{0, 1}, make([]byte, 8), 2)
	f.Add([]byte{0, 1, 2, 0, 1, 2, 0, 3}, make([]byte, 32), 8)
	f.Add([]byte{}, []byte{1}, -1)
	s := space.Space{mixed[0], {Name: "y", Type: space.Float32, Low: space.Bounds{0}, High: space.Bounds{1}}}
	f.Fuzz(func(t *testing.T, first, second []byte, n int) {
		if s.CheckActions(space.Batch{first, second}, n) != nil {
			return
		}
		for i := range n {
			if index, v := s[0].Index(first, i), s[1].Float(second, i); index > 2 || !(0 <= v && v <= 1) {
				t.Fatalf("value %d passed as %d and %v", i, index, v)
			}
		}
	})
}
