// Package machine is any finite world with hidden state, written as transitions.
package machine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/theory"
)

// MaxEdges bounds the transitions, counting a row without an action once for
// each action.
const MaxEdges = 1 << 22

// Config describes a world.
type Config struct {
	Transitions []Transition `yaml:"transitions" required:"true"`
}

// Transition is one outcome of a step. A transition without an action holds for
// every action. Observations that are all numbers become levels, and otherwise
// labels; actions likewise.
type Transition struct {
	From        string      `yaml:"from" required:"true"`
	Action      string      `yaml:"action,omitempty"`
	Observation string      `yaml:"observation" required:"true"`
	To          string      `yaml:"to" required:"true"`
	Probability Probability `yaml:"probability" required:"true"`
}

// Probability may be written as a number or as a fraction such as 1/3.
type Probability float64

// DecodeSection implements [settings.Decoder].
func (p *Probability) DecodeSection(s settings.Section) error {
	err := s.Decode((*float64)(p))
	var text string
	if err != nil && s.Decode(&text) == nil && len(text) < 40 && strings.Contains(text, "/") {
		if fraction, ok := new(big.Rat).SetString(strings.ReplaceAll(text, " ", "")); ok {
			value, _ := fraction.Float64()
			*p, err = Probability(value), nil
		}
	}
	return cmp.Or(err, settings.Within("", *p, 0, 1))
}

// alphabet returns the channel for a column of the transitions, and the index of
// each spelling. Levels ascend; labels keep the order in which they are written.
func alphabet(name string, words []string) (space.Channel, map[string]int) {
	channel, index := space.Channel{Name: name}, map[string]int{}
	for _, word := range words {
		if _, seen := index[word]; !seen {
			index[word] = len(channel.Labels)
			channel.Labels = append(channel.Labels, word)
		}
	}
	values := make([]float64, len(channel.Labels))
	for i, word := range channel.Labels {
		v, err := strconv.ParseFloat(word, 64)
		// A leading zero, as in 01, marks a word of digits and not a number.
		if err != nil || math.IsNaN(v) || math.IsInf(v, 0) || len(word) > 1 && word[0] == '0' && word[1] != '.' {
			return channel, index
		}
		values[i] = v
	}
	levels := slices.Compact(slices.Sorted(slices.Values(values)))
	for i, word := range channel.Labels {
		index[word], _ = slices.BinarySearch(levels, values[i])
	}
	return space.Channel{Name: name, Levels: levels}, index
}

// compiled is a Config with its names turned into numbers.
type compiled struct {
	symbol, input space.Channel
	world         *theory.World
}

func (c *Config) compile() (*compiled, error) {
	var observations, actions []string
	states, firstRow := map[string]int{}, []int{}
	for row, t := range c.Transitions {
		observations = append(observations, t.Observation)
		if t.Action != "" {
			actions = append(actions, t.Action)
		}
		if _, seen := states[t.From]; !seen {
			states[t.From], firstRow = len(firstRow), append(firstRow, row)
		}
	}
	if len(states) == 0 {
		return nil, settings.Errorf("transitions", "is empty, want at least one")
	}
	acts := len(actions) > 0
	symbol, symbolIndex := alphabet("symbol", observations)
	input, actionIndex := alphabet("input", actions)
	if !acts {
		input.Labels = []string{"none"}
	}
	if err := (space.Space{symbol, input}).Validate(); err != nil {
		return nil, settings.Errorf("transitions", "is refused: %v", err)
	}
	world := &theory.World{States: len(states), Actions: input.Choices(), Symbols: symbol.Choices()}
	if size := max(world.States*world.Actions, len(actions)+(len(observations)-len(actions))*world.Actions); size > MaxEdges {
		return nil, settings.Errorf("transitions", "comes to %d over all states and actions, more than the limit of %d", size, MaxEdges)
	}

	world.Edges = make([][]theory.Edge, world.States*world.Actions)
	pairRow := map[int]int{} // The first row of each (state, action).
	for row, t := range c.Transitions {
		to, known := states[t.To]
		if !known {
			return nil, settings.Errorf(rowKey(row)+".to", "is the state %q, which has no way out: no transition is from it", t.To)
		}
		first, last := 0, world.Actions-1
		if t.Action != "" {
			first, last = actionIndex[t.Action], actionIndex[t.Action]
		}
		for action := first; action <= last; action++ {
			pair := states[t.From]*world.Actions + action
			if len(world.Edges[pair]) == 0 {
				pairRow[pair] = row
			}
			world.Edges[pair] = append(world.Edges[pair], theory.Edge{Symbol: symbolIndex[t.Observation], Next: to, P: float64(t.Probability)})
		}
	}

	world.Reset = []theory.Edge{{P: 1}} // World sets the real one, which takes longer.
	err := world.Validate()
	if bad, ok := errors.AsType[*theory.RowError](err); ok {
		under := ""
		if acts {
			under = fmt.Sprintf(" under the action %q", input.Choice(bad.Action))
		}
		row, has := pairRow[bad.State*world.Actions+bad.Action]
		name := c.Transitions[firstRow[bad.State]].From
		if !has {
			return nil, settings.Errorf(rowKey(firstRow[bad.State]), "is from the state %q, which has no way out%s", name, under)
		}
		return nil, settings.Errorf(rowKey(row), "is from the state %q, whose probabilities%s sum to %.9g, want 1", name, under, bad.Sum)
	}
	return &compiled{symbol, input, world}, err
}

func rowKey(row int) string { return "transitions." + strconv.Itoa(row) }

// Validate implements [settings.Validator].
func (c *Config) Validate() error {
	_, err := c.compile()
	return err
}

// Spec describes the channels of a valid world. One without actions has the
// single input "none".
func (c *Config) Spec() environment.Spec {
	m, err := c.compile()
	if err != nil {
		return environment.Spec{}
	}
	return environment.Spec{Observations: space.Space{m.symbol}, Actions: space.Space{m.input}, Reproducible: true, Identity: "machine"}
}

// Memory returns -1, for unknown: no window of observations need determine the state.
func (*Config) Memory() int { return -1 }

// World returns the world's equations. Reset takes one transition from the
// stationary state under random actions.
func (c *Config) World() (*theory.World, error) {
	m, err := c.compile()
	if err != nil {
		return nil, err
	}
	for _, edges := range m.world.Edges {
		sum := 0.0
		for _, e := range edges {
			sum += e.P
		}
		for i := range edges {
			edges[i].P /= sum
		}
	}
	m.world.Reset, err = m.world.StationaryReset()
	return m.world, err
}
