package interactive

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/estimate"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/theory"
)

// A question is what is asked of the solver, and all that it takes to put the
// answer into a model file. A world, a run and a recording each make one.
type question struct {
	config   *Config
	header   model.File
	records  []theory.History
	settings theory.Settings // States and Effort are the caller's to set.
}

func newQuestion(c *Config, lang *language, record estimate.Record, records []theory.History, seed uint64) (q question, err error) {
	q = question{config: c, records: records}
	q.header = model.File{
		Format: model.Format, Version: model.Version, Observations: lang.Observations, Actions: lang.Actions, Future: c.Future, Auto: c.auto(),
		Record: model.Record{ObservationLags: append([]int{}, record.ObservationLags...), ActionLags: append([]int{}, record.ActionLags...)},
	}
	if m := record.Machine; m != nil {
		next := slices.Collect(slices.Chunk(convert[int](m.Next), record.Alphabet.Observations))
		q.header.Record.Machine = &model.Machine{
			Recurrent: m.Recurrent, Beliefs: m.Beliefs, WarmUp: m.WarmUp,
			Start: convert[int](m.Start), Next: slices.Collect(slices.Chunk(next, record.Alphabet.Actions)),
		}
	}
	q.settings = theory.Settings{Lambda: c.Lambda.Value, Mu: c.Mu, Future: c.Future, Policy: c.policy(), Seed: seed}
	switch c.policy() {
	case theory.Constant:
		q.settings.Action, err = heldSymbol(c.ConstantAction, &lang.Actions)
	case theory.Boltzmann:
		q.settings.Temperature = c.Temperature
	}
	return q, err
}

func (q *question) file(source model.Source, solution model.Solution) *model.File {
	file := q.header
	file.Source, file.Solution = source, solution
	return &file
}

// A file keeps so many decimals, which makes it several times smaller and moves
// no figure by more than about 1e-8.
const (
	probabilityScale = 1e10
	historyScale     = 1e14 // A history can be very rare and still matter.
	termScale        = 1e7
)

// rounded returns a copy of values, in an order if one is given.
func rounded(values []float64, scale float64, order ...int) []float64 {
	out := make([]float64, len(values))
	for i := range out {
		if order != nil {
			out[i] = round(values[order[i]], scale)
		} else {
			out[i] = round(values[i], scale)
		}
	}
	return out
}

// round also turns −0 into 0.
func round(value, scale float64) float64 { return math.Round(value*scale)/scale + 0 }

func roundedRows(rows [][]float64) [][]float64 {
	out := make([][]float64, len(rows))
	for i := range rows {
		out[i] = rounded(rows[i], probabilityScale)
	}
	return out
}

// leastState is the probability below which a state does not count.
const leastState = 1e-6

// solution puts a result into the file's terms. States that count come first.
func (q *question) solution(r *theory.Result, s theory.Settings) model.Solution {
	var order, transient []int // The result's number of each of the file's states.
	for state, p := range r.StateP {
		if p >= leastState {
			order = append(order, state)
		} else {
			transient = append(transient, state)
		}
	}
	counted := len(order)
	order = append(order, transient...)
	number := make([]int, len(order))
	states := make([]model.State, len(order))
	for i, state := range order {
		number[state], states[i] = i, q.state(r, state, model.StateName(i))
	}
	policy := string(s.Policy)
	if s.Policy == theory.Given {
		policy = model.Recorded
	}
	return model.Solution{
		Settings: model.Settings{Lambda: s.Lambda, Mu: s.Mu, MaxStates: max(s.States, counted), Policy: policy, Temperature: s.Temperature},
		Figures: model.Figures{
			States: counted, PredictiveInformation: r.PredictiveInformation, ModelComplexity: r.ModelComplexity, PolicyComplexity: r.PolicyComplexity,
			Objective: r.Objective, StatisticalComplexity: r.StatisticalComplexity, EntropyRate: r.EntropyRate,
		},
		Converged: r.Status != theory.IterationLimit, Iterations: r.Iterations, MixingTime: r.MixingTime,
		ActionProbabilities: rounded(r.ActionP, probabilityScale),
		States:              states[:counted], Transient: states[counted:], Start: number[r.Start],
		Transitions: transitions(r, number),
		Histories:   q.histories(r, order),
	}
}

func (q *question) state(r *theory.Result, s int, name string) model.State {
	actions := r.ActionP
	if sum := floats.Sum(r.StateActionP[s]); sum > 0 {
		actions = slices.Clone(r.StateActionP[s])
		for a := range actions {
			actions[a] /= sum
		}
	}
	state := model.State{
		Name: name, Probability: round(r.StateP[s], probabilityScale),
		Actions: rounded(actions, probabilityScale), Next: roundedRows(r.NextSymbol[s]),
	}
	if q.header.Future > 1 {
		state.Futures = roundedRows(r.Prediction[s])
	}
	return state
}

// transitions leaves out the negligible ones, and more if there are very many.
func transitions(r *theory.Result, number []int) []model.Transition {
	const plenty = 1 << 12
	least := 1e-6
	if len(r.Transitions) > plenty {
		least = 1e-3
	}
	kept := []model.Transition{}
	for _, t := range r.Transitions {
		if t.P >= least {
			kept = append(kept, model.Transition{
				From: number[t.From], Action: t.Action, Observation: t.Symbol, To: number[t.To], Probability: round(t.P, probabilityScale),
			})
		}
	}
	slices.SortFunc(kept, func(t, u model.Transition) int {
		return slices.Compare([]int{t.From, t.Action, t.Observation, t.To}, []int{u.From, u.Action, u.Observation, u.To})
	})
	return kept
}

func (q *question) histories(r *theory.Result, order []int) []model.History {
	previous := []int{0}
	if r.Recursive {
		previous = order
	}
	histories := make([]model.History, 0, len(q.records)*len(previous))
	for v, record := range q.records {
		for number, state := range previous {
			at := r.Row(v, state)
			h := model.History{
				Observations: record.Observations, Actions: record.Actions, Previous: number,
				Probability: round(r.RowP[at], historyScale),
				Model:       rounded(r.Model[at], probabilityScale, order...), Policy: rounded(r.Policy[at], probabilityScale),
				Control: rounded(r.Control[at], termScale), Exploration: rounded(r.Exploration[at], termScale), LookAhead: rounded(r.LookAhead[at], termScale),
			}
			h.Name = q.header.HistoryName(&h, v)
			if q.header.Record.Machine != nil && len(order) == len(q.records) {
				h.Name = model.StateName(floats.MaxIdx(h.Model)) // The model is the machine itself.
			}
			histories = append(histories, h)
		}
	}
	return histories
}
