package agent

import (
	"fmt"

	perturbv1 "github.com/perturb/perturb/gen/perturb/v1"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

// chunkBytes is the size in which snapshots and episodes travel. It is below the
// 4 MiB that gRPC libraries accept by default.
const chunkBytes = 1 << 20

func (s *Setup) rowBytes() int {
	width := s.Observations.Width() + s.Actions.Width()
	if s.Rewards {
		width += 8
	}
	return width
}

// encodeEpisodes sends episodes in messages of about chunkBytes.
func (s *Setup) encodeEpisodes(episodes *space.Episodes, send func(*perturbv1.Episodes) error) error {
	const pieceBytes = 16
	var pieces []*perturbv1.Piece
	from, to := 0, 0
	flush := func() error {
		message := &perturbv1.Episodes{
			Pieces:       pieces,
			Actions:      s.Actions.Slice(episodes.Actions, from, to),
			Observations: s.Observations.Slice(episodes.Observations, from, to),
		}
		if s.Rewards {
			message.Rewards = episodes.Rewards[from:to]
		}
		pieces, from = nil, to
		return send(message)
	}
	rowBytes := s.rowBytes()
	for _, p := range episodes.Pieces {
		for done := 0; done < p.Rows; {
			room := (chunkBytes-len(pieces)*pieceBytes)/rowBytes - (to - from)
			rows := min(p.Rows-done, max(room, 1))
			piece := &perturbv1.Piece{Round: uint32(p.Round), Episode: uint32(p.Episode), FirstStep: uint32(p.FirstStep + done), Rows: uint32(rows)}
			pieces, to, done = append(pieces, piece), to+rows, done+rows
			if done == p.Rows {
				piece.Ending = perturbv1.Ending(p.Ending)
			}
			if rows >= room {
				if err := flush(); err != nil {
					return err
				}
			}
		}
	}
	if len(pieces) == 0 {
		return nil
	}
	return flush()
}

// joiner turns messages back into whole episodes.
type joiner struct {
	setup *Setup
	open  space.Episodes // The rows so far of an episode that has not ended.
}

// add takes a message, and yields the whole episodes that it completes.
func (j *joiner) add(message *perturbv1.Episodes, yield func(*space.Episodes) bool) error {
	chunk := &space.Episodes{Actions: message.Actions, Observations: message.Observations, Rewards: message.Rewards}
	for _, p := range message.Pieces {
		chunk.Pieces = append(chunk.Pieces, space.Piece{
			Round: int(p.Round), Episode: int(p.Episode), FirstStep: int(p.FirstStep), Rows: int(p.Rows), Ending: transport.DecodeEnding(p.Ending),
		})
	}
	if err := chunk.Check(j.setup.Observations, j.setup.Actions, j.setup.Rewards); err != nil {
		return err
	}
	if len(j.open.Pieces) > 0 && len(chunk.Pieces) > 0 {
		head, rest := j.cut(chunk, 1)
		if err := j.extend(head); err != nil {
			return err
		}
		if j.open.Pieces[0].Ending == space.Ongoing && len(rest.Pieces) > 0 {
			return unended(j.open.Pieces[0])
		}
		if j.open.Pieces[0].Ending != space.Ongoing {
			whole := j.open
			j.open = space.Episodes{}
			if !yield(&whole) {
				return nil
			}
		}
		chunk = rest
	}
	for i, p := range chunk.Pieces {
		if p.FirstStep != 0 {
			return fmt.Errorf("episode %d starts at step %d, want 0", p.Episode, p.FirstStep)
		}
		if p.Ending == space.Ongoing && i < len(chunk.Pieces)-1 {
			return unended(p)
		}
	}
	if n := len(chunk.Pieces); n > 0 && chunk.Pieces[n-1].Ending == space.Ongoing {
		var tail *space.Episodes
		chunk, tail = j.cut(chunk, n-1)
		j.open = *tail
	}
	if len(chunk.Pieces) > 0 {
		yield(chunk)
	}
	return nil
}

func unended(p space.Piece) error { return fmt.Errorf("episode %d has no ending", p.Episode) }

// cut splits a chunk before one of its pieces.
func (j *joiner) cut(chunk *space.Episodes, at int) (before, after *space.Episodes) {
	part := func(pieces []space.Piece, from int) *space.Episodes {
		e := &space.Episodes{Pieces: pieces}
		to := from + e.Rows()
		e.Actions = j.setup.Actions.Slice(chunk.Actions, from, to)
		e.Observations = j.setup.Observations.Slice(chunk.Observations, from, to)
		if j.setup.Rewards {
			e.Rewards = chunk.Rewards[from:to:to]
		}
		return e
	}
	before = part(chunk.Pieces[:at], 0)
	return before, part(chunk.Pieces[at:], before.Rows())
}

func (j *joiner) extend(more *space.Episodes) error {
	open, next := &j.open.Pieces[0], more.Pieces[0]
	if next.Round != open.Round || next.Episode != open.Episode || next.FirstStep != open.Rows {
		return unended(*open)
	}
	if (open.Rows+next.Rows)*j.setup.rowBytes() > MaxEpisodeBytes {
		return fmt.Errorf("episode %d is larger than the limit of %d MiB", open.Episode, MaxEpisodeBytes>>20)
	}
	open.Rows, open.Ending = open.Rows+next.Rows, next.Ending
	for i := range more.Actions {
		j.open.Actions[i] = append(j.open.Actions[i], more.Actions[i]...)
	}
	for i := range more.Observations {
		j.open.Observations[i] = append(j.open.Observations[i], more.Observations[i]...)
	}
	j.open.Rewards = append(j.open.Rewards, more.Rewards...)
	return nil
}
