package agenttest

import (
	"math/rand/v2"

	"github.com/perturb/perturb/space"
)

const lessonEpisodes = 6

// rows returns the length of a lesson's episodes, which keeps wide ones small.
func (s *suite) rows() int {
	return max(3, min(100, (1<<20)/(s.setup.Observations.Width()+s.setup.Actions.Width())))
}

// episodes returns random episodes with every kind of ending, in chunks of the
// given rows.
func (s *suite) episodes(seed uint64, chunkRows int) space.Stream {
	rows := s.rows()
	total := lessonEpisodes * rows
	source, lanes := []rand.PCG{*rand.NewPCG(seed, 0)}, make([]uint32, total)
	observations, actions := s.setup.Observations.NewBatch(total), s.setup.Actions.NewBatch(total)
	s.setup.Observations.Uniform(observations, lanes, source)
	s.setup.Actions.Uniform(actions, lanes, source)
	rewards := make([]float64, total)
	for row := range rewards {
		if rewards[row] = float64(source[0].Uint64() % 2); row%rows == 0 {
			rewards[row] = 0
			for _, column := range s.setup.Actions.Slice(actions, row, row+1) {
				clear(column)
			}
		}
	}
	var chunks []*space.Episodes
	for from := 0; from < total; from += chunkRows {
		to := min(from+chunkRows, total)
		chunk := &space.Episodes{Observations: s.setup.Observations.Slice(observations, from, to), Actions: s.setup.Actions.Slice(actions, from, to)}
		if s.setup.Rewards {
			chunk.Rewards = rewards[from:to]
		}
		for row := from; row < to; {
			piece := space.Piece{Round: 1, Episode: row / rows, FirstStep: row % rows, Rows: min(rows-row%rows, to-row)}
			if row += piece.Rows; row%rows == 0 {
				piece.Ending = space.Terminated + space.Ending(piece.Episode%3)
			}
			chunk.Pieces = append(chunk.Pieces, piece)
		}
		chunks = append(chunks, chunk)
	}
	return space.StreamOf(chunks...)
}

func (s *suite) whole(seed uint64) space.Stream { return s.episodes(seed, lessonEpisodes*s.rows()) }
