package estimate

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomLags(r *rand.Rand) []int {
	var lags []int
	for lag := range r.IntN(4) {
		lags = append(lags, last(lags)+1+r.IntN(2)*r.IntN(3+5*lag))
	}
	return lags
}

func randomRecord(r *rand.Rand) Record {
	alphabet := Alphabet{1 + r.IntN(3), 1 + r.IntN(3)}
	if r.IntN(4) > 0 {
		return Record{Alphabet: alphabet, ObservationLags: randomLags(r), ActionLags: randomLags(r)}
	}
	m := &Machine{States: 3, Recurrent: 2, Beliefs: [][]float64{fair}, WarmUp: r.IntN(3)}
	for range alphabet.Observations {
		m.Start = append(m.Start, r.Int32N(3))
		for range 3 * alphabet.Actions {
			m.Next = append(m.Next, r.Int32N(3))
		}
	}
	return Record{Alphabet: alphabet, Machine: m}
}

func noise(r *rand.Rand, alphabet Alphabet, episodes, steps int) []Episode {
	p := make([]float64, alphabet.Observations)
	normalise(p)
	data, _ := independent(alphabet.Actions, p...).record(r, episodes, steps)
	return data
}

func TestEveryWayOfFollowingAgrees(t *testing.T) {
	for seed := range 200 {
		r := seeded(seed)
		record := randomRecord(r)
		data := append(noise(r, record.Alphabet, 2, r.IntN(40)), noise(r, record.Alphabet, 1, blockSteps+r.IntN(40))...)
		counts, err := NewCounts(record)
		if err != nil {
			t.Fatal(err)
		}
		want := make([]int64, len(counts.N))
		tracker := record.NewTracker(2)
		for i, e := range data {
			live := tracker.Reset(i%2, e.Observations[0])
			for step, v := range record.Follow(e, nil) {
				if v != live || (v == NoRecord) != (step < record.WarmUp()) {
					t.Fatalf("seed %d, step %d: recorded %d, live %d", seed, step, v, live)
				}
				outcome := e.outcome(step, record.Alphabet)
				if v != NoRecord {
					want[int(v)*record.width()+outcome]++
					checkDecoding(t, record, int(v), e, step)
				}
				live = tracker.Step(i%2, Symbol(outcome/record.Alphabet.Observations), e.Observations[step+1])
			}
		}
		if err := counts.Add(data...); err != nil || !slices.Equal(counts.N, want) {
			t.Fatalf("seed %d: the counts differ from the records followed (error %v)", seed, err)
		}
	}
}

func checkDecoding(t *testing.T, r Record, v int, e Episode, step int) {
	observations, actions := r.Decode(v)
	for i, lag := range r.ObservationLags {
		if observations[i] != e.Observations[step+1-lag] {
			t.Fatalf("%+v: wrong observation at lag %d", r, lag)
		}
	}
	for i, lag := range r.ActionLags {
		if e.Actions != nil && actions[i] != e.Actions[step-lag] {
			t.Fatalf("%+v: wrong action at lag %d", r, lag)
		}
	}
}

func TestCountsSurviveStorageAndMerging(t *testing.T) {
	for seed := range 20 {
		r := seeded(seed)
		record := randomRecord(r)
		data := noise(r, record.Alphabet, 4, 50)
		text, err := json.Marshal(count(record, data[:1], 0))
		var stored Counts
		err = errors.Join(err, json.Unmarshal(text, &stored))
		if err = errors.Join(err, stored.Add(data[1]), stored.Merge(count(record, data[2:], 0))); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(stored.N, count(record, data, 0).N) {
			t.Errorf("seed %d: counting in parts differs from counting at once", seed)
		}
	}
}

func TestDamagedCountsAreRefused(t *testing.T) {
	const alphabet = `"alphabet": {"observations": 2, "actions": 1}`
	for _, text := range []string{
		`{}`,
		`{"record": {` + alphabet + `}, "n": [1]}`,
		`{"record": {` + alphabet + `}, "n": [1, -1]}`,
		`{"record": {` + alphabet + `, "observation_lags": [0]}, "n": [0, 0, 0, 0]}`,
		`{"record": {` + alphabet + `, "machine": {"states": 1, "recurrent": 1, "start": [0, 0], "next": [0, 1]}}, "n": [0, 0]}`,
		`{"record": {` + alphabet + `, "machine": {"states": 2, "recurrent": 1, "start": [0, 0], "next": [0, 0, 0, 0]}}, "n": [0, 0, 0, 0]}`,
	} {
		var counts Counts
		if err := json.Unmarshal([]byte(text), &counts); err != nil {
			t.Fatal(err)
		}
		if _, err := FromCounts(t.Context(), &counts); !errors.Is(err, ErrInvalid) {
			t.Errorf("%s: the error is %v", text, err)
		}
	}
	a, _ := NewCounts(Record{Alphabet: Alphabet{2, 1}, ObservationLags: []int{1}})
	b, _ := NewCounts(Record{Alphabet: Alphabet{2, 1}, ObservationLags: []int{2}})
	if err := a.Merge(b); !errors.Is(err, ErrInvalid) {
		t.Errorf("merging different records gave %v", err)
	}
}
