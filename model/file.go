// Package model is the model file: the JSON document in which the interactive
// learner says what it found. Start with [Parse] and [File].
//
// A file is complete in itself. It can be described ([File.Describe]), drawn
// ([File.Graphviz]), and handed back to the learner, which then acts on it.
// Observations, actions and states are numbered from 0, and an [Alphabet] gives
// the physical meaning of the first two. Information is in bits.
package model

import "strconv"

// Format and Version mark a model file. Every later release reads every
// earlier version.
const (
	Format  = "perturb-model"
	Version = 1
)

// Source says where a model came from.
type Source string

// The sources.
const (
	Solved  Source = "solve" // From a world's equations.
	Learned Source = "run"   // From the learner's own episodes.
	Fitted  Source = "fit"   // From a recording, under the recorded actions.
)

// Recorded is the name of the policy that a recording was made under.
const Recorded = "recorded"

// File is a model file.
type File struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Source  Source `json:"source"`

	Observations Alphabet `json:"observations"`
	Actions      Alphabet `json:"actions"`
	Record       Record   `json:"record"`
	// Future is the number of observations that a state predicts.
	Future int `json:"future"`
	// Auto lists the settings that the user left open. What was chosen for them
	// stands in Record and Settings.
	Auto []string `json:"auto,omitempty"`
	// Data is nil for a solved world.
	Data *Data `json:"data,omitempty"`

	Solution

	// Proposal is the policy to use next. Only a fit with actions has one.
	Proposal *Proposal `json:"proposal,omitempty"`
}

// Record says what a history holds: the symbols at some lags, those and the
// previous state, or the state of a machine.
type Record struct {
	// ObservationLags ascend; lag 1 is the newest observation.
	ObservationLags []int `json:"observation_lags"`
	// ActionLags ascend; lag 1 is the action that the newest observation answered.
	ActionLags []int `json:"action_lags"`
	// Recursive adds the agent's previous state to the lags.
	Recursive bool `json:"recursive"`
	// Machine, if not nil, stands in place of the lags. It was inferred from
	// data, and history i is its state i.
	Machine *Machine `json:"machine,omitempty"`
}

// Machine is a deterministic automaton that is defined for every input.
type Machine struct {
	// Recurrent counts the states, numbered first, that describe the process.
	// The others are passed through while the machine finds its place.
	Recurrent int `json:"recurrent"`
	// Start[x] is the state after an episode's first observation x.
	Start []int `json:"start"`
	// Next[s][a][x] is the state after s, action a and observation x.
	Next [][][]int `json:"next"`
	// Beliefs[i][s] is the probability that the process is in recurrent state s
	// while the machine is in transient state Recurrent+i.
	Beliefs [][]float64 `json:"beliefs,omitempty"`
	// WarmUp is the number of steps in which the machine is not yet consulted.
	WarmUp int `json:"warm_up,omitempty"`
}

// Data says what a model was estimated from.
type Data struct {
	Steps     int64  `json:"steps"`     // Those that were counted.
	Estimator string `json:"estimator"` // How counts became probabilities.
	// MinTries is how often an action must have been tried after a history for
	// the data to speak for the pair.
	MinTries int `json:"min_tries"`
	// ShortenedDelays says that the gaps between the lags were too many to
	// follow. The policy was then found as if its actions came back sooner.
	ShortenedDelays bool `json:"shortened_delays,omitempty"`
}

// Solution is a model and a policy, with all that is known about them.
type Solution struct {
	Settings Settings `json:"settings"`
	Figures  Figures  `json:"figures"`
	// Converged is false if the search stopped while the result was still
	// changing. The figures are nonetheless those of this model and policy.
	Converged  bool `json:"converged"`
	Iterations int  `json:"iterations"`
	// MixingTime is the number of steps in which the start of an episode is
	// forgotten. It is 0 under recorded actions.
	MixingTime int `json:"mixing_time"`
	// EpisodeLength, if not 0, says that the figures are those of episodes of
	// about this many steps, because the long run is out of reach or out of the
	// data's sight.
	EpisodeLength int `json:"episode_length,omitempty"`

	// ActionProbabilities[a] is P(a).
	ActionProbabilities []float64 `json:"action_probabilities"`
	// States are those that occur in the long run. Transient holds the rest,
	// which are numbered on from them; [Solution.State] finds either kind.
	States    []State `json:"states"`
	Transient []State `json:"transient_states,omitempty"`
	// Start stands for the previous state at a recursive model's first step.
	Start int `json:"start,omitempty"`
	// Transitions are ordered by From, Action, Observation and To.
	Transitions []Transition `json:"transitions"`
	// Histories leaves out those that the world cannot produce. After such a
	// history the agent has no state and acts uniformly.
	Histories []History `json:"histories"`
}

