package estimate

import (
	"fmt"
	"reflect"
	"slices"
)

// blockSteps is how many steps are indexed at once, so that the indices stay
// in the first-level cache.
const blockSteps = 2048

// Counts tallies what followed each record and action. Being integers, they do
// not depend on the order of the episodes. They can be stored as JSON or gob.
type Counts struct {
	Record Record `json:"record"`
	// N[(v*Actions+a)*Observations+x] counts answer x to action a at record v.
	N []int64 `json:"n"`
}

// NewCounts returns empty counts for a record.
func NewCounts(r Record) (*Counts, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	return &Counts{Record: r, N: make([]int64, r.Size()*r.width())}, nil
}

func (c *Counts) validate() error {
	if err := c.Record.Validate(); err != nil {
		return err
	}
	if want := c.Record.Size() * c.Record.width(); len(c.N) != want || slices.Min(c.N) < 0 {
		return fmt.Errorf("%w: %d counts, want %d and none negative", ErrInvalid, len(c.N), want)
	}
	return nil
}

// Add counts every step of the episodes that has a record. After an error
// nothing has been added.
func (c *Counts) Add(episodes ...Episode) error {
	if err := c.validate(); err != nil {
		return err
	}
	if err := c.Record.Alphabet.check(episodes); err != nil {
		return err
	}
	c.add(episodes, c.Record.WarmUp())
	return nil
}

// add counts the steps of each episode from step skip on.
func (c *Counts) add(episodes []Episode, skip int) {
	r, n := c.Record, c.N
	width := r.width()
	if m := r.Machine; m != nil {
		for _, e := range episodes {
			if e.Steps() == 0 {
				continue
			}
			s := m.Start[e.Observations[0]]
			for t := range e.Steps() {
				cell := int(s)*width + e.outcome(t, r.Alphabet)
				if t >= skip {
					n[cell]++
				}
				s = m.Next[cell]
			}
		}
		return
	}
	var block [blockSteps]int32
	for _, e := range episodes {
		for from := skip; from < e.Steps(); from += blockSteps {
			cells := block[:min(blockSteps, e.Steps()-from)]
			setColumn(cells, e.Observations[from+1:])
			if r.Alphabet.Actions > 1 {
				addColumn(cells, e.Actions[from:], int32(r.Alphabet.Observations))
			}
			r.addLags(cells, e, from, int32(width))
			for _, cell := range cells {
				n[cell]++
			}
		}
	}
}

// Merge adds other counts of the same record.
func (c *Counts) Merge(other *Counts) error {
	a, b := c.Record, other.Record
	if a.Alphabet != b.Alphabet || !slices.Equal(a.ObservationLags, b.ObservationLags) ||
		!slices.Equal(a.ActionLags, b.ActionLags) || !reflect.DeepEqual(a.Machine, b.Machine) || len(c.N) != len(other.N) {
		return fmt.Errorf("%w: the counts belong to different records", ErrInvalid)
	}
	addTo(c.N, other.N)
	return nil
}

// Steps returns the number of steps counted.
func (c *Counts) Steps() int64 { return sum(c.N) }

// Tried returns how often action a was taken at record v.
func (c *Counts) Tried(v, a int) int64 {
	alphabet := c.Record.Alphabet
	return sum(row(c.N, v*alphabet.Actions+a, alphabet.Observations))
}

// Frequencies returns each record's share of the steps counted, p(v). It is
// uniform if there are none.
func (c *Counts) Frequencies() []float64 {
	p := make([]float64, c.Record.Size())
	for v := range p {
		p[v] = float64(sum(row(c.N, v, c.Record.width())))
	}
	normalise(p)
	return p
}

// Policy returns the recorded policy: element v*Actions+a is the share of
// action a at record v, uniform where v never occurred.
func (c *Counts) Policy() []float64 {
	actions := c.Record.Alphabet.Actions
	policy := make([]float64, c.Record.Size()*actions)
	for v := range c.Record.Size() {
		for a := range actions {
			policy[v*actions+a] = float64(c.Tried(v, a))
		}
		normalise(row(policy, v, actions))
	}
	return policy
}
