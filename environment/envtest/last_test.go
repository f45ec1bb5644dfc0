package envtest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport/conformance"
)

func TestAStandInIsToldFromARealEnding(t *testing.T) {
	const episodes, last = 48, 20
	// Each world says what it shows at a step, given its earlier steps and a throw.
	type world = func(before episode, throw uint64) uint64
	from := func(step int, instead world) world {
		return func(before episode, throw uint64) uint64 {
			if len(before) >= step {
				return instead(before, throw)
			}
			return throw
		}
	}
	zero := func(episode, uint64) uint64 { return 0 }
	for name, c := range map[string]struct {
		show world
		want string
	}{
		"dice":                           {func(_ episode, throw uint64) uint64 { return throw }, "<nil>"},
		"a clock with random rewards":    {func(before episode, _ uint64) uint64 { return uint64(len(before)) }, "<nil>"},
		"a world that comes to a rest":   {from(last-3, zero), "<nil>"},
		"zeroed":                         {from(last, zero), "has one fixed value"},
		"stale":                          {from(last, func(before episode, _ uint64) uint64 { return before[last-1].Values }), "repeats the one before"},
		"reset by itself to a new start": {func(before episode, throw uint64) uint64 { return throw + uint64(10*(len(before)%last)) }, "looks like a first one"},
		"reset by itself":                {from(last, func(before episode, _ uint64) uint64 { return before[0].Values }), "repeats the first"},
	} {
		random, played := rand.New(rand.NewPCG(1, 1)), make([]episode, episodes)
		for i := range played {
			for range last + 1 {
				shown := c.show(played[i], random.Uint64N(6))
				played[i] = append(played[i], conformance.Reply{Values: shown, Extra: random.Uint64(), Glimpse: [8]float64{float64(shown)}})
			}
			played[i][last].Ending = space.Truncated
		}
		if got := fmt.Sprint(checkLastObservations(played)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
