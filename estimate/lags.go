package estimate

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// Bounds on the search for lags.
const (
	maxChosenRows  = 1 << 14 // Combinations of the chosen terms.
	maxChosenCells = 1 << 20
	maxSweepCells  = 1 << 23 // Cells of all the tables in one sweep.
	sweepSteps     = 1 << 17 // Steps on which every lag is screened.
	jointSteps     = 1 << 13 // Steps on which groups of lags are screened.
	pieceSteps     = 1 << 12
	shortlist      = 5 // Lags that go on from a sweep to all the data.
	nearLags       = 6 // Lags that are tried in a pair with every other.
)

// lagSearch chooses terms stepwise: it adds those whose evidence pays their
// price, and drops those that later ones make redundant.
type lagSearch struct {
	alphabet   Alphabet
	episodes   []Episode
	candidates []term // In order of lag.
	given      int    // So many of the first chosen terms are not to be dropped.
	chosen     []term
	// sharp says that memory ends abruptly, as a finite window's does: every
	// chosen term is beyond doubt, and there was room for more.
	sharp bool
}

// chooseLags returns the given record with the lags that the data support, of
// the kinds that the settings leave open.
func chooseLags(ctx context.Context, given Record, episodes []Episode, settings Settings) (r Record, sharp bool, err error) {
	s := &lagSearch{alphabet: given.Alphabet, episodes: episodes}
	s.chosen = slices.DeleteFunc(given.terms(), func(t term) bool { return t.lag == 0 })
	s.given = len(s.chosen)
	s.listCandidates(settings)
	sample := thin(episodes, sweepSteps, pieceSteps)
	// The bound only matters if adding and dropping chase each other.
	for range 16 {
		if err := ctx.Err(); err != nil {
			return Record{}, false, err
		}
		if !s.addSingly(ctx, sample) && !s.addJointly() {
			break
		}
		before := slices.Clone(s.chosen)
		if s.prune(ctx); len(s.chosen) < len(before) {
			s.retire(before)
		}
	}
	for _, t := range s.chosen[s.given:] {
		if !t.action {
			given.ObservationLags = append(given.ObservationLags, t.lag)
		} else if t.lag > 0 {
			given.ActionLags = append(given.ActionLags, t.lag)
		}
	}
	slices.Sort(given.ObservationLags)
	slices.Sort(given.ActionLags)
	return given, s.sharp, ctx.Err()
}

// listCandidates offers every open lag that a quarter of the steps reach.
func (s *lagSearch) listCandidates(settings Settings) {
	needed := max(totalSteps(s.episodes, 0)/4, MinSteps)
	for warmUp := 0; warmUp <= MaxLag && totalSteps(s.episodes, warmUp) >= needed; warmUp++ {
		if settings.PastObservations == Auto && warmUp < MaxLag {
			s.candidates = append(s.candidates, term{lag: warmUp + 1})
		}
		if s.alphabet.Actions > 1 && (settings.PastActions == Auto || warmUp == 0) {
			s.candidates = append(s.candidates, term{action: true, lag: warmUp})
		}
	}
}

// retire moves the terms that were dropped to the end of the candidates, where
// they lose ties.
func (s *lagSearch) retire(before []term) {
	for _, t := range before[s.given:] {
		if i := slices.Index(s.candidates, t); !slices.Contains(s.chosen, t) {
			s.candidates = append(slices.Delete(s.candidates, i, i+1), t)
		}
	}
}

// price returns what a set of terms costs. A gap of g lags costs 2·ln(1+g), so
// that all the far lags together are hardly likelier to be chosen by accident
// than the next one.
func price(terms []term) float64 {
	total := 0.0
	for _, t := range terms {
		previous := 0
		for _, u := range terms {
			if u.action == t.action && u.lag < t.lag {
				previous = max(previous, u.lag)
			}
		}
		total += lagPrice + 2*math.Log(float64(max(t.lag-previous, 1)))
		if t.lag == 0 {
			total += actionPrice
		}
	}
	return total
}

// fits reports whether the terms leave a table small enough to search. The
// newest observation alone may go beyond the usual limit.
func (s *lagSearch) fits(terms []term) bool {
	rows := 1.0
	for _, t := range terms {
		if t.lag > 0 {
			rows *= float64(t.radix(s.alphabet))
		}
	}
	cells := rows * float64(s.alphabet.Actions) * float64(s.alphabet.Observations)
	firstOrder := !slices.ContainsFunc(terms, func(t term) bool { return t.warmUp() > 0 })
	return rows*float64(s.alphabet.Actions) <= maxChosenRows && cells <= maxChosenCells || firstOrder && cells <= MaxCells
}

// proposal is the table of the chosen terms and some new ones.
type proposal struct {
	table
	promise float64 // A rough net gain, for ranking.
	common  float64 // See commonEffect.
}

