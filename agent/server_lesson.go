package agent

import (
	"context"
	"errors"
	"io"
	"slices"

	perturbv1 "github.com/perturb/perturb/gen/perturb/v1"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

type lessonRequest interface {
	snapshotRequest
	GetOpen() *perturbv1.OpenLesson
	GetEpisodes() *perturbv1.Episodes
	GetDone() *perturbv1.Done
}

// takeLesson receives the requests of Learn or Score, and hands them to study.
func takeLesson[Out transport.Message, In lessonRequest](ctx context.Context, s *server, link *transport.Link[Out, In], study func(Learner, Lesson) error) error {
	first, err := link.Receive(ctx)
	if err != nil {
		return err
	}
	open := first.GetOpen()
	agent, setup, err := s.agentFor(ctx, open.GetSetup())
	if err != nil {
		return err
	}
	learner, ok := agent.(Learner)
	if !ok {
		return transport.Errorf(transport.ErrProtocol, "this agent does not learn")
	}
	lesson := Lesson{Round: int(open.Round), Rounds: int(open.Rounds), Seed: open.Seed, Recorded: open.Recorded}
	if lesson.Snapshot, err = receiveSnapshot(ctx, link, open.SnapshotSize); err != nil {
		return err
	}

	join := joiner{setup: setup}
	var end error // io.EOF once all has come.
	receive := func(yield func(*space.Episodes) bool) error {
		message, err := link.Receive(ctx)
		switch {
		case errors.Is(err, transport.ErrHungUp):
			return transport.Errorf(transport.ErrProtocol, "the episodes end without a done")
		case err != nil:
			return err
		case message.GetEpisodes() != nil:
			err = join.add(message.GetEpisodes(), yield)
		case message.GetDone() == nil:
			return transport.Errorf(transport.ErrProtocol, "message %d is neither episodes nor a done", message.GetNumber())
		case len(join.open.Pieces) > 0:
			err = unended(join.open.Pieces[0])
		default:
			return io.EOF
		}
		if err != nil {
			return transport.Errorf(transport.ErrInvalid, "the episodes are refused: %w", err)
		}
		return nil
	}
	lesson.Episodes = func(yield func(*space.Episodes, error) bool) {
		wanted := true
		for wanted && end == nil {
			end = receive(func(chunk *space.Episodes) bool {
				wanted = yield(chunk, nil)
				return wanted
			})
		}
		if wanted && !errors.Is(end, io.EOF) {
			yield(nil, end)
		}
	}
	if err := study(learner, lesson); err != nil {
		return err
	}
	// The client listens only once it has sent everything, wanted or not.
	for end == nil {
		end = receive(func(*space.Episodes) bool { return true })
	}
	if errors.Is(end, io.EOF) {
		return nil
	}
	return end
}

func (s *server) Learn(stream perturbv1.AgentService_LearnServer) error {
	return transport.Accept(stream, func(ctx context.Context, link *transport.Link[*perturbv1.LearnResponse, *perturbv1.LearnRequest]) error {
		var learned Learned
		err := takeLesson(ctx, s, link, func(learner Learner, lesson Lesson) (err error) {
			learned, err = learner.Learn(ctx, lesson)
			return err
		})
		if err != nil {
			return err
		}
		var replies []*perturbv1.LearnResponse
		for chunk := range slices.Chunk(learned.Snapshot, chunkBytes) {
			replies = append(replies, &perturbv1.LearnResponse{Body: &perturbv1.LearnResponse_Snapshot{Snapshot: chunk}})
		}
		for chunk := range slices.Chunk(learned.Model, chunkBytes) {
			replies = append(replies, &perturbv1.LearnResponse{Body: &perturbv1.LearnResponse_Model{Model: chunk}})
		}
		for _, reply := range append(replies, &perturbv1.LearnResponse{Body: &perturbv1.LearnResponse_Done{Done: &perturbv1.Done{}}}) {
			if err := link.Send(ctx, reply); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *server) Score(stream perturbv1.AgentService_ScoreServer) error {
	return transport.Accept(stream, func(ctx context.Context, link *transport.Link[*perturbv1.ScoreResponse, *perturbv1.ScoreRequest]) error {
		reply := &perturbv1.ScoreResponse{}
		err := takeLesson(ctx, s, link, func(learner Learner, lesson Lesson) error {
			e, err := learner.Score(ctx, lesson)
			if e != nil {
				reply.Evaluation = &perturbv1.Evaluation{
					PredictiveInformation: e.PredictiveInformation, IntervalLow: e.Interval[0], IntervalHigh: e.Interval[1],
					LogLoss: e.LogLoss, Steps: uint64(e.Steps), Baselines: e.Baselines,
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		return link.Send(ctx, reply)
	})
}
