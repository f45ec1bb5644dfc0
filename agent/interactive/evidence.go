package interactive

import (
	"context"
	"math"
	"slices"

	"github.com/perturb/perturb/estimate"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/theory"
)

// How hard the solver searches; see [theory.Settings].
const (
	finalEffort    = 1
	proposalEffort = 0.1
	roundEffort    = 0.03
	drawEffort     = 0.01
)

// thrift scales the effort down for a large estimate. It is mostly noise and
// smoothing, so the best of its local maxima is worth little more than a good one.
func thrift(p *theory.Process) float64 {
	const small = 1 << 10
	return min(max(small/float64(len(p.Edges)*p.Symbols), 0.2), 1)
}

// evidence is an estimated process, as the agent will see it.
type evidence struct {
	question
	estimate *estimate.Model
	tally    *tally
	// truncation is the probability with which a step is taken to end its episode.
	truncation float64
	// shown is the agent's record, and project[v] its value when that of the
	// estimate is v. They differ only for a future above 1; see [Config.memory].
	shown   estimate.Record
	project []int
	counts  *estimate.Counts // By the agent's record.
	// byData says that the states are those that the data tell apart.
	byData bool
}

func (s *study) newEvidence() (*evidence, error) {
	m := s.estimate
	e := &evidence{estimate: m, tally: s.tally, shown: s.config.shown(m.Record), counts: m.Counts}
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
	e.header.Data = &model.Data{Steps: m.Counts.Steps(), Estimator: string(m.Estimator), MinTries: estimate.MinTries, ShortenedDelays: !m.ExactLoop()}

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
	if s.Effort = roundEffort; last {
		s.Effort = finalEffort
	}
	if !previous.Recursive && previous.States > 0 && previous.States <= s.States && sameRecord(previous.Record, e.shown) {
		s.Warm = previous.agent()
	}
	solution, err := e.steer(ctx, s)
	if err != nil {
		return nil, err
	}
	return e.file(model.Learned, solution), nil
}

// describeRecording returns the model under the recorded actions and, if asked,
// the proposal.
func (e *evidence) describeRecording(ctx context.Context, propose bool) (*model.File, error) {
	s := e.settings
	s.Policy, s.Effort = theory.Given, proposalEffort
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
	s.Effort, s.States = proposalEffort, min(s.States, max(usualStates(e.shown.Size()), e.config.States.Value))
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

// steer solves the closed loop. If that takes longer than an episode to forget
// its start, its long run is one that the agent never lives to see, and may well
// rest on transitions that only smoothing allows. The loop is then solved again
// with episodes of their real length.
func (e *evidence) steer(ctx context.Context, s theory.Settings) (model.Solution, error) {
	const shortest = 20 // Below this length, episodes would be mostly restarts.
	solution, err := e.solve(ctx, e.loop(e.estimate), s)
	length := max(e.tally.episodeLength(), shortest)
	if err != nil || float64(solution.MixingTime) <= length || e.shown.Alphabet.Actions == 1 || !e.config.steers() {
		return solution, err
	}
	e.truncation = 1 / length
	solution, err = e.solve(ctx, e.loop(e.estimate), s)
	solution.EpisodeLength = int(math.Round(length))
	return solution, err
}

// solve returns the solution of an estimated process.
func (e *evidence) solve(ctx context.Context, p *theory.Process, s theory.Settings) (model.Solution, error) {
	s.Effort *= thrift(p)
	search := theory.Solve
	switch {
	case e.shown.Machine != nil:
		search = e.solveMachine
	case e.byData && s.Future > 1:
		search = e.solveSparingly
	}
	result, err := search(ctx, p, s)
	if err != nil {
		return model.Solution{}, err
	}
	return e.solution(result, s), nil
}

// solveMachine keeps a machine's states as the model. The solver alone would
// join those that predict alike, though the machine needs them to find its next
// state. Only a price or a cap that costs information gets a coarser model.
func (e *evidence) solveMachine(ctx context.Context, p *theory.Process, s theory.Settings) (*theory.Result, error) {
	const negligible = 1e-3 // Bits.
	machine := e.shown.Machine
	own := make([]int, machine.States)
	for state := range own {
		own[state] = state
	}
	whole := theory.Agent{Model: hardModel(own, machine.States), Policy: s.Table}
	fits := !e.config.States.Given || machine.Recurrent <= e.config.States.Value
	if s.Lambda == 0 && fits && s.Policy == theory.Given {
		return theory.Evaluate(p, whole, s)
	}
	coarse, err := theory.Solve(ctx, p, s)
	if err != nil || !fits {
		return coarse, err
	}
	whole.Policy = coarse.Policy
	kept, err := theory.Evaluate(p, whole, s)
	if err != nil {
		return nil, err
	}
	if s.Lambda > 0 && (kept.PredictiveInformation > coarse.PredictiveInformation+negligible || kept.Objective < min(coarse.Objective, 0)) {
		return coarse, nil
	}
	kept.Status, kept.Iterations = coarse.Status, coarse.Iterations
	return kept, nil
}

// solveSparingly adds states for as long as they gain more than the Bayesian
// information criterion charges. It serves futures above 1, for which the
// estimate does not say how many states the data support.
func (e *evidence) solveSparingly(ctx context.Context, p *theory.Process, s theory.Settings) (*theory.Result, error) {
	most := s.States
	// Overlapping futures are worth fewer than their number.
	samples := max(float64(e.header.Data.Steps)/float64(s.Future), 2)
	price := float64(p.Actions) * (countFutures(p.Symbols, s.Future) - 1) * math.Log2(samples) / (2 * samples)
	s.Effort, s.Warm = min(s.Effort, proposalEffort), nil
	full, err := theory.Solve(ctx, p, s)
	if err != nil {
		return nil, err
	}
	score := func(r *theory.Result) float64 { return r.PredictiveInformation - price*float64(r.States) }
	best := full
	for s.States = 1; s.States < min(most, full.States) && full.PredictiveInformation-price*float64(s.States) > score(best); s.States += 1 + s.States/8 {
		result, err := theory.Solve(ctx, p, s)
		if err != nil {
			return nil, err
		}
		if score(result) > score(best) {
			best = result
		}
	}
	return best, nil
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
