package model

import (
	"cmp"
	"slices"
)

// Proposal is the policy that a fit suggests for the next experiment, with its
// own model. Its figures are predictions: no data were taken under it.
type Proposal struct {
	Solution
	// Unknown lists the pairs that the data cannot speak for; see [File.Unknown].
	Unknown []Pair `json:"unknown"`
}

// Pair is a history, by its position in the file's own Histories, and an action.
type Pair struct {
	History int   `json:"history"`
	Action  int   `json:"action"`
	Tries   int64 `json:"tries"`
}

// rare is the probability below which a history or an action is not worth a mention.
const rare = 1e-3

// Unknown returns the pairs that were tried fewer than Data.MinTries times,
// although the history occurred or is expected to. Their predictions are mostly
// borrowed from other histories. Those that matter most to the policy come first.
// A recursive record has no counts, and so none.
func (f *File) Unknown() []Pair {
	pairs := []Pair{}
	if f.Data == nil || f.Record.Recursive {
		return pairs
	}
	expected := f.Playable().Histories
	for v := range f.Histories {
		h := &f.Histories[v]
		if m := f.Record.Machine; m != nil && v >= m.Recurrent || h.Counts == nil && expected[v].Probability < rare {
			continue
		}
		for a := range h.Policy {
			if tries := h.Tries(a); tries < int64(f.Data.MinTries) {
				pairs = append(pairs, Pair{v, a, tries})
			}
		}
	}
	slices.SortStableFunc(pairs, func(p, q Pair) int { return cmp.Compare(f.Use(q), f.Use(p)) })
	return pairs
}

// Use returns the share of steps that the playable policy spends on a pair.
func (f *File) Use(p Pair) float64 {
	h := &f.Playable().Histories[p.History]
	return h.Probability * h.Policy[p.Action]
}

// Playable returns what an agent started from the file follows: the proposal if
// there is one, and otherwise the file's own solution.
func (f *File) Playable() *Solution {
	if f.Proposal != nil {
		return &f.Proposal.Solution
	}
	return &f.Solution
}

// Likeliest returns the positions of at most n histories, most probable first.
func (s *Solution) Likeliest(n int) []int {
	order := make([]int, len(s.Histories))
	for v := range order {
		order[v] = v
	}
	slices.SortFunc(order, func(v, w int) int {
		return cmp.Or(cmp.Compare(s.Histories[w].Probability, s.Histories[v].Probability), v-w)
	})
	return order[:min(n, len(order))]
}

// briefRows bounds each list of a [Brief].
const briefRows = 64

// Brief is a proposal in short. It is `proposal` in result.json.
type Brief struct {
	// Model is what the proposal's own model predicts under its policy.
	Model     Figures `json:"model"`
	Converged bool    `json:"converged"`
	// Actions names the entries of each Policy.
	Actions []string `json:"actions"`
	// Policy covers the likeliest of all the Histories.
	Policy    []BriefHistory `json:"policy"`
	Histories int            `json:"histories"`
	// Unknown holds the weightiest of all the UnknownPairs.
	Unknown      []BriefPair `json:"unknown"`
	UnknownPairs int         `json:"unknown_pairs"`
}

// BriefHistory is what a proposal does after one history.
type BriefHistory struct {
	History     string    `json:"history"`
	Probability float64   `json:"probability"`
	Policy      []float64 `json:"policy"`
}

// BriefPair is a [Pair] by name.
type BriefPair struct {
	History string `json:"history"`
	Action  string `json:"action"`
	Tries   int64  `json:"tries"`
}

// Brief returns the proposal in short, or nil if there is none.
func (f *File) Brief() *Brief {
	p := f.Proposal
	if p == nil {
		return nil
	}
	brief := &Brief{
		Model: p.Figures, Converged: p.Converged, Actions: f.Actions.Symbols,
		Histories: len(p.Histories), Unknown: []BriefPair{}, UnknownPairs: len(p.Unknown),
	}
	for _, v := range p.Likeliest(briefRows) {
		h := &p.Histories[v]
		brief.Policy = append(brief.Policy, BriefHistory{h.Name, h.Probability, h.Policy})
	}
	for _, pair := range p.Unknown[:min(briefRows, len(p.Unknown))] {
		brief.Unknown = append(brief.Unknown, BriefPair{f.Histories[pair.History].Name, f.Actions.Symbols[pair.Action], pair.Tries})
	}
	return brief
}