// screen ranks, best first, what each extra term would add together with the
// stem, and keeps the first few.
func (s *lagSearch) screen(episodes []Episode, stem, extras []term) []proposal {
	base := slices.Concat(s.chosen, stem)
	extras = slices.DeleteFunc(slices.Clone(extras), func(t term) bool {
		return slices.Contains(base, t) || !s.fits(append(slices.Clip(base), t))
	})
	if len(extras) == 0 {
		return nil
	}
	cells := combinations(s.alphabet, base) * s.alphabet.Observations * max(s.alphabet.Observations, s.alphabet.Actions)
	extras = extras[:min(len(extras), max(maxSweepCells/cells, shortlist))]
	var ranked []proposal
	for group := range slices.Chunk(extras, max(1<<16/cells, 1)) {
		for _, t := range extend(s.alphabet, episodes, base, group) {
			parent, _ := t.without(len(s.chosen), len(t.terms))
			p := proposal{table: t, promise: t.akaike() - parent.akaike()}
			if len(stem) == 0 && logitFits(t) {
				p.common = t.commonEffect(parent)
				p.promise = max(p.promise, p.common)
			}
			p.promise -= price(t.terms) - price(s.chosen)
			ranked = append(ranked, p)
		}
		slices.SortStableFunc(ranked, func(a, b proposal) int { return cmp.Compare(b.promise, a.promise) })
		ranked = slices.Delete(ranked, min(len(ranked), shortlist), len(ranked))
	}
	return ranked
}

// addSingly sweeps all candidates on the sample, then adds from the shortlist
// for as long as all the data agree.
func (s *lagSearch) addSingly(ctx context.Context, sample []Episode) (added bool) {
	var extras []term
	for _, p := range s.screen(sample, nil, s.candidates) {
		extras = append(extras, p.terms[len(p.terms)-1])
	}
	for ctx.Err() == nil {
		ranked := s.screen(s.episodes, nil, extras)
		i := slices.IndexFunc(ranked, func(p proposal) bool {
			return p.netGain(len(s.chosen), len(p.terms), p.promise > 0 && p.common > lagPrice) > 0
		})
		if i < 0 {
			break
		}
		s.chosen, added = ranked[i].terms, true
	}
	return added
}

// addJointly looks for terms that matter only together, as in a parity: any lag
// paired with a near one, or with a whole window.
func (s *lagSearch) addJointly() bool {
	sample := thin(s.episodes, jointSteps, pieceSteps/4)
	steps := totalSteps(sample, 0)
	var stems [][]term
	var window, observed []term
	for _, t := range s.candidates {
		if slices.Contains(s.chosen, t) || t.lag > 2*nearLags {
			continue
		}
		if t.lag <= nearLags {
			stems = append(stems, []term{t})
		}
		if window = append(window, t); len(window)%3 == 0 {
			stems = append(stems, window)
		}
		if !t.action && s.alphabet.Actions > 1 {
			if observed = append(observed, t); len(observed)%3 == 0 {
				stems = append(stems, observed)
			}
		}
	}
	var best proposal
	for _, stem := range stems {
		if base := slices.Concat(s.chosen, stem); !s.fits(base) || combinations(s.alphabet, base)*s.alphabet.Observations*4 > steps {
			continue
		}
		if ranked := s.screen(sample, stem, s.candidates); len(ranked) > 0 && ranked[0].promise > best.promise {
			best = ranked[0]
		}
	}
	if best.terms == nil || s.count(best.terms).netGain(len(s.chosen), len(best.terms), false) <= 0 {
		return false
	}
	s.chosen = best.terms
	return true
}

func (s *lagSearch) count(terms []term) table {
	return extend(s.alphabet, s.episodes, terms[:len(terms)-1], terms[len(terms)-1:])[0]
}

// prune drops, weakest first, the terms that no longer pay their price.
func (s *lagSearch) prune(ctx context.Context) {
	const beyondDoubt = 100
	for len(s.chosen) > s.given && ctx.Err() == nil {
		t := s.count(s.chosen)
		weakest, least := 0, math.Inf(1)
		for i := s.given; i < len(t.terms); i++ {
			gain := t.netGain(i, i+1, false)
			if gain <= 0 {
				gain = t.netGain(i, i+1, true)
			}
			if gain <= least {
				weakest, least = i, gain
			}
		}
		if least > 0 {
			s.sharp = least > beyondDoubt && s.fits(append(slices.Clip(s.chosen), term{lag: MaxLag}))
			return
		}
		s.chosen, s.sharp = slices.Concat(s.chosen[:weakest], s.chosen[weakest+1:]), false
	}
}

// netGain returns the evidence for terms[from:to] less their price. If they do
// not pay row by row, tryAdditive gives them a second chance in the additive model.
func (t table) netGain(from, to int, tryAdditive bool) float64 {
	parent, parentRow := t.without(from, to)
	cost := price(t.terms) - price(parent.terms)
	_, gain := t.refinement(parent, parentRow)
	if gain <= cost && tryAdditive && logitFits(t) {
		gain = max(gain, t.additive().evidence-parent.smooth().evidence)
	}
	return gain - cost
}
