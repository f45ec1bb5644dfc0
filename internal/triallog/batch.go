package triallog

import (
	"cmp"
	"slices"

	"github.com/perturb/perturb/space"
)

// Span is consecutive episodes of one round.
type Span struct{ Round, First, Count int }

func (s Span) end() int { return s.First + s.Count }

// batch is one attempt to play a span, whose episodes start in order. An attempt
// that is cut short keeps a prefix of its span, and later batches play the rest.
// No record says so: it follows from the slices, so no crash can come between.
type batch struct {
	Span
	slices []sliceAt
	rows   int

	started int        // The length of the prefix that has rows.
	ended   int        // The length of the prefix that has ended.
	kept    int        // The actions in that prefix.
	open    []progress // The episodes after it that have started.
}

type progress struct {
	rows  int
	ended bool
}

// add takes note of a slice's pieces, and reports whether they follow on.
func (b *batch) add(pieces []space.Piece) bool {
	previous := -1
	for _, p := range pieces {
		at := p.Episode - b.First - b.ended
		if at <= previous || at > len(b.open) || p.Episode >= b.end() || p.Rows < 1 || p.Ending > space.Interrupted {
			return false
		}
		if previous = at; at == len(b.open) {
			b.open, b.started = append(b.open, progress{}), b.started+1
		}
		if b.open[at] != (progress{rows: p.FirstStep}) {
			return false
		}
		b.open[at], b.rows = progress{p.FirstStep + p.Rows, p.Ending != space.Ongoing}, b.rows+p.Rows
	}
	for len(b.open) > 0 && b.open[0].ended {
		b.ended, b.kept, b.open = b.ended+1, b.kept+b.open[0].rows-1, b.open[1:]
	}
	if len(b.open) == 0 {
		b.open = nil
	}
	return true
}

// done returns how many of the batch's episodes are never to be played again. An
// environment that seeds do not reproduce keeps those it only began, too.
func (l *Log) done(b *batch) int {
	if l.Spec.Reproducible {
		return b.ended
	}
	return b.started
}

// supersede drops the unfinished episodes of earlier attempts at a span.
func (l *Log) supersede(span Span) {
	for _, b := range slices.Backward(l.batches) {
		if b.Round != span.Round {
			break
		}
		if done := l.done(b); b.First+done < span.end() && span.First < b.First+b.started {
			b.started, b.open = done, nil
		}
	}
}

// ordered returns the batches of some rounds by (round, episode).
func (l *Log) ordered(firstRound, lastRound int) []*batch {
	var batches []*batch
	for _, b := range l.batches {
		if firstRound <= b.Round && b.Round <= lastRound && b.started > 0 {
			batches = append(batches, b)
		}
	}
	slices.SortFunc(batches, func(a, b *batch) int { return cmp.Or(a.Round-b.Round, a.First-b.First) })
	return batches
}

// Missing returns the episodes of a round that are still to be played.
func (l *Log) Missing(round, episodes int) []Span {
	var missing []Span
	next := 0
	skipTo := func(episode int) {
		if episode > next {
			missing = append(missing, Span{round, next, episode - next})
		}
	}
	for _, b := range l.ordered(round, round) {
		if done := l.done(b); done > 0 {
			skipTo(b.First)
			next = b.First + done
		}
	}
	skipTo(episodes)
	return missing
}

// Episodes returns how many episodes are never to be played again.
func (l *Log) Episodes() int {
	episodes := 0
	for _, b := range l.batches {
		episodes += l.done(b)
	}
	return episodes
}

// Steps returns the number of actions in the log's rows.
func (l *Log) Steps() int {
	steps := 0
	for _, b := range l.batches {
		steps += b.kept
		for _, episode := range b.open {
			steps += episode.rows - 1
		}
	}
	return steps
}
