package agent_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Rows of 64 KiB make a few dozen of them span several messages.
var wide = agent.Setup{
	Observations: space.Space{{Name: "image", Type: space.Uint8, Shape: []int{1 << 16}}},
	Actions:      space.Space{{Name: "key", Labels: []string{"a", "b"}}},
	Rewards:      true,
}

// clerk adds a line about each episode to its snapshot.
type clerk struct{ copycat }

func (clerk) Replay() agent.Replay { return agent.NewEpisodes }

func (clerk) Learn(_ context.Context, lesson agent.Lesson) (agent.Learned, error) {
	notes := bytes.Clone(lesson.Snapshot)
	for chunk, err := range lesson.Episodes {
		if err != nil {
			return agent.Learned{}, err
		}
		row := 0
		for _, p := range chunk.Pieces {
			images := wide.Observations.Slice(chunk.Observations, row, row+p.Rows)[0]
			notes = fmt.Appendln(notes, p, crc32.ChecksumIEEE(images), chunk.Actions[0][row:row+p.Rows], chunk.Rewards[row:row+p.Rows])
			row += p.Rows
		}
	}
	return agent.Learned{Snapshot: notes, Model: fmt.Append(nil, lesson.Round)}, nil
}

// Score reads none of its episodes.
func (clerk) Score(_ context.Context, lesson agent.Lesson) (*agent.Evaluation, error) {
	return &agent.Evaluation{Steps: len(lesson.Snapshot)}, nil
}

func remoteClerk(t *testing.T) agent.Learner {
	open := func(context.Context, agent.Setup) (agent.Agent, error) { return clerk{}, nil }
	server := must(transport.Listen(transport.ListenOptions{Address: "127.0.0.1:0"}, agent.Service(open)))
	done := make(chan error)
	go func() { done <- server.Serve(t.Context()) }()
	conn := must(transport.Dial(server.Address(), transport.DialOptions{Lease: time.Minute}))
	t.Cleanup(func() {
		if err := errors.Join(conn.Close(), <-done); err != nil {
			t.Error(err)
		}
	})
	return must(agent.Remote(conn)(t.Context(), wide)).(agent.Learner)
}

func episodesOf(pieces ...space.Piece) *space.Episodes {
	e := &space.Episodes{Pieces: pieces}
	e.Observations, e.Actions = wide.Observations.NewBatch(e.Rows()), wide.Actions.NewBatch(e.Rows())
	for row := range e.Rows() {
		e.Observations[0][row<<16], e.Actions[0][row], e.Rewards = byte(row), byte(row*row>>2&1), append(e.Rewards, float64(row))
	}
	return e
}

func TestEpisodesAndSnapshotsArriveWhole(t *testing.T) {
	remote, ctx := remoteClerk(t), t.Context()
	rapid.Check(t, func(t *rapid.T) {
		var pieces []space.Piece
		for i, rows := range rapid.SliceOfN(rapid.IntRange(1, 40), 0, 4).Draw(t, "rows") {
			pieces = append(pieces, space.Piece{Round: 2, Episode: i, Rows: rows, Ending: space.Terminated + space.Ending(i%3)})
		}
		snapshot := make([]byte, rapid.SampledFrom([]int{0, 1, 1 << 20, 1<<21 + 1}).Draw(t, "snapshot"))
		lesson := agent.Lesson{Snapshot: snapshot, Round: 2, Episodes: space.StreamOf(episodesOf(pieces...))}
		want, got := must(clerk{}.Learn(ctx, lesson)), must(remote.Learn(ctx, lesson))
		if !bytes.Equal(got.Snapshot, want.Snapshot) || string(got.Model) != "2" {
			t.Fatalf("the remote agent noted\n%s\nwant\n%s", got.Snapshot[len(snapshot):], want.Snapshot[len(snapshot):])
		}
		if e := must(remote.Score(ctx, lesson)); e.Steps != len(snapshot) {
			t.Fatalf("Score saw %d bytes of snapshot, want %d", e.Steps, len(snapshot))
		}
	})
}

func TestBrokenEpisodesAreRefused(t *testing.T) {
	remote := remoteClerk(t)
	outside := episodesOf(space.Piece{Rows: 2, Ending: space.Truncated})
	outside.Actions[0][1] = 2
	for want, chunks := range map[string][]*space.Episodes{
		"episode 0 has no ending": {episodesOf(space.Piece{Rows: 2})},
		"episode 3 has no ending": {episodesOf(space.Piece{Episode: 3, Rows: 2}), episodesOf(space.Piece{Episode: 4, Rows: 1, Ending: space.Truncated})},
		"starts at step 5":        {episodesOf(space.Piece{FirstStep: 5, Rows: 1, Ending: space.Truncated})},
		"outside its 2 choices":   {outside},
	} {
		_, err := remote.Learn(t.Context(), agent.Lesson{Episodes: space.StreamOf(chunks...)})
		if !errors.Is(err, transport.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
