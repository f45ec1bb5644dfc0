package interactive

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/perturb/perturb/estimate"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/theory"
)

// evidence is an estimated process, as the agent will see it.
type evidence struct {
	question
	estimate *estimate.Model
	tally    *tally
	rounds   int // In which the steps were taken.
	// truncation is the probability with which a step is taken to end its episode.
	truncation float64
	// shown is the agent's record, and project[v] its value when that of the
	// estimate is v. They differ only for a future above 1; see [Config.memory].
	shown   estimate.Record
	project []int
	counts  *estimate.Counts // By the agent's record.
	// byData says that the states are those that the data tell apart.
	byData bool
	// spared, once set, is the number of states that a longer future supports.
	spared int
	// passedOver is the record's machine as a model, if a coarser one was preferred.
	passedOver *theory.Result
}

func (s *study) newEvidence() (*evidence, error) {
	m := s.estimate
	e := &evidence{estimate: m, tally: s.tally, shown: s.config.shown(m.Record), counts: m.Counts, rounds: 1}
	if !s.lesson.Recorded {
		e.rounds = max(s.lesson.Round, 1)
	}
	if e.shown.Size() < m.Record.Size() {
		if err := e.hide(); err != nil {
			return nil, err
		}
	}
	records := make([]theory.History, e.shown.Size())
	for v := range records {
		observations, actions := e.shown.Decode(v)
		records[v] = theory.History{Observations: convert[int](observations), Actions: convert[int](actions)}
	}
	var err error
	if e.question, err = newQuestion(&s.config, s.language, e.shown, records, s.lesson.Seed); err != nil {
		return nil, err
	}
	e.header.Data = &model.Data{Steps: m.Counts.Steps(), Estimator: string(m.Estimator), MinTries: minTries, ShortenedDelays: !m.ExactLoop()}

	supported := m.States
	if m.Record.Machine == nil {
		supported = int(min(math.Pow(float64(m.States), float64(s.config.Future)), float64(len(records))))
	}
	switch {
	case e.scant():
		e.settings.States = 1
	case s.config.States.Given && s.config.Lambda.Given:
		e.settings.States = min(s.config.States.Value, len(records))
	case s.config.States.Given:
		e.settings.States = min(s.config.States.Value, supported)
	case s.lesson.Recorded && !s.config.Lambda.Given:
		e.settings.States = min(supported, max(maxRecordedCells/len(records), usualStates(len(records))))
	default:
		e.settings.States = min(supported, usualStates(len(records)))
	}
	e.byData = !s.config.Lambda.Given
	return e, nil
}

// minTries is how often an action must have been tried after a history for the
// data to speak for it.
const minTries = 5

// maxRecordedCells bounds histories × states in the model of a recording.
const maxRecordedCells = 1 << 20

// usualStates is the most states that auto offers the solver, whose time grows
// with their number times that of the histories.
func usualStates(histories int) int { return min(max((1<<15)/histories, 8), 32) }

// hide sums the counts over the symbols that the agent does not see.
func (e *evidence) hide() (err error) {
	counted := e.estimate.Record
	if e.counts, err = estimate.NewCounts(e.shown); err != nil {
		return err
	}
	width := counted.Alphabet.Actions * counted.Alphabet.Observations
	for v := range counted.Size() {
		observations, actions := counted.Decode(v)
		shown := encodeRecord(counted.Alphabet, observations[:len(e.shown.ObservationLags)], actions[:len(e.shown.ActionLags)])
		e.project = append(e.project, shown)
		for cell, n := range row(e.estimate.Counts.N, v, width) {
			e.counts.N[shown*width+cell] += n
		}
	}
	return nil
}

// scant reports whether the data are too few, or too alike, to hold any structure.
func (e *evidence) scant() bool {
	symbols, first := e.shown.Alphabet.Observations, -1
	for cell, n := range e.counts.N {
		switch {
		case n == 0:
		case first < 0:
			first = cell % symbols
		case cell%symbols != first:
			return e.header.Data.Steps < estimate.MinSteps
		}
	}
	return true
}

// loop returns the closed loop of an estimate, with the agent's records.
func (e *evidence) loop(m *estimate.Model) *theory.Process {
	p := m.Process()
	e.tally.restart(p, e.truncation)
	e.tally.anchor(p)
	if len(e.tally.Starts) > 0 {
		// From all the records visited, even a loop that never leaves any would seem mixed.
		p.Start = e.tally.startWeights(p)
	}
	return e.show(p)
}

