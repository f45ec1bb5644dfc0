package conformance

import (
	"context"
	"fmt"
	"slices"
)

// Lanes is how many lanes the rules use, if the peer can hold them.
const Lanes = 16

// Subject is a peer that plays episodes.
type Subject struct {
	// Open runs a function on a new stream.
	Open  func(ctx context.Context, lanes int, use func(Session) error) error
	Lanes func() int // How many a stream can have, up to [Lanes].
	// Gives and Takes name what it sends and is sent, such as "observation".
	Gives, Takes string
}

const repeatTurns = 30

// play plays each list of scripts in turn on one stream, and returns the replies
// to the last.
func (s *Subject) play(ctx context.Context, lanes int, lists ...[]Script) (episodes [][]Reply, err error) {
	err = s.Open(ctx, lanes, func(session Session) (err error) {
		for _, scripts := range lists {
			if episodes, err = Play(session, lanes, scripts); err != nil {
				break
			}
		}
		return err
	})
	return episodes, err
}

// compare reports the first episode whose replies differ.
func (s *Subject) compare(scripts []Script, want, got [][]Reply, how string) error {
	for i, script := range scripts {
		for step := range min(len(want[i]), len(got[i])) {
			if want[i][step] != got[i][step] {
				return fmt.Errorf("the episode with seed %d gave another %s at step %d %s, though its %ss were the same", script.Seed, s.Gives, step, how, s.Takes)
			}
		}
	}
	return nil
}

// RepeatRules returns the rules of a peer whose episodes depend on nothing but
// their seeds and inputs.
func (s *Subject) RepeatRules() []Rule {
	var first [][]Reply // One episode in each lane of a new stream, once it is known to repeat.
	scripts := func() []Script { return Scripts(s.Lanes(), repeatTurns) }
	sameSeed := func(ctx context.Context) error {
		want, err := s.play(ctx, s.Lanes(), scripts())
		if err != nil {
			return err
		}
		got, err := s.play(ctx, s.Lanes(), scripts())
		if err == nil {
			err = s.compare(scripts(), want, got, "on a second stream")
		}
		if err == nil {
			first = want
		}
		return err
	}
	laterEpisodes := func(ctx context.Context) error {
		earlier := Scripts(3*s.Lanes(), repeatTurns)[s.Lanes():]
		got, err := s.play(ctx, s.Lanes(), earlier, scripts())
		if err != nil {
			return err
		}
		return s.compare(scripts(), first, got, "after other episodes on its stream")
	}
	anyLane := func(ctx context.Context) error {
		reversed := scripts()
		slices.Reverse(reversed)
		got, err := s.play(ctx, s.Lanes(), reversed)
		if err != nil {
			return err
		}
		slices.Reverse(got)
		if err := s.compare(scripts(), first, got, "in another lane"); err != nil {
			return err
		}
		last := s.Lanes() - 1
		if got, err = s.play(ctx, 1, scripts()[last:]); err != nil {
			return err
		}
		return s.compare(scripts()[last:], first[last:], got, "alone on a stream")
	}
	return append(
		[]Rule{{"same seed", fmt.Sprintf("The same seed and %ss give the same episode.", s.Takes), sameSeed}},
		Provided(func() string {
			if first == nil {
				return "no episode has repeated"
			}
			return ""
		},
			Rule{"later episodes", "An episode does not depend on those before it: every start takes its seed anew.", laterEpisodes},
			Rule{"any lane", "An episode does not depend on its lane, nor on the other lanes.", anyLane},
		)...)
}

// SeedRule returns the rule that each lane follows a seed of its own. ifIgnored
// is the verdict on a peer that no seed changes.
func (s *Subject) SeedRule(ifIgnored error) Rule {
	return Rule{"own seed", "Each lane draws from its own seed.", func(ctx context.Context) error {
		// In fewer lanes, a peer with little randomness might agree by chance.
		if s.Lanes() < Lanes {
			return Skip("it holds fewer than %d lanes", Lanes)
		}
		var plays [2][][]Reply
		for i := range plays {
			scripts := Scripts(2*Lanes, repeatTurns)[i*Lanes:][:Lanes]
			for k := range scripts {
				scripts[k].Input, scripts[k].Turns = 1, repeatTurns
			}
			var err error
			if plays[i], err = s.play(ctx, Lanes, scripts); err != nil {
				return err
			}
			if slices.ContainsFunc(plays[i], func(episode []Reply) bool { return !slices.Equal(episode, plays[i][0]) }) {
				return nil
			}
		}
		if steps := min(len(plays[0][0]), len(plays[1][0])); slices.Equal(plays[0][0][:steps], plays[1][0][:steps]) {
			return ifIgnored
		}
		return fmt.Errorf("%d lanes with different seeds all gave the same episode, and with other seeds all gave another: the lanes are seeded alike", Lanes)
	}}
}
