package theory

import (
	"cmp"
	"fmt"
	"slices"
)

// A Policy says how the actions are chosen. Its values are the words that
// users write.
type Policy string

// The policies.
const (
	// Optimal maximises F, counting what an action is worth through the
	// records it leads to. The empty Policy means Optimal.
	Optimal Policy = "optimal"
	// Myopic solves the fixed-p(v) equations with p(v) recomputed from the
	// policy. That is a fixed point rather than a maximum, and may not exist.
	Myopic Policy = "myopic"
	// Random takes every action equally often.
	Random Policy = "random"
	// Constant always takes Settings.Action.
	Constant Policy = "constant"
	// Boltzmann is π(a|v) ∝ exp(−H[Z|v,a]/Settings.Temperature), H in nats.
	Boltzmann Policy = "boltzmann"
	// Given follows Settings.Table.
	Given Policy = "given"
)

// Settings define the objective and steer the search.
type Settings struct {
	// Lambda is the price of a bit of model complexity. Zero asks for the hard
	// model that predicts best and, among those, has the least H[S].
	Lambda float64
	// Mu is the price of a bit of policy complexity. Zero asks for the best
	// deterministic policy.
	Mu float64
	// States is the most states that the model may use; at least 1.
	States int
	// Future is the number of symbols to predict. Zero means 1.
	Future int
	// Recursive makes the agent's previous state part of its record.
	Recursive bool

	Policy      Policy
	Action      int         // For Constant.
	Temperature float64     // For Boltzmann; positive.
	Table       [][]float64 // For Given: Table[record][action], as weights; a row of zeros is uniform.

	// Seed selects the random starts of the search.
	Seed uint64
	// Effort scales the work spent on escaping local maxima: 1 is a few tenths of
	// a second on small problems, and 0.1 suits a learning round. Zero means 1,
	// and up to 8 for as long as independent starts disagree on the maximum.
	Effort float64
	// Warm, if not nil, is one more place to start from: an agent for the same
	// records and actions, with at most States states. A nil row, or a nil
	// Model or Policy, is left to the solver.
	Warm *Agent
}

// maxPrice keeps products of a price and a logarithm far from overflow.
const maxPrice = 1e100

// validateObjective checks the settings that define F.
func (s Settings) validateObjective() error {
	switch {
	case !(s.Lambda >= 0 && s.Lambda <= maxPrice):
		return invalid("lambda is %g, want 0 to %g", s.Lambda, maxPrice)
	case !(s.Mu >= 0 && s.Mu <= maxPrice):
		return invalid("mu is %g, want 0 to %g", s.Mu, maxPrice)
	case s.Future < 0:
		return invalid("future is %d, want at least 1", s.Future)
	}
	return nil
}

// validate checks the settings against a valid process.
func (s Settings) validate(p *Process) error {
	if err := s.validateObjective(); err != nil {
		return err
	}
	if s.States < 1 {
		return invalid("states is %d, want at least 1", s.States)
	}
	if !(s.Effort >= 0 && s.Effort <= 1e6) {
		return invalid("effort is %g, want 0 to 1e6", s.Effort)
	}
	if s.Warm != nil {
		if s.Warm.Recursive && !s.Recursive {
			return invalid("the warm start is recursive, and the settings are not")
		}
		err := s.Warm.validate(p, true)
		if states := s.Warm.states(); err == nil && states > s.States {
			err = invalid("%d states, want at most %d", states, s.States)
		}
		if err != nil {
			return fmt.Errorf("%w, in the warm start", err)
		}
	}
	switch s.Policy {
	case Optimal, Myopic, Random:
	case Constant:
		if s.Action < 0 || s.Action >= p.Actions {
			return invalid("the constant action is %d, want 0 to %d", s.Action, p.Actions-1)
		}
	case Boltzmann:
		if !isWeight(s.Temperature) || s.Temperature == 0 {
			return invalid("temperature is %g, want a positive finite number", s.Temperature)
		}
	case Given:
		return checkTable("the given policy", s.Table, p.Records(), p.Actions)
	default:
		return invalid("policy is %q, want optimal, myopic, random, constant, boltzmann or given", s.Policy)
	}
	return nil
}

func (a *Agent) states() int {
	states := 1
	for _, row := range a.Model {
		states = max(states, len(row))
	}
	return states
}

// validate checks the agent against a valid process. With gaps set, tables and
// rows may be nil.
func (a *Agent) validate(p *Process, gaps bool) error {
	rows, states := p.Records(), a.states()
	if a.Recursive {
		rows *= states
		if a.Start < 0 || a.Start >= states {
			return invalid("the start state is %d, want 0 to %d", a.Start, states-1)
		}
	}
	check := func(name string, table [][]float64, columns int) error {
		if gaps && table == nil {
			return nil
		}
		if gaps {
			table = slices.Clone(table)
			filler := slices.Repeat([]float64{1}, columns)
			for i := range table {
				if table[i] == nil {
					table[i] = filler
				}
			}
		}
		return checkTable(name, table, rows, columns)
	}
	return cmp.Or(check("the model", a.Model, states), check("the policy", a.Policy, p.Actions))
}
