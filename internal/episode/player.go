// Package episode plays episodes between an actor and an environment, many lanes
// at a time. It sees only their interfaces, so either may be local or remote.
package episode

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/space"
)

// Settings says how a [Player] plays.
type Settings struct {
	Seed    uint64
	Lanes   int   // Those that the environment and the actor were opened with.
	Steps   int   // The most actions in an episode.
	Observe []int // The observation channels that the actor sees.
	// LogEvery is the longest that steps wait to be logged, give or take a step.
	// At zero, each is logged before the next action is chosen.
	LogEvery time.Duration

	// Stepped is told of the actions just taken, and of those that the episodes
	// which just ended have left unused.
	Stepped func(taken, unused int)
	// Ended is told of each episode that the environment ends, or that reaches
	// Steps. An error from it stops the play.
	Ended func(episode int, end environment.End) error
}

// Player plays on one stream of an environment, which must check its own
// outcomes, as the actors must their decisions.
type Player struct {
	Settings
	env      environment.Environment
	schema   steps.Schema
	recorder *recorder

	round, next, last int      // The episodes next to last−1 have not started.
	live, idle        []uint32 // Ascending.
	deadlines         []int    // The frames at which some lanes reach Steps, in order.
	turn              agent.Turn
	rewards           []byte
}

// NewPlayer returns a player for batches of at most the given episodes.
func NewPlayer(env environment.Environment, settings Settings, episodes int) *Player {
	schema := steps.SchemaOf(env.Spec())
	waves := (episodes + settings.Lanes - 1) / settings.Lanes
	return &Player{
		Settings: settings, env: env, schema: schema,
		recorder: newRecorder(schema, settings.Lanes, waves*(settings.Steps+1)),
		turn:     agent.Turn{Observations: make(space.Batch, len(settings.Observe))},
	}
}

// Play plays count episodes of a round, and passes their rows to log in slices.
// If it fails, it first logs every step that was completed.
func (p *Player) Play(ctx context.Context, actor agent.Actor, round, first, count int, log func(*steps.Rows) error) error {
	r := p.recorder
	p.round, p.next, p.last = round, first, first+count
	p.live, p.idle, p.deadlines = p.live[:0], space.AllLanes(p.Lanes), p.deadlines[:0]
	r.first = 0
	logged := time.Now()
	for r.frame = 0; ; r.frame++ {
		err := p.fillFrame(ctx, actor)
		over := err != nil || len(p.live) == 0 && p.next == p.last
		if !over {
			p.prepareTurn()
		}
		if over || r.full() || time.Since(logged) >= p.LogEvery {
			if rows := r.flush(round, p.live); len(rows.Pieces) > 0 {
				// A log that fails outranks a peer that does, which would be retried.
				if logErr := log(rows); logErr != nil {
					return logErr
				}
			}
			logged = time.Now()
		}
		if over {
			return err
		}
	}
}

// fillFrame steps the live lanes, and starts episodes in those that sat the step
// out. So every lane has at most one row in a frame.
func (p *Player) fillFrame(ctx context.Context, actor agent.Actor) error {
	// A reset costs a round trip, so lanes wait until they are worth one.
	var starting []uint32
	if n := min(len(p.idle), p.last-p.next); 4*len(p.idle) >= len(p.live) {
		starting, p.idle = p.idle[:n:n], p.idle[n:]
	}
	if len(p.live) > 0 {
		outcome, err := p.step(ctx, actor)
		if err != nil {
			p.recorder.frame--
			return err
		}
		if err := p.settle(outcome.Ends); err != nil {
			return err
		}
	}
	p.turn.Started, p.turn.Seeds = p.turn.Started[:0], p.turn.Seeds[:0]
	if len(starting) == 0 {
		return nil
	}
	return p.start(ctx, starting)
}

func (p *Player) step(ctx context.Context, actor agent.Actor) (environment.Outcome, error) {
	decision, err := actor.Decide(ctx, p.turn)
	if err != nil {
		return environment.Outcome{}, err
	}
	outcome, err := p.env.Step(ctx, p.live, decision.Actions)
	if err != nil {
		return outcome, err
	}
	for k, values := range decision.Actions {
		p.recorder.put(k, p.live, values)
	}
	p.recorder.putStates(p.live, decision.States)
	p.recorder.put(p.schema.RewardColumn(), p.live, space.Column(outcome.Rewards))
	p.observe(p.live, outcome)
	p.Stepped(len(p.live), 0)
	return outcome, nil
}

func (p *Player) observe(lanes []uint32, outcome environment.Outcome) {
	for k, values := range outcome.Observations {
		p.recorder.put(len(p.schema.Actions)+k, lanes, values)
	}
	p.recorder.put(p.schema.TimeColumn(), lanes, space.Column(outcome.Times))
}

func (p *Player) start(ctx context.Context, lanes []uint32) error {
	r := p.recorder
	seeds := make([]uint64, len(lanes))
	for i := range lanes {
		seeds[i] = Seed(p.Seed, p.round, p.next+i, EnvironmentRole)
	}
	outcome, err := p.env.Reset(ctx, lanes, seeds)
	if err != nil {
		return err
	}
	for k := range p.schema.Actions {
		r.blank(k, lanes)
	}
	r.blank(p.schema.RewardColumn(), lanes)
	r.blank(p.schema.StateColumn(), lanes)
	p.observe(lanes, outcome)
	ends := outcome.Ends
	for _, lane := range lanes {
		r.episodes[lane] = running{p.next, r.frame}
		if len(ends) > 0 && ends[0].Lane == lane {
			ends = ends[1:]
		} else {
			p.turn.Started = append(p.turn.Started, lane)
			p.turn.Seeds = append(p.turn.Seeds, Seed(p.Seed, p.round, p.next, AgentRole))
		}
		p.next++
	}
	p.live = append(p.live, lanes...)
	slices.Sort(p.live)
	p.deadlines = append(p.deadlines, r.frame+p.Steps)
	return p.settle(outcome.Ends)
}

// settle closes the episodes that end with this frame.
func (p *Player) settle(ends []environment.End) error {
	r := p.recorder
	due := len(p.deadlines) > 0 && p.deadlines[0] == r.frame
	if due {
		p.deadlines = p.deadlines[1:]
	} else if len(ends) == 0 {
		return nil
	}
	var failure error
	stillLive, unused := p.live[:0], 0
	for _, lane := range p.live {
		left := r.episodes[lane].startFrame + p.Steps - r.frame
		end := environment.End{Lane: lane, Ending: space.Truncated}
		if len(ends) > 0 && ends[0].Lane == lane {
			end, ends = ends[0], ends[1:]
		} else if left > 0 {
			stillLive = append(stillLive, lane)
			continue
		}
		r.end(lane, end.Ending)
		p.idle, unused = append(p.idle, lane), unused+left
		failure = cmp.Or(failure, p.Ended(r.episodes[lane].episode, end))
	}
	p.live = stillLive
	slices.Sort(p.idle)
	p.Stepped(0, unused)
	return failure
}

func (p *Player) prepareTurn() {
	p.turn.Lanes = p.live
	for i, k := range p.Observe {
		p.turn.Observations[i] = p.recorder.get(p.turn.Observations[i], len(p.schema.Actions)+k, p.live)
	}
	if p.schema.Rewards {
		p.rewards = p.recorder.get(p.rewards, p.schema.RewardColumn(), p.live)
		p.turn.Rewards = space.View[float64](p.rewards)
	}
}