// Settings are those that a solution was made with, none of them left open.
type Settings struct {
	Lambda float64 `json:"lambda"`
	Mu     float64 `json:"mu"`
	// MaxStates is the most states that the model was allowed.
	MaxStates int `json:"max_states"`
	// Policy is optimal, myopic, random, constant, boltzmann or recorded.
	Policy      string  `json:"policy"`
	Temperature float64 `json:"temperature,omitempty"`
	// PlanningMu, if not 0, is the higher Mu at which the policy was chosen, so that
	// it would not dwell on a few readings for most of a round.
	PlanningMu float64 `json:"planning_mu,omitempty"`
}

// Figures are what a model claims. They are `model` in result.json.
type Figures struct {
	States                int     `json:"states"`
	PredictiveInformation float64 `json:"predictive_information"` // I[{S,A};Z]
	ModelComplexity       float64 `json:"model_complexity"`       // I[S;V]
	PolicyComplexity      float64 `json:"policy_complexity"`      // I[A;V]
	Objective             float64 `json:"objective"`              // The first, less λ and μ times the other two.
	StatisticalComplexity float64 `json:"statistical_complexity"` // H[S]
	EntropyRate           float64 `json:"entropy_rate"`           // H[next observation | S, A]
}

// State is one state of a model.
type State struct {
	Name        string  `json:"name"`
	Probability float64 `json:"probability"`
	// Actions[a] is P(a | s), which is P(a) for a state that never occurs.
	Actions []float64 `json:"actions"`
	// Next[a][x] is the probability that action a is answered by observation x.
	Next [][]float64 `json:"next"`
	// Futures[a][z] is P(z | s, a), given only if the future is longer than 1.
	// The digits of z, highest first, are the coming observations.
	Futures [][]float64 `json:"futures,omitempty"`
}

// Transition says that in state From, after Action, the agent sees Observation
// and moves to state To with this probability.
type Transition struct {
	From        int     `json:"from"`
	Action      int     `json:"action"`
	Observation int     `json:"observation"`
	To          int     `json:"to"`
	Probability float64 `json:"probability"`
}

// History is one value v of the record, and what the agent makes of it.
type History struct {
	// Name is the history in physical units, newest first, for people to read.
	Name string `json:"name"`
	// Observations and Actions are the symbols at the record's lags.
	Observations []int `json:"observations,omitempty"`
	Actions      []int `json:"actions,omitempty"`
	// Previous is the previous state, if the record is recursive.
	Previous int `json:"previous,omitempty"`

	Probability float64   `json:"probability"` // p(v)
	Model       []float64 `json:"model"`       // p(s | v), transient states included.
	Policy      []float64 `json:"policy"`      // π(a | v)

	// Control, Exploration and LookAhead explain the policy, by action. An
	// optimal one is π(a|v) ∝ P(a)·2^((Exploration − Control + LookAhead)/μ).
	// Control is what the model fails to predict of the outcome, Exploration how
	// far the outcome is from the usual, and LookAhead what the action is worth
	// through the histories it leads to.
	Control     []float64 `json:"control,omitempty"`
	Exploration []float64 `json:"exploration,omitempty"`
	LookAhead   []float64 `json:"look_ahead,omitempty"`

	// Counts[a][x] is how often action a was answered by x after this history.
	// It is nil if the history never occurred, and in a proposal.
	Counts [][]int64 `json:"counts,omitempty"`
}

// Tries returns how often an action was taken after the history.
func (h *History) Tries(action int) (tries int64) {
	if h.Counts != nil {
		for _, n := range h.Counts[action] {
			tries += n
		}
	}
	return tries
}

// AllStates returns the number of states, transient ones included.
func (s *Solution) AllStates() int { return len(s.States) + len(s.Transient) }

// State returns state i, which may be transient.
func (s *Solution) State(i int) *State {
	if i < len(s.States) {
		return &s.States[i]
	}
	return &s.Transient[i-len(s.States)]
}

// StateName returns the usual name of state i. Its number is the one in the
// log's state column.
func StateName(i int) string { return "S" + strconv.Itoa(i) }
