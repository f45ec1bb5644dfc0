package estimate

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

// Estimator names a way of turning counts into probabilities.
type Estimator string

// The estimators, of which the one with the highest evidence is used.
const (
	// BackOff shrinks each record's counts towards those of a shorter record.
	BackOff Estimator = "back-off"
	// Additive shrinks them towards a logit model with one term per lag.
	Additive Estimator = "additive"
	// Pooled adds up the counts of the records in each state.
	Pooled Estimator = "pooled"
)

// Model is an estimated process.
type Model struct {
	Record Record
	Counts *Counts
	// Table[(v*Actions+a)*Observations+x] is P(x | v, a). It is never zero.
	Table     []float64
	Estimator Estimator
	// States is the number of states that the data support, and State[v] the one
	// to which record v belongs. With lags, a state is a class of records whose
	// predictions cannot be told apart. With a machine it is a recurrent state,
	// even if another predicts the same next observation, and a transient record
	// belongs to the state that predicts best in its place.
	States int
	State  []int
	// Future is the number of steps ahead that [Model.Process] must predict rightly
	// even where it shortens a delay. Zero means 1.
	Future int

	// weight[v*Actions+a] is the number of steps that a row of Table is worth.
	weight []float64
	// evidence is that of the estimator, without the price of the record.
	evidence float64
	// visits is the share of each node of the process, or nil if only the
	// records were counted.
	visits []float64
}

// Predict returns P(· | v, a) as a slice of the table.
func (m *Model) Predict(v, a int) []float64 {
	return row(m.Table, v*m.Record.Alphabet.Actions+a, m.Record.Alphabet.Observations)
}

func (m *Model) transient(v int) bool {
	return m.Record.Machine != nil && v >= m.Record.Machine.Recurrent
}

// Sample returns a copy of the model whose table is drawn from the posterior.
// Acting as if the draw were true explores what is still uncertain.
func (m *Model) Sample(source rand.Source) *Model {
	const floor = 1e-12 // A Gamma draw of small shape can underflow.
	drawn := *m
	drawn.Table = make([]float64, len(m.Table))
	symbols := m.Record.Alphabet.Observations
	for i, weight := range m.weight {
		p := row(drawn.Table, i, symbols)
		for x, mean := range row(m.Table, i, symbols) {
			// One step's worth of ignorance keeps borrowed certainty open to doubt.
			p[x] = floor + distuv.Gamma{Alpha: weight*mean + 1/float64(symbols), Beta: 1, Src: source}.Rand()
		}
		normalise(p)
	}
	return &drawn
}
