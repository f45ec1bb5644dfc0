package theory

import (
	"cmp"
	"math"
	"slices"
)

const (
	// By default a search goes on, to reserveFactor times its budget or to
	// mostReserve, until this many witnesses, each from a fresh start, have come
	// nearby its best objective.
	reserveFactor, mostReserve, witnesses, nearby = 8, 6e9, 3, 3e-4
	// mostHeat is the greatest loss, in nats, that such a walk readily accepts.
	mostHeat = 0.03
)

// standings are the best few unlike plans, the best first, and the objective
// that each walk from a fresh start has reached.
type standings struct {
	leaders []*plan
	reached []float64
}

func (s *standings) add(sr *search, pl *plan, fresh bool) {
	if fresh {
		s.reached = append(s.reached, pl.objective)
	}
	s.leaders = append(s.leaders, pl)
	slices.SortStableFunc(s.leaders, func(x, y *plan) int { return cmp.Compare(y.objective, x.objective) })
	s.leaders = slices.CompactFunc(s.leaders, func(x, y *plan) bool { return math.Abs(x.objective-y.objective) < nearby*sr.unit })
	s.leaders = s.leaders[:min(len(s.leaders), walksPerRound/2)]
}

// confirm reports whether enough fresh starts have reached an objective.
func (s *standings) confirm(objective float64) bool {
	slices.Sort(s.reached)
	return len(s.reached) >= witnesses && s.reached[len(s.reached)-witnesses] >= objective
}

// persist goes on until fresh starts confirm the best plan, or the work of the
// search reaches limit. Its walks may go downhill, and half of them set out from
// the leaders. They are numbered from first.
func (sr *search) persist(best *plan, s *standings, first, limit int) *plan {
	for ; sr.ctx.Err() == nil && !s.confirm(best.objective-nearby*sr.unit); first += walksPerRound {
		work, _ := sr.spent()
		allowance := sr.budget / (2 * walksPerRound)
		if work+allowance*walksPerRound > limit {
			break
		}
		found := make([]*plan, walksPerRound)
		sr.each(first, walksPerRound, func(w *walker, task int) {
			limit, heat := w.e.work+allowance, mostHeat*w.unit*math.Pow(10, -w.rng.Float64())
			if task < len(s.leaders) {
				found[task] = w.walk(s.leaders[task], heat, limit)
			} else {
				found[task] = w.walk(w.sprout(first/2+task), heat, limit)
			}
		})
		resumed := len(s.leaders)
		for task, pl := range found {
			if s.add(sr, pl, task >= resumed); sr.prefers(pl, best) {
				best = pl
			}
		}
	}
	return best
}
