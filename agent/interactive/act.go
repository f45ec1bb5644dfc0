package interactive

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/estimate"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/theory"
)

// A lane is what an actor remembers of one episode, beside its record.
type lane struct {
	random        splitMix
	action, state symbol
}

// An actor plays a snapshot. Row 0 of its dice is for a lane without a record,
// and row r+1 is the player's row r.
type actor struct {
	player         *player // Nil before anything is learned.
	reader         reader
	follower       follower
	policy, states dice
	writer         *writer
	lanes          []lane

	observations, actions, drawn []symbol
	records                      []int32
	lost                         []uint32
	batch                        space.Batch
}

// Act implements [agent.Agent].
func (l *learner) Act(_ context.Context, play agent.Play) (agent.Actor, error) {
	s, err := l.load(play.Snapshot, false)
	if err != nil {
		return nil, err
	}
	a := &actor{
		lanes: make([]lane, play.Lanes), records: make([]int32, play.Lanes),
		observations: make([]symbol, play.Lanes), actions: make([]symbol, play.Lanes), drawn: make([]symbol, play.Lanes),
	}
	actions := l.liveActions.alphabet()
	var states []float64
	if s != nil {
		actions, a.player = s.Actions, &s.Player
		if a.reader, err = newReader(&s.Observations, l.observations); err != nil {
			return nil, err
		}
		a.follower = newFollower(s.Player.Record, play.Lanes)
		states = append(make([]float64, s.Player.States), s.Player.Model...)
		a.states = newDice(states, s.Player.States, agent.NoState)
	}
	if a.writer, err = newWriter(&actions, l.actions); err != nil {
		return nil, err
	}
	policy, err := l.policyRows(a.player, &actions, play.Explore)
	if err != nil {
		return nil, err
	}
	a.policy = newDice(policy, actions.Size(), 0)
	return a.sprint(policy, states), nil
}

// policyRows returns what the agent does without a record, and then in each row
// of the player. A random or constant policy holds whatever the player says.
func (l *learner) policyRows(p *player, actions *model.Alphabet, explore bool) ([]float64, error) {
	width := actions.Size()
	idle := slices.Repeat([]float64{1 / float64(width)}, width)
	switch {
	case l.config.policy() == theory.Constant:
		held, err := heldSymbol(l.config.ConstantAction, actions)
		if err != nil {
			return nil, err
		}
		clear(idle)
		idle[held] = 1
	case l.config.steers() && p != nil && len(p.Idle) > 0:
		idle = p.Idle
	}
	if p == nil {
		return idle, nil
	}
	rows := slices.Repeat(idle, 1+p.rows())
	if !l.config.steers() {
		return rows, nil
	}
	policy := p.Policy
	if explore {
		policy = p.probing()
	}
	for r := range p.rows() {
		if known := row(policy, r, width); floats.Sum(known) > 0 {
			copy(row(rows, 1+r, width), known)
		}
	}
	return rows, nil
}

// Decide implements [agent.Actor].
func (a *actor) Decide(_ context.Context, turn agent.Turn) (agent.Decision, error) {
	for i, started := range turn.Started {
		a.lanes[started] = lane{random: splitMix(turn.Seeds[i]), state: agent.NoState}
		if a.follower != nil {
			a.follower.restart(started)
		}
	}
	n := len(turn.Lanes)
	actions, states := a.actions[:n], a.drawn[:n]
	if a.player == nil {
		for i, lane := range turn.Lanes {
			actions[i] = a.policy.draw(0, uint32(a.lanes[lane].random.next()))
		}
		states = nil
	} else {
		a.draw(turn.Lanes, a.findRows(turn), actions, states)
	}
	a.batch = a.writer.write(actions, a.batch)
	return agent.Decision{Actions: a.batch, States: states}, nil
}

// findRows returns the player's row for each lane, or -1.
func (a *actor) findRows(turn agent.Turn) []int32 {
	observations, rows := a.observations[:len(turn.Lanes)], a.records[:len(turn.Lanes)]
	a.lost = a.lost[:0]
	if a.reader.read(turn.Observations, observations) {
		for i, x := range observations {
			if x == missing {
				a.lost, observations[i] = append(a.lost, uint32(i)), 0
			}
		}
	}
	a.follower.follow(turn.Lanes, observations, a.lanes, rows)
	for _, i := range a.lost {
		rows[i] = estimate.NoRecord
		a.follower.restart(turn.Lanes[i])
	}
	if p := a.player; p.Recursive {
		for i, lane := range turn.Lanes {
			previous := int32(a.lanes[lane].state)
			if previous == agent.NoState {
				previous = int32(p.Start)
			}
			if rows[i] != estimate.NoRecord {
				rows[i] = rows[i]*int32(p.States) + previous
			}
		}
	}
	return rows
}

// draw takes each lane's action and state from the two halves of one random word.
func (a *actor) draw(lanes []uint32, rows []int32, actions, states []symbol) {
	all, policy, model := a.lanes, a.policy, a.states
	rows, actions, states = rows[:len(lanes)], actions[:len(lanes)], states[:len(lanes)]
	for i, lane := range lanes {
		l, r := &all[lane], int(rows[i]+1)
		random := l.random.next()
		action, state := policy.draw(r, uint32(random)), model.draw(r, uint32(random>>32))
		l.action, l.state, actions[i], states[i] = action, state, action, state
	}
}

// Close implements [agent.Actor].
func (*actor) Close() error { return nil }
