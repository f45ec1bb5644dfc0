package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"regexp"

	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/rundir"
)

// attachment is the file by which a directory finds its run in the broker. It is
// written before the run is created there, and removed after the run is.
type attachment struct {
	Run runID `json:"run"`
}

// Attached reports whether a broker may hold some of a directory's trials.
func Attached(dir *rundir.Dir) bool {
	_, err := os.Stat(dir.Join(rundir.AttachmentPath))
	return err == nil
}

// Abandon forgets what the broker holds of a directory's trials.
func Abandon(dir *rundir.Dir) error {
	if err := os.Remove(dir.Join(rundir.AttachmentPath)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func readAttachment(dir *rundir.Dir) (runID, error) {
	var a attachment
	text, err := os.ReadFile(dir.Join(rundir.AttachmentPath))
	if err == nil {
		err = json.Unmarshal(text, &a)
	}
	if err == nil && !regexp.MustCompile(`^[A-Z2-7]+$`).MatchString(string(a.Run)) {
		err = fmt.Errorf("%q names no run", a.Run)
	}
	if err != nil {
		return "", cli.Invalid(fmt.Errorf("%s: %w", dir.Join(rundir.AttachmentPath), err))
	}
	return a.Run, nil
}

// Run has the cluster play the given trials of a locked directory, and puts
// their outcomes into result. If the broker holds the run already it goes on
// from there. When ctx ends it stops the workers and keeps what they have
// played. Only after an error does the broker still hold the run.
func (s *Submitter) Run(ctx context.Context, dir *rundir.Dir, result *rundir.Result, trials []int) error {
	resumed := s.offer == nil
	for {
		trials = result.Unfinished(trials)
		if !Attached(dir) {
			if len(trials) == 0 || ctx.Err() != nil {
				return nil
			}
			if err := s.attach(ctx, dir); ctx.Err() == nil && err != nil {
				return err
			}
			continue
		}
		id, err := readAttachment(dir)
		if err != nil {
			return err
		}
		var q *queue
		err = s.Broker.retry(context.WithoutCancel(ctx), requestTimeout, func(ctx context.Context) (err error) {
			q, err = openQueue(ctx, s.Broker, id, resultConsumer)
			return err
		}, errGone)
		opened := err == nil
		if opened {
			err = s.follow(ctx, q, dir, result, trials, resumed)
		}
		gone := errors.Is(err, errGone)
		if err == nil || gone {
			err = removeQueue(context.WithoutCancel(ctx), s.Broker, id)
		}
		if err != nil {
			return fmt.Errorf("%w\nThe broker keeps the run, and the workers go on with it. To fetch or stop it: orchestrator resume %s", err, cli.CommandLine(dir.Path))
		}
		if err := Abandon(dir); err != nil || !gone {
			return err
		}
		if opened && !q.Reproducible {
			return fmt.Errorf("%w, and seeds do not reproduce the environment, so what was not fetched is played anew only by resuming", errGone)
		}
		if len(trials) > 0 && ctx.Err() == nil {
			slog.Warn(fmt.Sprintf("%v; submitting again whatever was not fetched", errGone))
		}
	}
}

// Withdraw is [Submitter.Run] stopped from the start: it fetches what the
// workers have played, and takes the rest back.
func (s *Submitter) Withdraw(ctx context.Context, dir *rundir.Dir, result *rundir.Result, trials []int) error {
	stopped, stop := context.WithCancel(ctx)
	stop()
	return s.Run(stopped, dir, result, trials)
}

// attach creates the run in the broker, under a new name.
func (s *Submitter) attach(ctx context.Context, dir *rundir.Dir) error {
	if s.offer == nil {
		if _, err := s.Prepare(ctx, dir); err != nil {
			return err
		}
	}
	text, err := os.ReadFile(dir.Join(rundir.ExperimentFile))
	if err != nil {
		return err
	}
	id := runID(rand.Text()[:16])
	if err := dir.WriteJSON(rundir.AttachmentPath, attachment{id}); err != nil {
		return err
	}
	err = createQueue(ctx, s.Broker, id, *s.offer, rundir.Bytes(text))
	if err != nil && removeQueue(context.WithoutCancel(ctx), s.Broker, id) == nil {
		err = errors.Join(err, Abandon(dir))
	}
	return err
}
