package interactive_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/agent/interactive"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/machine"
	"github.com/perturb/perturb/environment/spin"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/theory"
)

// A world is an environment and its settings.
type world struct {
	open   environment.Opener
	config string
	known  func() equations // Nil if the world cannot be solved.
}

type equations interface {
	World() (*theory.World, error)
	Spec() environment.Spec
	Memory() int
}

func spinWorld(config string) world {
	return world{spin.Open, config, func() equations { return new(spin.Config) }}
}

func machineWorld(rows string) world {
	return world{machine.Open, "transitions: [" + rows + "]", func() equations { return new(machine.Config) }}
}

var (
	demo = spinWorld("{couplings: [0.7, -0.5, 0.3, 0.2], fields: [-0.4, 0, 0.8]}")
	coin = machineWorld(`
		{from: A, observation: 0, to: A, probability: 0.5}, {from: A, observation: 1, to: A, probability: 0.5}`)
	even = machineWorld(`
		{from: A, observation: 0, to: A, probability: 0.5}, {from: A, observation: 1, to: B, probability: 0.5},
		{from: B, observation: 1, to: A, probability: 1}`)
	randomXOR = machineWorld(`
		{from: S, observation: 0, to: Z, probability: 0.5}, {from: S, observation: 1, to: O, probability: 0.5},
		{from: Z, observation: 0, to: F, probability: 0.5}, {from: Z, observation: 1, to: T, probability: 0.5},
		{from: O, observation: 0, to: T, probability: 0.5}, {from: O, observation: 1, to: F, probability: 0.5},
		{from: F, observation: 0, to: S, probability: 1}, {from: T, observation: 1, to: S, probability: 1}`)
	period4 = machineWorld(`
		{from: A, observation: 0, to: B, probability: 1}, {from: B, observation: 0, to: C, probability: 1},
		{from: C, observation: 1, to: D, probability: 1}, {from: D, observation: 1, to: A, probability: 1}`)
	controlledEven = machineWorld(`
		{from: A, action: low, observation: 0, to: A, probability: 0.8}, {from: A, action: low, observation: 1, to: B, probability: 0.2},
		{from: A, action: high, observation: 0, to: A, probability: 0.3}, {from: A, action: high, observation: 1, to: B, probability: 0.7},
		{from: B, observation: 1, to: A, probability: 1}`)
)

const demoMemory = "{states: 8, past_observations: 4, past_actions: 0}"

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// seeds returns how many seeds a statistical test uses.
func seeds(t *testing.T, quick int) int {
	switch {
	case os.Getenv("PERTURB_TEST_FULL") != "":
		return 100
	case testing.Short():
		t.Skip("takes many runs")
	}
	return quick
}

func (w world) start(t testing.TB, lanes int) environment.Environment {
	return must(w.open(t.Context(), environment.Request{Config: json.RawMessage(w.config), Lanes: lanes}))(t)
}

func (w world) equations(t testing.TB) equations {
	e := w.known()
	if err := settings.Decode([]byte(w.config), e); err != nil {
		t.Fatal(err)
	}
	return e
}

func parseConfig(t testing.TB, text string) interactive.Config {
	config := interactive.DefaultConfig()
	if err := settings.Decode([]byte(text), &config); err != nil {
		t.Fatal(err)
	}
	return config
}

func (w world) solve(t testing.TB, config string) *model.File {
	t.Helper()
	e := w.equations(t)
	spec := e.Spec()
	file := must(interactive.Solve(t.Context(), parseConfig(t, config), must(e.World())(t), spec.Observations, spec.Actions, e.Memory(), 1))(t)
	return must(model.Parse(must(file.Marshal())(t)))(t)
}

// exact returns the figures of a file's agent, whose record is a pair of
// windows, by the world's equations.
func (w world) exact(t testing.TB, file *model.File) theory.Terms {
	shape := theory.Shape{Observations: len(file.Record.ObservationLags), Actions: len(file.Record.ActionLags)}
	process, records, err := must(w.equations(t).World())(t).Unroll(shape)
	if err != nil {
		t.Fatal(err)
	}
	var frozen theory.Agent
	histories := file.Playable().Histories
	for _, record := range records {
		h := histories[slices.IndexFunc(histories, func(h model.History) bool {
			return slices.Equal(h.Observations, record.Observations) && slices.Equal(h.Actions, record.Actions)
		})]
		frozen.Model, frozen.Policy = append(frozen.Model, h.Model), append(frozen.Policy, h.Policy)
	}
	return must(theory.Evaluate(process, frozen, theory.Settings{Lambda: file.Settings.Lambda, Mu: file.Settings.Mu, Future: file.Future}))(t).Terms
}

func open(t testing.TB, config string, observations, actions space.Space) agent.Learner {
	t.Helper()
	return must(interactive.Open(t.Context(), agent.Setup{Config: []byte(config), Observations: observations, Actions: actions}))(t).(agent.Learner)
}

// An experiment does in one process what the orchestrator does.
type experiment struct {
	world                   world
	agent                   string
	rounds, episodes, steps int
	seed                    uint64
	lanes, chunk            int // Episodes played at once, and in a chunk; 0 means all.
	from                    []byte
}

