package spin_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/spin"
	"github.com/perturb/perturb/space"
)

// The long chain is past the size at which probabilities are tabled. Only its
// first two couplings are not zero, so both chains follow the same law.
func TestSpinsFollowTheEquation(t *testing.T) {
	const lanes = 40_000
	for _, zeros := range []int{0, 62} {
		config := fmt.Sprintf("{couplings: [0.8, -0.4%s], fields: [-1, 0.3]}", strings.Repeat(", 0", zeros))
		env, err := spin.Open(t.Context(), environment.Request{Config: []byte(config), Lanes: lanes})
		if err != nil {
			t.Fatal(err)
		}
		all, seeds, fields := space.AllLanes(lanes), make([]uint64, lanes), make([]byte, lanes)
		for i := range all {
			seeds[i], fields[i] = uint64(i), byte(i%2)
		}
		outcome, _ := env.Reset(t.Context(), all, seeds)
		spins := []string{string(outcome.Observations[0])}
		for range 2 {
			outcome, _ = env.Step(t.Context(), all, space.Batch{fields})
			spins = append(spins, string(outcome.Observations[0]))
		}
		tries, ups := map[float64]float64{}, map[float64]float64{}
		for i := range all {
			h := 0.8*(2*float64(spins[1][i])-1) - 0.4*(2*float64(spins[0][i])-1) + []float64{-1, 0.3}[fields[i]]
			tries[h]++
			ups[h] += float64(spins[2][i])
		}
		for h, n := range tries {
			if p := math.Exp(h) / (2 * math.Cosh(h)); math.Abs(ups[h]-n*p) > 4.5*math.Sqrt(n*p*(1-p)) {
				t.Errorf("%d couplings, H + a = %.1f: %v of %v are up, want a share of %.4f", zeros+2, h, ups[h], n, p)
			}
		}
	}
}

func TestAHugeFieldGivesAValidWorld(t *testing.T) {
	world, err := (&spin.Config{Couplings: []float64{0.5}, Fields: []float64{-1000, 50}}).World()
	if err == nil {
		err = world.Validate()
	}
	if err != nil || world.Edges[0][0].P != 1 || world.Edges[1][1].P != 1 {
		t.Errorf("got %v and %v", world, err)
	}
}
