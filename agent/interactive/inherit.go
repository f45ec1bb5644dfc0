package interactive

import (
	"slices"
	"strings"

	"github.com/perturb/perturb/estimate"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/theory"
	"gonum.org/v1/gonum/floats"
)

// inherit returns the snapshot that a model file stands for.
func (l *learner) inherit(file *model.File) (*snapshot, error) {
	s := &snapshot{language: language{file.Observations, file.Actions}, Inherited: true}
	if s.Observations.Size() > maxObservations || s.Actions.Size() > maxActions {
		return nil, invalid("the model has %d observations and %d actions, and the limits are %d and %d",
			s.Observations.Size(), s.Actions.Size(), maxObservations, maxActions)
	}
	adoptNames(&s.Observations, l.observations)
	if s.Actions.Size() == 1 && !slices.ContainsFunc(l.actions, varies) {
		s.Actions = l.liveActions.alphabet() // However it is named, there is nothing to choose.
	}
	adoptNames(&s.Actions, l.actions)
	var err error
	if s.Player, err = newPlayer(file, file.Playable()); err != nil {
		return nil, err
	}
	if file.Data != nil && !file.Record.Recursive {
		record := s.Player.Record
		symbols, actions := record.Alphabet.Observations, record.Alphabet.Actions
		s.Prior = &tally{Record: record, N: make([]int64, record.Size()*actions*symbols)}
		for i := range file.Histories {
			for a, counts := range file.Histories[i].Counts {
				copy(row(s.Prior.N, recordOf(record, file.Histories, i)*actions+a, symbols), counts)
			}
		}
	}
	return s, nil
}

func varies(c space.Channel) bool { return c.Choices() != 1 }

// adoptNames gives a model's variables the names of the channels they stand for.
// A column exported from a run has a prefix, and a lone variable can only mean
// the lone channel, whatever its column was called.
func adoptNames(alphabet *model.Alphabet, channels space.Space) {
	variables := alphabet.Variables
	lone := len(channels) == 1 && !slices.ContainsFunc(variables, func(v model.Variable) bool { return v.Channel != variables[0].Channel })
	for i := range variables {
		name := strings.ToLower(variables[i].Channel)
		at := channels.Find(name)
		if at < 0 {
			at = channels.Find(strings.TrimPrefix(strings.TrimPrefix(name, "obs_"), "act_"))
		}
		if lone {
			at = 0
		}
		if at >= 0 {
			variables[i].Channel = channels[at].Name
		}
	}
}

// maxPlayerCells bounds each table of a player.
const maxPlayerCells = 1 << 25

// newPlayer returns the tables of one of a file's solutions.
func newPlayer(file *model.File, solution *model.Solution) (player, error) {
	sizes := estimate.Alphabet{Observations: file.Observations.Size(), Actions: file.Actions.Size()}
	p := player{
		Record:    estimate.Record{Alphabet: sizes, ObservationLags: file.Record.ObservationLags, ActionLags: file.Record.ActionLags},
		Recursive: file.Record.Recursive, Start: solution.Start, States: solution.AllStates(), Future: file.Future,
	}
	if m := file.Record.Machine; m != nil {
		p.Record.Machine = &estimate.Machine{
			States: len(m.Next), Recurrent: m.Recurrent, Beliefs: m.Beliefs, WarmUp: m.WarmUp,
			Start: convert[int32](m.Start), Next: convert[int32](slices.Concat(slices.Concat(m.Next...)...)),
		}
	}
	if err := p.Record.Validate(); err != nil {
		return p, invalid("the model cannot be played: %w", err)
	}
	if cells := p.rows() * max(p.States, sizes.Actions); cells > maxPlayerCells {
		return p, invalid("the model cannot be played: its tables have %d entries, and the limit is %d", cells, maxPlayerCells)
	}
	// An edited row need not sum to exactly 1.
	set := func(dst, src []float64) { floats.ScaleTo(dst, 1/floats.Sum(src), src) }
	p.Model, p.Policy = make([]float64, p.rows()*p.States), make([]float64, p.rows()*sizes.Actions)
	for i := range solution.Histories {
		h := &solution.Histories[i]
		at := recordOf(p.Record, solution.Histories, i)*p.stride() + h.Previous
		set(row(p.Model, at, p.States), h.Model)
		set(row(p.Policy, at, sizes.Actions), h.Policy)
	}
	p.Prediction = make([]float64, p.States*sizes.Actions*p.futures())
	for s := range p.States {
		predictions := solution.State(s).Next
		if p.Future > 1 {
			predictions = solution.State(s).Futures
		}
		for a, prediction := range predictions {
			set(row(p.Prediction, s*sizes.Actions+a, p.futures()), prediction)
		}
	}
	if solution.Settings.Policy == string(theory.Constant) {
		p.Idle = solution.ActionProbabilities
	}
	return p, nil
}

// recordOf returns the value of the record that history i of a file holds.
func recordOf(record estimate.Record, histories []model.History, i int) int {
	if record.Machine != nil {
		return i
	}
	return encodeRecord(record.Alphabet, histories[i].Observations, histories[i].Actions)
}

// encodeRecord is the inverse of [estimate.Record.Decode].
func encodeRecord[T int | symbol](sizes estimate.Alphabet, observations, actions []T) (v int) {
	for _, a := range slices.Backward(actions) {
		v = v*sizes.Actions + int(a)
	}
	for _, x := range slices.Backward(observations) {
		v = v*sizes.Observations + int(x)
	}
	return v
}

func convert[To, From int | int32 | symbol](values []From) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return converted
}
