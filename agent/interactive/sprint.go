package interactive

import (
	"context"
	"slices"

	"github.com/perturb/perturb/agent"
)

// maxJointFaces bounds the dice of a sprinter, which must stay in the cache.
const maxJointFaces = 1 << 13

// A sprinter is the actor of a small model whose readings are never missing. It
// follows the record and draws both action and state in one pass, with one throw.
type sprinter struct {
	*actor
	table   *tableFollower
	joint   dice // An outcome has the action in its low byte and the state plus 1 in its high one.
	runners []runner
}

// A runner is one episode. Its place is where table.next lists the records that
// may follow its last record and action.
type runner struct {
	random      splitMix
	place, wait int32
}

// sprint returns a sprinter that plays as the actor would, or the actor if it
// does not suit one. The tables are those of the actor's dice.
func (a *actor) sprint(policy, model []float64) agent.Actor {
	table, tabled := a.follower.(*tableFollower)
	if !tabled || a.player.Recursive || a.player.States >= 0xff || len(policy)*(1+a.player.States) > maxJointFaces ||
		slices.ContainsFunc(a.reader, func(part readerPart) bool { return part.digits == nil || part.gaps }) {
		return a
	}
	actions, states := int(table.actions), 1+a.player.States // The first is no state.
	weights := make([]float64, 0, len(policy)*states)
	for pair, weight := range policy {
		p := row(model, pair/actions, states-1)
		if weights = append(weights, weight); slices.Max(p) > 0 {
			weights[len(weights)-1] = 0
		}
		for _, p := range p {
			weights = append(weights, weight*p)
		}
	}
	s := &sprinter{a, table, newDice(weights, actions*states, 0), make([]runner, len(a.lanes))}
	for i := range s.joint.faces {
		for side, outcome := range s.joint.faces[i].outcomes {
			s.joint.faces[i].outcomes[side] = outcome/symbol(states) | outcome%symbol(states)<<8
		}
	}
	return s
}

// Decide implements [agent.Actor].
func (s *sprinter) Decide(_ context.Context, turn agent.Turn) (agent.Decision, error) {
	for i, started := range turn.Started {
		s.runners[started] = runner{splitMix(turn.Seeds[i]), s.table.start * s.table.actions * s.table.symbols, s.table.warmUp}
	}
	n := len(turn.Lanes)
	drawn, actions := s.drawn[:n], s.actions[:n]
	s.reader.read(turn.Observations, drawn)
	s.run(turn.Lanes, drawn)
	for i, outcome := range drawn {
		actions[i], drawn[i] = outcome&0xff, outcome>>8+agent.NoState // Adding NoState takes 1 off.
	}
	s.batch = s.writer.write(actions, s.batch)
	return agent.Decision{Actions: s.batch, States: drawn}, nil
}

// run replaces each lane's observation by the outcome of its throw.
func (s *sprinter) run(lanes []uint32, symbols []symbol) {
	runners, table, joint := s.runners, s.table, s.joint
	symbols = symbols[:len(lanes)]
	for i, lane := range lanes {
		r := &runners[lane]
		v := table.next[r.place+int32(symbols[i])]
		shown := int(v) + 1
		if r.wait > 0 {
			r.wait, shown = r.wait-1, 0
		}
		outcome := joint.draw(shown, uint32(r.random.next()))
		symbols[i], r.place = outcome, (v*table.actions+int32(outcome&0xff))*table.symbols
	}
}
