package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// replicas is how many servers of a cluster hold a run.
	replicas = 3
	// resultAckWait is how soon a result that a dead submitter held comes again.
	resultAckWait = 2 * time.Second
)

// errGone marks a run that the broker does not hold.
var errGone = errors.New("the broker no longer holds this run")

// queue is a run as the broker holds it.
type queue struct {
	store
	offer
	id       runID
	stream   jetstream.Stream
	consumer jetstream.Consumer // Of trials for a worker, of results for the submitter.
}

// createQueue puts a run without trials in the broker. The offer comes last, so
// whoever finds that finds the rest.
func createQueue(ctx context.Context, b *Broker, id runID, o offer, experiment func(io.Writer) error) error {
	copies := 1
	if b.conn.ConnectedClusterName() != "" {
		copies = replicas
	}
	var stream jetstream.Stream
	s := store{broker: b}
	err := b.retry(ctx, requestTimeout, func(ctx context.Context) (err error) {
		stream, err = b.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: id.stream(), Subjects: []string{id.stored(">")}, Retention: jetstream.WorkQueuePolicy, Replicas: copies,
		})
		if hasCode(err, codeNoPeers) && copies > 1 {
			slog.Warn(fmt.Sprintf("the cluster cannot keep %d copies of the run, so it keeps one: %v", copies, err))
			copies = 1
		}
		if err == nil {
			s.objects, err = b.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: id.bucket(), Replicas: copies})
		}
		return err
	})
	if err != nil {
		return err
	}
	atOnce := -1
	if o.Shared && o.Capacity > 0 {
		atOnce = min(o.Capacity, o.Trials)
	}
	for _, config := range []jetstream.ConsumerConfig{
		{Durable: trialConsumer, FilterSubject: id.stored("trial", "*"), AckWait: o.lease(), MaxAckPending: atOnce, MaxWaiting: 1 << 16},
		{Durable: resultConsumer, FilterSubject: id.stored("result", "*"), AckWait: resultAckWait},
	} {
		if err := b.retry(ctx, requestTimeout, func(ctx context.Context) error {
			_, err := stream.CreateOrUpdateConsumer(ctx, config)
			return err
		}); err != nil {
			return err
		}
	}
	text, err := s.put(ctx, experiment)
	if err != nil {
		return err
	}
	o.Experiment = *text
	return b.retry(ctx, requestTimeout, func(ctx context.Context) error {
		_, err := b.js.Publish(ctx, id.stored("offer"), encode(o))
		return err
	})
}

// openQueue makes one attempt to find a run.
func openQueue(ctx context.Context, b *Broker, id runID, consumer string) (_ *queue, err error) {
	q := &queue{store: store{broker: b}, id: id}
	var msg *jetstream.RawStreamMsg
	if q.stream, err = b.js.Stream(ctx, id.stream()); err == nil {
		msg, err = q.stream.GetLastMsgForSubject(ctx, id.stored("offer"))
	}
	if err == nil {
		err = json.Unmarshal(msg.Data, &q.offer)
	}
	if err == nil {
		q.objects, err = b.js.ObjectStore(ctx, id.bucket())
	}
	if err == nil {
		q.consumer, err = q.stream.Consumer(ctx, consumer)
	}
	if isAny(err, jetstream.ErrStreamNotFound, jetstream.ErrMsgNotFound, jetstream.ErrBucketNotFound, jetstream.ErrConsumerNotFound) {
		return nil, errGone
	}
	return q, err
}

// removeQueue removes whatever the broker holds of a run.
func removeQueue(ctx context.Context, b *Broker, id runID) error {
	defer b.tell(changeSubject, nil)
	return b.retry(ctx, requestTimeout, func(ctx context.Context) error {
		err := b.js.DeleteStream(ctx, id.stream())
		if err == nil || errors.Is(err, jetstream.ErrStreamNotFound) {
			err = b.js.DeleteObjectStore(ctx, id.bucket())
		}
		if errors.Is(err, jetstream.ErrBucketNotFound) {
			return nil
		}
		return err
	})
}

// trialsWith returns the trials that have a message of a kind. Each maps to the
// newest ticket in those subjects, or to 1 if they have none.
func (q *queue) trialsWith(ctx context.Context, kind string) (map[int]uint64, error) {
	var info *jetstream.StreamInfo
	err := q.broker.retry(ctx, refusalPatience, func(ctx context.Context) error {
		// Info stores its reply in the handle, which other goroutines are using.
		stream, err := q.broker.js.Stream(ctx, q.id.stream())
		if err == nil {
			info, err = stream.Info(ctx, jetstream.WithSubjectFilter(q.id.stored(kind, ">")))
		}
		return err
	}, jetstream.ErrStreamNotFound)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, errGone
	} else if err != nil {
		return nil, err
	}
	trials, prefix := map[int]uint64{}, q.id.stored(kind, "")
	for subject := range info.State.Subjects {
		index, rest, _ := strings.Cut(strings.TrimPrefix(subject, prefix), ".")
		if trial, err := strconv.Atoi(index); err == nil {
			ticket, _ := strconv.ParseUint(rest, 10, 64)
			trials[trial] = max(trials[trial], ticket, 1)
		}
	}
	return trials, nil
}

// purge removes the messages of a subject up to a sequence number, or with 0 all.
func (q *queue) purge(ctx context.Context, subject string, last uint64) error {
	options := []jetstream.StreamPurgeOpt{jetstream.WithPurgeSubject(subject)}
	if last > 0 {
		options = append(options, jetstream.WithPurgeSequence(last+1))
	}
	return q.broker.retry(ctx, requestTimeout, func(ctx context.Context) error { return q.stream.Purge(ctx, options...) })
}

// publishResult stores a result. Those with one key are stored once.
func (q *queue) publishResult(ctx context.Context, r *result, key string) error {
	return q.broker.retry(ctx, requestTimeout, func(ctx context.Context) error {
		_, err := q.broker.js.Publish(ctx, q.id.stored("result", r.Trial), encode(r), jetstream.WithMsgID(key))
		return err
	})
}