// show gives a process of the estimate the agent's records.
func (e *evidence) show(p *theory.Process) *theory.Process {
	if e.project != nil && p.Record == nil {
		p.Record = e.project
	} else if e.project != nil {
		for node, v := range p.Record {
			p.Record[node] = e.project[v]
		}
	}
	return p
}

// chooseAgent returns the best model and policy for the estimate.
func (e *evidence) chooseAgent(ctx context.Context, previous *player, last bool) (*model.File, error) {
	s := e.settings
	if s.Effort = e.effort(roundEffort); last {
		s.Effort = e.effort(finalEffort)
	}
	s.Warm = e.warm(previous, s)
	solution, err := e.steer(ctx, s)
	if err != nil {
		return nil, err
	}
	if m := e.shown.Machine; last && e.config.Recursive.Value && m != nil && solution.AllStates() != m.States && !e.scant() {
		switch file, err := e.recurse(ctx); {
		case errors.As(err, new(*theory.SizeError)):
		case err == nil && e.passedOver != nil && e.passedOver.Objective > file.Figures.Objective-negligible:
			// The machine is as good, and hedges better while it finds its place.
			solution = e.solution(e.passedOver, s)
		default:
			return file, err
		}
	}
	return e.file(model.Learned, solution), nil
}

// recurse returns the best recursive agent in the world that a machine describes.
// It is for a model that is coarser than the machine, whose next state must
// nonetheless follow from its own last one.
func (e *evidence) recurse(ctx context.Context) (*model.File, error) {
	p, machine := e.loop(e.estimate), e.shown.Machine
	world := &theory.World{States: machine.States, Actions: p.Actions, Symbols: p.Symbols, Edges: p.Edges}
	for x, state := range machine.Start {
		world.Reset = append(world.Reset, theory.Edge{Symbol: x, Next: int(state), P: 1 / float64(p.Symbols)})
	}
	lang := &language{e.header.Observations, e.header.Actions}
	file, err := e.config.solveWorld(ctx, lang, world, e.settings.Seed, finalEffort.large)
	if err == nil {
		file.Source, file.Data = model.Learned, e.header.Data
	}
	return file, err
}

// describeRecording returns the model under the recorded actions and, if asked,
// the proposal.
func (e *evidence) describeRecording(ctx context.Context, propose bool) (*model.File, error) {
	s := e.settings
	s.Policy, s.Effort = theory.Given, e.effort(recordingEffort)
	s.Table = slices.Collect(slices.Chunk(e.counts.Policy(), e.shown.Alphabet.Actions))
	held := e.show(e.estimate.Process())
	held.Open = true

	var solution model.Solution
	if m := e.estimate; e.byData && s.States == m.States && m.Record.Machine == nil && s.Future == 1 {
		result, err := theory.Evaluate(held, theory.Agent{Model: hardModel(m.State, m.States), Policy: s.Table}, s)
		if err != nil {
			return nil, err
		}
		solution = e.solution(result, s)
	} else {
		var err error
		if solution, err = e.solve(ctx, held, s); err != nil {
			return nil, err
		}
	}
	file := e.file(model.Fitted, solution)
	if !propose || e.shown.Alphabet.Actions == 1 {
		return file, nil
	}
	s = e.settings
	s.Effort, s.States = e.effort(recordingEffort), min(s.States, max(usualStates(e.shown.Size()), e.config.States.Value))
	recorded, err := newPlayer(file, &file.Solution)
	if err != nil {
		return nil, err
	}
	s.Warm = e.warm(&recorded, s)
	proposed, err := e.steer(ctx, s)
	if err != nil {
		return nil, err
	}
	file.Proposal = &model.Proposal{Solution: proposed}
	file.Proposal.Unknown = file.Unknown()
	return file, nil
}

func hardModel(state []int, states int) [][]float64 {
	flat := make([]float64, len(state)*states)
	for v, s := range state {
		flat[v*states+s] = 1
	}
	return slices.Collect(slices.Chunk(flat, states))
}

// file returns the model file of a solution, with the counts behind it.
func (e *evidence) file(source model.Source, solution model.Solution) *model.File {
	sizes := e.shown.Alphabet
	for v := range solution.Histories {
		if counts := row(e.counts.N, v, sizes.Actions*sizes.Observations); slices.Max(counts) > 0 {
			solution.Histories[v].Counts = slices.Collect(slices.Chunk(counts, sizes.Observations))
		}
	}
	return e.question.file(source, solution)
}
