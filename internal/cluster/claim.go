package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// holder is one worker's hold on a task.
type holder struct {
	Worker string `json:"worker"`
	// Dir is where it plays. No two holders have the same.
	Dir string `json:"dir"`
}

// claim is everyone who has begun to play a task, in order.
type claim struct {
	Holders  []holder `json:"holders"`
	sequence uint64   // Of its message; 0 if there is none.
}

// errHeld marks a task that another worker is playing.
var errHeld = errors.New("another worker has the trial")

func (q *queue) readClaim(ctx context.Context, subject string) (c claim, _ error) {
	err := q.broker.retry(ctx, requestTimeout, func(ctx context.Context) error {
		msg, err := q.stream.GetLastMsgForSubject(ctx, subject)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		c.sequence = msg.Sequence
		return json.Unmarshal(msg.Data, &c)
	})
	return c, err
}

// extendClaim adds a holder to a claim, unless that has changed since it was read.
func (q *queue) extendClaim(ctx context.Context, subject string, c claim, h holder) error {
	c.Holders = append(slices.Clip(c.Holders), h)
	var taken bool
	err := q.broker.retry(ctx, requestTimeout, func(ctx context.Context) error {
		_, err := q.broker.js.Publish(ctx, subject, encode(c), jetstream.WithExpectLastSequencePerSubject(c.sequence))
		if taken = isTaken(err); taken {
			return nil
		}
		return err
	})
	if !taken {
		return err
	}
	// The writer that came first may be an attempt of ours whose reply was lost.
	if c, err = q.readClaim(ctx, subject); err == nil && (len(c.Holders) == 0 || c.Holders[len(c.Holders)-1] != h) {
		return errHeld
	}
	return err
}

// isBeating listens for another worker's heartbeats on a trial. After the broker
// was away every hold has lapsed, so the holder is given a lease to come back.
func (q *queue) isBeating(ctx context.Context, trial int) (bool, error) {
	heard := newSignal()
	stop, err := listen(q.broker, q.id.beats(trial), func(beat, string) { heard.raise() })
	if err != nil {
		return false, err
	}
	defer stop()
	// Pauses are counted, since the clock also runs while this process does not.
	for pauses := 1; pause(ctx, beatInterval/4); pauses++ {
		_, linked := q.broker.linkState()
		if len(heard) > 0 {
			return true, nil
		}
		if q.broker.conn.IsConnected() && pauses > 3*4 && time.Since(linked) > q.lease() {
			return false, nil
		}
	}
	return false, context.Cause(ctx)
}

// lossError says why a trial whose every holder fell silent is not played again.
type lossError struct {
	claim
	reproducible bool
}

func (c lossError) Error() string {
	var workers []string
	for _, h := range c.Holders {
		workers = append(workers, h.Worker)
	}
	if c.reproducible || len(workers) == 0 {
		return fmt.Sprintf("every worker that took it was lost (%s); gave up after %d retries", strings.Join(workers, ", "), len(workers)-1)
	}
	return fmt.Sprintf("the worker %s was lost while playing it, and seeds do not reproduce the environment, so it was not played again. "+
		"`orchestrator export %s` on that machine gives the steps taken there; resuming plays them anew", workers[0], c.Holders[0].Dir)
}
