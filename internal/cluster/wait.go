package cluster

import (
	"context"
	"time"
)

// pause waits, and reports whether ctx is still alive.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}

// signal is a wake-up that is never missed and never piles up.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait waits for the signal or the timeout, and reports whether ctx is still alive.
func (s signal) wait(ctx context.Context, timeout time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-s:
	case <-time.After(timeout):
	}
	return ctx.Err() == nil
}

// every calls a function at an interval until stop is called, which waits for it.
func every(interval time.Duration, call func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for pause(ctx, interval) {
			call()
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}
