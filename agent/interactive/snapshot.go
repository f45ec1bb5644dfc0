package interactive

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"slices"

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
