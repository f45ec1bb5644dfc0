package interactive

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/estimate"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/theory"
)

const (
	snapshotFormat  = "perturb-snapshot"
	snapshotVersion = 1
)

// A snapshot is all that the learner carries from one call to the next.
type snapshot struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	language
	Player player `json:"player"`

	// Round is the last round that was learned from.
	Round int `json:"round"`
	// Counts is nil while the bins or the record may still change. From then on,
	// later rounds are simply added to it and to Baseline.
	Counts   *tally       `json:"counts,omitempty"`
	Baseline table[int64] `json:"baseline,omitempty"`

	// Choice is the record as it was last chosen, until Counts takes over.
	Choice *choice `json:"choice,omitempty"`

	// Inherited says that the language came from a model file, and stays. Prior
	// holds that file's counts, if it had any.
	Inherited bool   `json:"inherited,omitempty"`
	Prior     *tally `json:"prior,omitempty"`
}

// A player is a model and a policy as dense tables. They have a row for each
// value of the record or, if recursive, for each pair of it and a previous
// state. A row of zeros is a history that the model does not know.
type player struct {
	Record    estimate.Record `json:"record"`
	Recursive bool            `json:"recursive,omitempty"`
	Start     int             `json:"start,omitempty"`
	States    int             `json:"states"`
	Future    int             `json:"future"`

	Model  table[float64] `json:"model"`
	Policy table[float64] `json:"policy"`
	// Probing is the policy for a learning round. It may be empty.
	Probing table[float64] `json:"probing,omitempty"`
	// Idle, if not empty, replaces uniform actions where there is no row.
	Idle []float64 `json:"idle,omitempty"`
	// Prediction is P(z|s,a), by state, then action.
	Prediction table[float64] `json:"prediction"`
}

// stride returns the number of rows for each value of the record.
func (p *player) stride() int {
	if p.Recursive {
		return p.States
	}
	return 1
}

func (p *player) rows() int { return p.Record.Size() * p.stride() }

func countFutures(symbols, future int) float64 { return math.Pow(float64(symbols), float64(future)) }

func (p *player) futures() int { return int(countFutures(p.Record.Alphabet.Observations, p.Future)) }

// row returns row i of a flat table.
func row[T any](table []T, i, width int) []T { return table[i*width:][:width:width] }

// agent returns the player as the solver takes it.
func (p *player) agent() *theory.Agent {
	return &theory.Agent{
		Model:  slices.Collect(slices.Chunk([]float64(p.Model), p.States)),
		Policy: slices.Collect(slices.Chunk([]float64(p.Policy), p.Record.Alphabet.Actions)),
	}
}

// A table is stored as base64 of its little-endian bytes, which is exact, and
// many times faster to read than decimal numbers.
type table[T int64 | float64] []T

// MarshalText implements [encoding.TextMarshaler].
func (t table[T]) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, space.Column(t)), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *table[T]) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	*t = make(table[T], len(raw)/8)
	copy(space.Column(*t), raw)
	return err
}

func (s *snapshot) encode() ([]byte, error) {
	s.Format, s.Version = snapshotFormat, snapshotVersion
	return json.Marshal(s)
}

// load reads a snapshot or a model file. It returns nil for no bytes. Of a model
// file it takes the proposal, unless the actions are not the agent's to choose.
func (l *learner) load(data []byte, recorded bool) (*snapshot, error) {
	if len(data) == 0 {
		return nil, nil
	}
	if !bytes.HasPrefix(data, []byte(`{"format":"`+snapshotFormat+`"`)) {
		file, err := model.Parse(data)
		if err != nil {
			return nil, invalid("%w", err)
		}
		if recorded || !l.config.steers() {
			file.Proposal = nil
		}
		return l.inherit(file)
	}
	s := new(snapshot)
	err := json.Unmarshal(data, s)
	if s.Version > snapshotVersion {
		return nil, invalid("the snapshot has version %d, and this release reads up to version %d", s.Version, snapshotVersion)
	}
	if err == nil {
		err = s.validate()
	}
	if err != nil {
		return nil, invalid("the snapshot is damaged: %w", err)
	}
	return s, nil
}

// validate checks what must hold for the tables to be read without a panic.
func (s *snapshot) validate() error {
	p, sizes := &s.Player, s.sizes()
	if err := errors.Join(s.Observations.Validate(), s.Actions.Validate(), p.Record.Validate()); err != nil {
		return err
	}
	fits := func(t []float64, rows, width int) bool { return len(t) == rows*width }
	if p.Record.Alphabet != sizes || p.States < 1 || p.States > model.MaxStates || p.Start < 0 || p.Start >= p.States ||
		p.Future < 1 || p.Future > estimate.MaxLag || countFutures(sizes.Observations, p.Future) > model.MaxFutures ||
		!fits(p.Model, p.rows(), p.States) || !fits(p.Policy, p.rows(), sizes.Actions) ||
		len(p.Probing) > 0 && !fits(p.Probing, p.rows(), sizes.Actions) || len(p.Idle) > 0 && len(p.Idle) != sizes.Actions ||
		!fits(p.Prediction, p.States*sizes.Actions, p.futures()) ||
		!s.Counts.fits(sizes) || !s.Prior.fits(sizes) ||
		len(s.Baseline) > 0 && len(s.Baseline) != sizes.Observations*p.futures() {
		return errors.New("its tables do not fit each other")
	}
	return nil
}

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
