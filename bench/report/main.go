// Command report times the report through the orchestrator's commands, and
// prints the medians as JSON: the time and size of the report of a long run, and
// what the report adds to an ordinary run. Start it in the repository's root.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/perturb/perturb/internal/report"
	"github.com/perturb/perturb/internal/rundir"
)

var (
	orchestrator = flag.String("orchestrator", "orchestrator", "the `program` to time")
	longSteps    = flag.Int("steps", 100_000_000, "the least steps of the long run")
	repeats      = flag.Int("repeats", 7, "the timings behind each median")
)

// The experiment, and what its schedule has for each episode of a round.
const (
	experiment      = "examples/spin.yaml"
	stepsPerEpisode = 7 * 500
)

type measurement struct {
	Long struct {
		Steps        int     `json:"steps"`
		Seconds      float64 `json:"seconds"`
		PageBytes    int64   `json:"page_bytes"`
		FiguresBytes int64   `json:"figures_bytes"`
	} `json:"long"`
	Ordinary struct {
		RunSeconds float64 `json:"run_seconds"` // With --no-report.
		// AddedSeconds is the median difference within pairs of runs. It is noisy,
		// and AloneSeconds, the whole of `orchestrator report`, bounds it.
		AddedSeconds float64 `json:"added_seconds"`
		AloneSeconds float64 `json:"alone_seconds"`
	} `json:"ordinary"`
}

func main() {
	flag.Parse()
	scratch, err := os.MkdirTemp("", "perturb-bench-")
	if err != nil {
		log.Fatal(err)
	}
	b := &bench{scratch: scratch}
	b.ordinary()
	b.long()
	if _ = os.RemoveAll(scratch); b.err != nil {
		log.Fatal(b.err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(b.measurement); err != nil {
		log.Fatal(err)
	}
}

// A bench does nothing more once it has met an error.
type bench struct {
	measurement
	scratch string
	runs    int
	err     error
}

func (b *bench) time(args ...string) float64 {
	if b.err != nil {
		return 0
	}
	began := time.Now()
	if out, err := exec.Command(*orchestrator, args...).CombinedOutput(); err != nil {
		b.err = fmt.Errorf("%v: %w\n%s", args, err, out)
	}
	return time.Since(began).Seconds()
}

func (b *bench) run(flags ...string) (dir string, seconds float64) {
	b.runs++
	dir = filepath.Join(b.scratch, fmt.Sprint(b.runs))
	return dir, b.time(append([]string{"run", experiment, "--out", dir}, flags...)...)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (b *bench) ordinary() {
	var bare, added, alone []float64
	for range max(*repeats, 1) {
		_, with := b.run()
		dir, without := b.run("--no-report")
		bare, added, alone = append(bare, without), append(added, with-without), append(alone, b.time("report", dir))
	}
	b.Ordinary.RunSeconds, b.Ordinary.AddedSeconds, b.Ordinary.AloneSeconds = median(bare), median(added), median(alone)
}

func (b *bench) long() {
	episodes := (*longSteps + stepsPerEpisode - 1) / stepsPerEpisode
	dir, _ := b.run("--no-report", "--set", fmt.Sprint("episodes=", episodes))
	var seconds []float64
	for range max(*repeats, 1) {
		seconds = append(seconds, b.time("report", dir))
	}
	if b.err != nil {
		return
	}
	var trial rundir.Trial
	trial, b.err = (&rundir.Dir{Path: dir}).Trial(0)
	b.Long.Steps, b.Long.Seconds = trial.Steps, median(seconds)
	b.Long.PageBytes, b.Long.FiguresBytes = size(filepath.Join(dir, rundir.ReportFile)), size(filepath.Join(dir, report.FiguresDir, "*"))
}

// size returns the bytes in the files that match a pattern.
func size(pattern string) (bytes int64) {
	paths, _ := filepath.Glob(pattern) // Only a malformed pattern fails.
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}
