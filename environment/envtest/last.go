package envtest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport/conformance"
)

type episode = []conformance.Reply

func endingOf(e episode) space.Ending {
	if len(e) == 0 {
		return space.Ongoing
	}
	return e[len(e)-1].Ending
}

// standIn is something that a peer may send in place of a last observation.
type standIn struct {
	what string
	at   func(e episode, step int) bool
}

var (
	blank = standIn{"is NaN", func(e episode, step int) bool { return e[step].Blank }}
	stale = standIn{"repeats the one before", func(e episode, step int) bool { return e[step].Values == e[step-1].Values }}
	fresh = standIn{"repeats the first, as if the lane had reset itself", func(e episode, step int) bool { return e[step].Values == e[0].Values }}
)

// restarted returns the stand-in of a new episode's first observation, which is
// told by lying among those of the given episodes. A new one may pass their range
// a little.
func restarted(episodes []episode) standIn {
	low, high := episodes[0][0].Glimpse, episodes[0][0].Glimpse
	for _, e := range episodes {
		for k, number := range e[0].Glimpse {
			low[k], high[k] = min(low[k], number), max(high[k], number)
		}
	}
	return standIn{"looks like a first one, as if the lane had reset itself", func(e episode, step int) bool {
		for k, number := range e[step].Glimpse {
			if margin := (high[k] - low[k]) / 2; number < low[k]-margin || number > high[k]+margin {
				return false
			}
		}
		return true
	}}
}

// find describes the stand-in if it ends every episode, but is unusual at other
// steps, and at the one before the end, where a world may have settled. Otherwise
// it returns "".
func (s standIn) find(episodes []episode) string {
	const leastEpisodes, mostUsual = 8, 0.6
	elsewhere, settled, steps := 0, 0, 0
	for _, e := range episodes {
		if !s.at(e, len(e)-1) {
			return ""
		}
		for step := 1; step < len(e)-1; step++ {
			if steps++; s.at(e, step) {
				elsewhere++
			}
		}
		if len(e) > 2 && s.at(e, len(e)-2) {
			settled++
		}
	}
	if len(episodes) < leastEpisodes || float64(elsewhere) >= mostUsual*float64(steps) || float64(settled) >= mostUsual*float64(len(episodes)) {
		return ""
	}
	return fmt.Sprintf("in all %d episodes, the last observation %s; that holds for %d of their %d other steps", len(episodes), s.what, elsewhere, steps)
}

// checkLastObservations looks for stand-ins. A final state may really look like
// one, and so may a cycle at its time limit. But where 30 episodes differ and a
// time limit ends them, the chance is below 0.6³⁰, or 2 in 10⁷.
func checkLastObservations(episodes []episode) error {
	const leastVaried = 30
	var ended, varied []episode
	for _, e := range episodes {
		// Rewards do not count: they may vary while the observation is only a clock.
		looksAlike := func(other episode) bool {
			return slices.EqualFunc(e, other, func(a, b conformance.Reply) bool { return a.Values == b.Values })
		}
		if len(e) > 1 && (endingOf(e) == space.Terminated || endingOf(e) == space.Truncated) {
			ended = append(ended, e)
		}
		if len(e) > 1 && endingOf(e) == space.Truncated && !slices.ContainsFunc(varied, looksAlike) {
			varied = append(varied, e)
		}
	}
	if len(ended) == 0 {
		return conformance.Skip("no episode ended by itself")
	}
	fault := blank.find(ended)
	if len(varied) >= leastVaried {
		last := varied[0][len(varied[0])-1].Values
		fixed := standIn{"has one fixed value", func(e episode, step int) bool { return e[step].Values == last }}
		fault = cmp.Or(fault, stale.find(varied), fresh.find(varied), fixed.find(varied))
	}
	if fault != "" {
		return errors.New(fault)
	}
	if doubt := cmp.Or(stale.find(ended), fresh.find(ended), restarted(ended).find(ended)); doubt != "" {
		return conformance.Doubt("%s", doubt)
	}
	return nil
}
