package theory

import (
	"math"

	"github.com/perturb/perturb/theory/internal/kernel"
)

// maxEntries bounds each of the solver's tables, and so its memory.
const maxEntries = 1 << 24

// A Size counts the parts of a [Process], which need not have been built.
type Size struct {
	Nodes, Records, Edges, Actions, Symbols float64
}

// Size returns the size of p.
func (p *Process) Size() Size {
	size := Size{Nodes: float64(len(p.Start)), Records: float64(p.Records()), Actions: float64(p.Actions), Symbols: float64(p.Symbols)}
	for _, edges := range p.Edges {
		size.Edges += float64(len(edges))
	}
	return size
}

// Check returns a [*SizeError] if a process of this size is too large to solve.
// Of the settings it reads States, Future and Recursive.
func (z Size) Check(s Settings) error {
	if s.Future > maxWindow {
		return &SizeError{What: "future steps", Size: float64(s.Future), Limit: maxWindow}
	}
	states, layers, links := min(float64(s.States), z.Records), 1.0, 0.0
	if s.Recursive {
		states = float64(s.States)
		layers, links = states, z.Edges*states*states
	}
	outcomes := z.Actions * math.Pow(z.Symbols, float64(max(s.Future, 1)))
	sites := max(z.Nodes, z.Records, kernel.Lanes) * layers
	for _, size := range []SizeError{
		{What: "combinations of record and state", Size: sites * states},
		{What: "combinations of record, action and future", Size: sites * outcomes},
		{What: "combinations of state, action and future", Size: states * outcomes},
		{What: "transitions between pairs of record and state", Size: links},
	} {
		if size.Limit = maxEntries; size.Size > maxEntries {
			return &size
		}
	}
	return nil
}
