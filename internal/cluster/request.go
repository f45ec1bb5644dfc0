package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	requestTimeout = 5 * time.Second
	// refusalPatience is how long a broker may keep refusing a request. A replica
	// may be behind, or a full store about to be drained.
	refusalPatience = 15 * time.Second
	// outagePatience is how long it may be connected and yet give no answer, as
	// while its servers elect a leader.
	outagePatience = 5 * time.Minute
	// stopPatience replaces both once the user has asked to stop.
	stopPatience = 3 * time.Second
)

// Codes from nats-server's errors.json that the client has no name for.
const (
	codeNoPeers     = 10005
	codeUnavailable = 10008
)

// try makes one request, which ends early if the connection breaks.
func (b *Broker) try(ctx context.Context, timeout time.Duration, request func(context.Context) error) error {
	link, _ := b.linkState()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(link, cancel)()
	err := request(ctx)
	if err != nil && (link.Err() != nil || !b.conn.IsConnected()) {
		return nats.ErrDisconnected
	}
	return err
}

// retry repeats a request until it succeeds, fails with one of the final errors,
// or has failed for too long. Time without a connection does not count.
func (b *Broker) retry(ctx context.Context, timeout time.Duration, request func(context.Context) error, final ...error) error {
	var failing time.Time
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, 500*time.Millisecond) {
		err := b.try(ctx, timeout, request)
		if err == nil || isAny(err, final...) {
			return err
		}
		away := errors.Is(err, nats.ErrDisconnected)
		if failing.IsZero() || away && !b.hurried.Load() {
			failing = time.Now()
		}
		err = fmt.Errorf("the broker at %s: %w", b.Place.URL, err)
		if time.Since(failing) > b.patience(err) {
			return err
		}
		if now := time.Now().Unix(); time.Since(failing) > stopPatience && b.warned.Swap(now) < now-int64(refusalPatience.Seconds()) {
			slog.Warn(fmt.Sprintf("%v; trying again", err))
		}
		if !pause(ctx, wait) {
			return context.Cause(ctx)
		}
	}
}

func (b *Broker) patience(err error) time.Duration {
	switch {
	case b.hurried.Load():
		return stopPatience
	case hasCode(err, codeUnavailable) || isAny(err, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, jetstream.ErrNoStreamResponse):
		return outagePatience
	}
	return refusalPatience
}

// tell sends a message that nothing depends on: it is repeated, or only saves time.
func (b *Broker) tell(subject string, value any) { _ = b.conn.Publish(subject, encode(value)) }

// listen calls handle for each well-formed message on a subject, one at a time,
// until stop is called.
func listen[T any](b *Broker, subject string, handle func(value T, reply string)) (stop func(), _ error) {
	subscription, err := b.conn.Subscribe(subject, func(msg *nats.Msg) {
		var value T
		if json.Unmarshal(msg.Data, &value) == nil {
			handle(value, msg.Reply)
		}
	})
	return func() { _ = subscription.Unsubscribe() }, err // It fails only if it has ended already.
}

func encode(message any) []byte {
	data, _ := json.Marshal(message) // Every message of this package encodes.
	return data
}

// isTaken reports whether a conditional write found that another came first.
func isTaken(err error) bool {
	return hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
