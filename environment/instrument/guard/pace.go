package guard

import (
	"context"
	"log/slog"
	"runtime"
	"time"

	"github.com/perturb/perturb/environment/instrument/internal/notice"
)

// pace keeps readings on a grid of one period, so that lateness never adds up.
//
// A late reading is made up for by shortening the next periods by at most a
// twentieth each. After a delay of more than a period the grid starts anew. So
// there is never a burst.
type pace struct {
	period     time.Duration
	tick, last time.Time // When the last reading was due, and when it was taken.
	warned     bool
}

func (p *pace) restart(now time.Time) { p.tick, p.last = now, now }

// next returns when the reading is due for a step that begins now.
func (p *pace) next(now time.Time) time.Time {
	if p.tick = p.tick.Add(p.period); p.missed(now) {
		p.tick = now.Add(p.period)
	}
	return later(p.tick, p.last.Add(p.period-p.period/20))
}

func (p *pace) took(now time.Time) {
	if p.last = now; !p.missed(now) {
		return
	}
	if p.tick = now; p.period > 0 && !p.warned {
		p.warned = true
		notice.Log(slog.LevelWarn, "steps take longer than the period, so readings are unevenly spaced", "period", p.period)
	}
}

func (p *pace) missed(now time.Time) bool { return now.Sub(p.tick) > p.period }

// clock is real time or, in a rehearsal, time that passes without waiting.
type clock struct {
	opened     time.Time
	rehearsing bool
	skipped    time.Duration
}

func (c *clock) now() time.Time {
	if c.rehearsing {
		return c.opened.Add(c.skipped)
	}
	return time.Now()
}

// unix returns seconds since 1970 that do not jump when the system's clock is set.
func (c *clock) unix(t time.Time) float64 {
	return float64(c.opened.UnixNano()+int64(t.Sub(c.opened))) / 1e9
}

func (c *clock) sleepUntil(ctx context.Context, t time.Time) error {
	if c.rehearsing {
		c.skipped = max(c.skipped, t.Sub(c.opened))
		return nil
	}
	return sleep(ctx, time.Until(t))
}

// timerSlack is how late Go's timers may fire on an idle machine.
const timerSlack = 1200 * time.Microsecond

// spinUntil covers the last of a wait more exactly than a timer can.
func (c *clock) spinUntil(t time.Time) {
	// A clock too coarse to move between two looks gains nothing from this.
	for before, now := (time.Time{}), c.now(); now.Before(t) && now.After(before); before, now = now, c.now() {
		runtime.Gosched()
	}
	_ = c.sleepUntil(context.Background(), t) // It cannot be cancelled.
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
