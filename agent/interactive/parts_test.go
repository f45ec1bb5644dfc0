package interactive

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/perturb/perturb/estimate"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestDiceFollowTheirWeights(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		weights := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0, 1e-12, 0.1, 1. / 3, 1, 7}), 1, 9).Draw(t, "weights")
		const blank, draws = 9, 1 << 14
		d, shares := newDice(weights, len(weights), blank), make([]float64, blank+1)
		for i := range uint32(draws) {
			shares[d.draw(0, i<<18)] += 0.5 / draws
			shares[d.draw(0, ^(i<<18))] += 0.5 / draws
		}
		sum := floats.Sum(weights)
		if (sum == 0) != (shares[blank] > 0) {
			t.Fatalf("the blank has the share %v", shares[blank])
		}
		for i, weight := range weights {
			if weight == 0 && shares[i] > 0 || math.Abs(shares[i]-weight/sum) > 1e-3 {
				t.Fatalf("outcome %d has the share %v, want %v", i, shares[i], weight/sum)
			}
		}
	})
}

func TestFollowersAgreeWithTheRecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lags := func(name string) []int {
			return slices.Sorted(slices.Values(rapid.SliceOfNDistinct(rapid.IntRange(1, 3), 0, 3, rapid.ID).Draw(t, name)))
		}
		sizes := estimate.Alphabet{Observations: rapid.IntRange(1, 3).Draw(t, "symbols"), Actions: rapid.IntRange(1, 3).Draw(t, "actions")}
		record := estimate.Record{Alphabet: sizes, ObservationLags: lags("observation lags"), ActionLags: lags("action lags")}
		f, memory, got := newFollower(record, 2), make([]lane, 2), make([]int32, 1)
		for range 2 {
			e := estimate.Episode{
				Observations: rapid.SliceOfN(rapid.Uint16Max(symbol(sizes.Observations-1)), 9, 9).Draw(t, "observations"),
				Actions:      rapid.SliceOfN(rapid.Uint16Max(symbol(sizes.Actions-1)), 8, 8).Draw(t, "taken"),
			}
			f.restart(1)
			for step, want := range record.Follow(e, nil) {
				f.follow([]uint32{1}, e.Observations[step:], memory, got)
				if memory[1].action = e.Actions[step]; got[0] != want {
					t.Fatalf("step %d has the record %d, want %d", step, got[0], want)
				}
				if want != estimate.NoRecord {
					if observations, actions := record.Decode(int(want)); encodeRecord(sizes, observations, actions) != int(want) {
						t.Fatalf("the record %d does not survive decoding", want)
					}
				}
			}
		}
	})
}

func TestBaselineIsTheSameBesideAnyCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		record, _ := estimate.Windows(estimate.Alphabet{Observations: 3, Actions: 2}, rapid.IntRange(0, 3).Draw(t, "seen"), rapid.IntRange(0, 2).Draw(t, "done"))
		counts, _ := estimate.NewCounts(record)
		got, want := newBaseline(3, 1), newBaseline(3, 1)
		for range 3 {
			n := rapid.IntRange(1, 12).Draw(t, "steps")
			episodes := []estimate.Episode{{
				Observations: rapid.SliceOfN(rapid.Uint16Max(2), n+1, n+1).Draw(t, "observations"), Actions: rapid.SliceOfN(rapid.Uint16Max(1), n, n).Draw(t, "actions"),
			}}
			want.add(episodes)
			if err := got.addBeside(counts, episodes); err != nil || !slices.Equal(got.counts, want.counts) {
				t.Fatalf("the counts are %v with the error %v, want %v", got.counts, err, want.counts)
			}
		}
	})
}

// The loss follows a regime that changes seldom, so steps are far from independent.
func TestIntervalAllowsForCorrelation(t *testing.T) {
	const runs = 200
	for _, c := range []struct{ steps, dwell int }{{60, 1}, {300, 10}, {5000, 2}, {5000, 200}} {
		covered, random := 0, rand.New(rand.NewPCG(1, 2))
		for range runs {
			losses, futures := make([]float64, c.steps), make([]symbol, c.steps)
			var regime float64
			for i := range losses {
				if i == 0 || random.IntN(c.dwell) == 0 {
					regime = random.Float64()
				}
				losses[i], futures[i] = regime, symbol(random.IntN(2))
			}
			l := ledger{futures: 2, length: 1}
			l.add(losses, futures)
			if _, _, interval := l.summary(); interval[0] <= 0.5 && 0.5 <= interval[1] {
				covered++
			}
		}
		t.Logf("%+v: covered in %d of %d", c, covered, runs)
		if covered < runs*87/100 || c.steps > 1000 && covered == runs {
			t.Errorf("%+v: the coverage is far from 95%%", c)
		}
	}
}