type outcome struct {
	learned    agent.Learned
	file       *model.File
	evaluation *agent.Evaluation
	last       []*logged // The evaluation round.
}

// logged is one episode, and the states that the agent reported.
type logged struct {
	space.Episodes
	states []uint16
}

func (x experiment) run(t testing.TB) outcome {
	t.Helper()
	spec := x.world.start(t, 1).Spec()
	learner := open(t, x.agent, spec.Observations, spec.Actions)
	out := outcome{learned: agent.Learned{Snapshot: x.from}}
	var log []*logged
	for round := 1; ; round++ {
		out.last = x.play(t, learner, out.learned.Snapshot, round)
		lesson := agent.Lesson{Snapshot: out.learned.Snapshot, Round: round, Rounds: x.rounds, Seed: x.seed<<16 + uint64(round)}
		if round > x.rounds {
			lesson.Episodes = chunks(out.last, x.chunk)
			out.evaluation = must(learner.Score(t.Context(), lesson))(t)
			break
		}
		if learner.Replay() == agent.NewEpisodes {
			log = nil
		}
		log = append(log, out.last...)
		lesson.Episodes = chunks(log, x.chunk)
		out.learned = must(learner.Learn(t.Context(), lesson))(t)
	}
	if x.rounds > 0 {
		out.file = must(model.Parse(out.learned.Model))(t)
	}
	return out
}

func (x experiment) play(t testing.TB, a agent.Agent, snapshot []byte, round int) []*logged {
	t.Helper()
	width := x.episodes
	if x.lanes > 0 {
		width = x.lanes
	}
	env := x.world.start(t, width)
	spec := env.Spec()
	actor := must(a.Act(t.Context(), agent.Play{Snapshot: snapshot, Lanes: width, Explore: round <= x.rounds}))(t)
	var all []*logged
	for first := 0; first < x.episodes; first += width {
		lanes := space.AllLanes(min(width, x.episodes-first))
		var worldSeeds, agentSeeds []uint64
		for lane := range lanes {
			source := rand.NewPCG(x.seed, uint64(round<<32+first+lane))
			worldSeeds, agentSeeds = append(worldSeeds, source.Uint64()), append(agentSeeds, source.Uint64())
			all = append(all, &logged{Episodes: space.Episodes{
				Pieces:       []space.Piece{{Round: round, Episode: first + lane, Ending: space.Truncated}},
				Observations: spec.Observations.NewBatch(0), Actions: spec.Actions.NewBatch(0),
			}})
		}
		seen := must(env.Reset(t.Context(), lanes, worldSeeds))(t)
		decision := agent.Decision{Actions: spec.Actions.NewBatch(len(lanes))}
		turn := agent.Turn{Started: lanes, Seeds: agentSeeds}
		for step := 0; ; step++ {
			turn.Lanes, turn.Observations = nil, spec.Observations.NewBatch(0)
			for i, lane := range lanes {
				e := all[first+int(lane)]
				e.Pieces[0].Rows++
				appendRow(e.Observations, seen.Observations, i, len(lanes))
				appendRow(e.Actions, decision.Actions, i, len(lanes))
				if len(decision.States) > 0 {
					e.states = append(e.states, decision.States[i])
				}
				if slices.ContainsFunc(seen.Ends, func(end environment.End) bool { return end.Lane == lane }) {
					e.Pieces[0].Ending = space.Terminated
				} else if step < x.steps {
					turn.Lanes = append(turn.Lanes, lane)
					appendRow(turn.Observations, seen.Observations, i, len(lanes))
				}
			}
			if lanes = turn.Lanes; len(lanes) == 0 {
				break
			}
			var err error
			if decision, err = actor.Decide(t.Context(), turn); err == nil {
				err = spec.Actions.CheckActions(decision.Actions, len(lanes))
			}
			if err == nil {
				seen, err = env.Step(t.Context(), lanes, decision.Actions)
			}
			if err != nil {
				t.Fatal(err)
			}
			turn.Started, turn.Seeds = nil, nil
		}
	}
	return all
}

func appendRow(to, from space.Batch, row, rows int) {
	for c := range to {
		width := len(from[c]) / rows
		to[c] = append(to[c], from[c][row*width:][:width]...)
	}
}

// chunks streams episodes, and wipes each chunk once it has been read.
func chunks(episodes []*logged, size int) space.Stream {
	if size == 0 {
		size = max(len(episodes), 1)
	}
	return func(yield func(*space.Episodes, error) bool) {
		for group := range slices.Chunk(episodes, size) {
			chunk := &space.Episodes{Observations: make(space.Batch, len(group[0].Observations)), Actions: make(space.Batch, len(group[0].Actions))}
			for _, e := range group {
				chunk.Pieces = append(chunk.Pieces, e.Pieces...)
				appendRow(chunk.Observations, e.Observations, 0, 1)
				appendRow(chunk.Actions, e.Actions, 0, 1)
			}
			if !yield(chunk, nil) {
				return
			}
			for _, column := range slices.Concat(chunk.Observations, chunk.Actions) {
				clear(column)
			}
		}
	}
}
