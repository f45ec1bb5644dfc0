// Package progress shows on standard error how far a command has come: as a bar
// on a terminal, and otherwise as a line now and then.
package progress

import (
	"cmp"
	"fmt"
	"log"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// resolution is the bar's full scale. The work itself may not fit in an integer.
const resolution = 100_000

// Display is the progress of one command. A nil Display shows nothing.
type Display struct {
	bar     *progressbar.ProgressBar // Nil without a terminal.
	started time.Time
	stop    chan struct{}
	stopped chan struct{}

	mu          sync.Mutex
	total, done float64
	status      string
}

// Start shows progress towards a total of work, in any unit.
func Start(total float64, status string) *Display {
	d := &Display{total: total, status: status, started: time.Now(), stop: make(chan struct{}), stopped: make(chan struct{})}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		d.bar = progressbar.NewOptions(resolution,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(20), progressbar.OptionClearOnFinish(),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false))
		log.SetOutput(d)
	}
	go d.refresh()
	return d
}

// Write puts a log line above the bar.
func (d *Display) Write(line []byte) (int, error) {
	_ = d.bar.Clear() // A bar that cannot be drawn harms nothing.
	return os.Stderr.Write(line)
}

// Add counts work as done. Work that was lost counts negatively.
func (d *Display) Add(work float64) {
	if d != nil {
		d.mu.Lock()
		d.done += work
		d.mu.Unlock()
	}
}

// Status says what is going on.
func (d *Display) Status(status string) {
	if d != nil {
		d.mu.Lock()
		d.status = status
		d.mu.Unlock()
	}
}

func (d *Display) refresh() {
	defer close(d.stopped)
	var pace pace
	for pause := 100 * time.Millisecond; ; {
		d.mu.Lock()
		share, status := min(max(d.done/d.total, 0), 1), d.status
		d.mu.Unlock()
		elapsed := time.Since(d.started)
		estimate := pace.estimate(elapsed, share)
		if d.bar != nil {
			columns, _, _ := term.GetSize(int(os.Stderr.Fd())) // 0 if unknown.
			d.bar.Describe(fit(status, estimate, cmp.Or(columns, 80)))
			_ = d.bar.Set(min(int(share*resolution), resolution-1)) // A full bar is never drawn again.
		} else {
			fmt.Fprintf(os.Stderr, "%3.0f%% %s%s\n", math.Floor(100*share), status, estimate)
			// A night's run should not fill a log file.
			pause = min(max(elapsed/4, 500*time.Millisecond), time.Minute)
		}
		select {
		case <-d.stop:
			return
		case <-time.After(pause):
		}
	}
}

// pace is the first moment at which some work was done. The rate is measured from
// there, since a resumed run finds much of its work done at once.
type pace struct {
	elapsed time.Duration
	share   float64
}

func (p *pace) estimate(elapsed time.Duration, share float64) string {
	if p.share == 0 || share < p.share {
		*p = pace{elapsed, share}
	}
	left := (elapsed - p.elapsed).Seconds() * (1 - share) / (share - p.share)
	if elapsed <= time.Second || !(left < math.MaxInt32) {
		return ""
	}
	return fmt.Sprintf(", about %v left", time.Duration(math.Ceil(left))*time.Second)
}

// fit shortens a status to what a terminal's line has room for. A line that wraps
// cannot be drawn over, and would fill the screen.
func fit(status, estimate string, columns int) string {
	const narrowestBar = 16 // With its percentage and margins.
	room := max(0, columns-narrowestBar)
	status = strings.Join(strings.Fields(status), " ")
	return fmt.Sprintf("%.*s", room, fmt.Sprintf("%.*s", max(0, room-len(estimate)), status)+estimate)
}

// Close takes the display away.
func (d *Display) Close() {
	close(d.stop)
	<-d.stopped
	if d.bar != nil {
		log.SetOutput(os.Stderr)
		_ = d.bar.Finish() // As in Write.
	}
}
