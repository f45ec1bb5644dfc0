package theory

// An Agent is a model and a policy. Both tables have one row for each record,
// or, if the agent is recursive, for each pair of record and previous state;
// [Agent.Row] finds it. At each step the agent draws a state from its row of
// Model and, independently, an action from the same row of Policy.
type Agent struct {
	Model  [][]float64 // Model[row][s] is p(s|v).
	Policy [][]float64 // Policy[row][a] is π(a|v).
	// Recursive says that v includes the previous state.
	Recursive bool
	// Start stands for the previous state at the first step.
	Start int
}

// Row returns the row for a record and the previous state, which only a
// recursive agent looks at.
func (a *Agent) Row(record, previous int) int {
	if !a.Recursive {
		return record
	}
	return record*len(a.Model[0]) + previous
}

// Terms are the figures of an agent in a process, in bits.
type Terms struct {
	PredictiveInformation float64 // I[{S,A};Z]
	ModelComplexity       float64 // I[S;V]
	PolicyComplexity      float64 // I[A;V]
	Objective             float64 // F
	StatisticalComplexity float64 // H[S]
	EntropyRate           float64 // H[next symbol|S,A]
}

// A Status says why the search stopped.
type Status string

// The statuses.
const (
	// Converged means that no step improves the result any further or, for
	// Myopic, that it is a fixed point.
	Converged Status = "converged"
	// IterationLimit means that the result was still changing. Its figures are
	// nonetheless those of the agent returned.
	IterationLimit Status = "iteration_limit"
)

// A Result is an agent and everything known about it. Every row of every table
// is filled in, including those of probability zero.
//
// [Solve] merges equivalent states and orders them by falling probability.
// States too rare to count, such as a recursive agent's transient ones, come last.
type Result struct {
	Agent
	Terms
	// States counts the states of probability at least 1e-6.
	States int

	RowP    []float64 // p(v), by row.
	StateP  []float64 // P(s)
	ActionP []float64 // P(a)
	// StateActionP[s][a] is P(s,a).
	StateActionP [][]float64
	// Prediction[s][a][z] is P(z|s,a). A future z is a number in base Symbols
	// whose highest digit is the next symbol. Where P(s,a) = 0 it is
	// Σ_v p(v|s)·P(z|v,a). It is not smoothed, so it may hold zeros.
	Prediction [][][]float64
	// NextSymbol[s][a][x] is P(next symbol|s,a).
	NextSymbol [][][]float64

	// Control, Exploration and LookAhead explain the policy, by row and action,
	// in bits. An optimal policy is
	//
	//	π(a|v) ∝ P(a)·2^((Exploration − Control + LookAhead)/μ)
	//
	// Control is Σ_s p(s|v)·KL[P(z|v,a) ‖ P(z|s,a)], and Exploration is
	// KL[P(z|v,a) ‖ P(z)]. LookAhead is what the action is worth through all
	// other steps, relative to the policy's average. All are finite: a future
	// that the model rules out is given a tiny probability here.
	Control, Exploration, LookAhead [][]float64

	// Transitions lists P(symbol, next state | state, action), ordered by From,
	// Action, Symbol and To, without those below 1e-9. Pairs of probability zero
	// are treated as in Prediction. It is nil for a process made from tables.
	Transitions []Transition

	// Machine is nil unless the loop is closed and the model is hard (λ = 0)
	// or recursive.
	Machine *Machine

	// MixingTime is the number of steps after which the distribution from
	// reset is within 1/4 of p in total variation, averaging over the period of
	// a periodic chain. It is 0 for an open process, and always finite.
	MixingTime int
	Status     Status
	// Iterations counts the agents evaluated in the whole search.
	Iterations int
}

// A Machine is the model seen as an automaton. States from Recurrent up are
// transient.
type Machine struct {
	Start, Recurrent int
	// Next[s][record] is the state that follows s on seeing record; the most
	// likely one if λ > 0. It is defined for pairs of probability zero too, so
	// that a machine in the wrong state finds its way back. It is nil for a
	// model that is not recursive, whose state follows from the record alone.
	Next [][]int
}

// A Transition says that in state From, after Action, the agent sees Symbol
// and moves to state To with probability P.
type Transition struct {
	From, Action, Symbol, To int
	P                        float64
}
