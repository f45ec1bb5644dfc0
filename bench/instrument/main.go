// Command instrument times the instrument path through the real orchestrator,
// against a scripted device on loopback, and prints JSON.
//
//	go run ./bench/instrument bin/orchestrator
//
// Times are those at which the device received each query for a reading. Every
// step is synced to the disk that holds -dir.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/perturb/perturb/environment/instrument/devicetest"
	"github.com/perturb/perturb/environment/instrument/guard"
)

const experiment = `environment:
  kind: instrument
  connect: {tcp: "%s"}
  identify: {query: "*IDN?", expect: ACME}
  period: %v
  actions:
    drive: {write: "SET {value}", readback: "SET?", levels: [0, 1, 2], limits: [0, 2], safe: 0}
  observations:
    response: {query: "READ?"}
agent: {kind: random}
rounds: 0
episodes: 1
steps: %d
`

type result struct {
	PeriodMs float64 `json:"period_ms"`
	Steps    int     `json:"steps"`
	// Drift is how far the last reading lies from where the first puts it.
	DriftMs float64 `json:"drift_ms"`
	// Jitter is how far an interval between readings lies from the period.
	JitterMedianMs float64 `json:"jitter_median_ms"`
	JitterP99Ms    float64 `json:"jitter_p99_ms"`
	JitterMaxMs    float64 `json:"jitter_max_ms"`
	ShortestMs     float64 `json:"shortest_interval_ms"`

	SyncedStepsPerSecond float64 `json:"synced_steps_per_second"` // At period 0.
	DiskSyncsPerSecond   float64 `json:"disk_syncs_per_second"`   // The disk's own limit.
}

func main() {
	parent := flag.String("dir", "", "write the runs under this directory (default: the temporary one)")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: instrument [-dir DIR] ORCHESTRATOR")
	}
	r, err := measure(flag.Arg(0), *parent)
	if err != nil {
		log.Fatal(err)
	}
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	if err := out.Encode(r); err != nil {
		log.Fatal(err)
	}
}

func measure(orchestrator, parent string) (*result, error) {
	const period, steps, freeSteps = 10 * time.Millisecond, 1000, 3000
	dir, err := os.MkdirTemp(parent, "perturb-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	paced, err := run(orchestrator, filepath.Join(dir, "paced"), period, steps)
	if err != nil {
		return nil, err
	}
	r := &result{PeriodMs: ms(period), Steps: steps, DriftMs: ms(paced[steps].At.Sub(paced[0].At) - steps*period), ShortestMs: math.Inf(1)}
	jitter := make([]float64, steps)
	for i := range jitter {
		interval := ms(paced[i+1].At.Sub(paced[i].At))
		jitter[i], r.ShortestMs = math.Abs(interval-r.PeriodMs), min(r.ShortestMs, interval)
	}
	slices.Sort(jitter)
	r.JitterMedianMs, r.JitterP99Ms, r.JitterMaxMs = jitter[steps/2], jitter[steps*99/100], jitter[steps-1]

	free, err := run(orchestrator, filepath.Join(dir, "free"), 0, freeSteps)
	if err != nil {
		return nil, err
	}
	r.SyncedStepsPerSecond = freeSteps / free[freeSteps].At.Sub(free[0].At).Seconds()
	r.DiskSyncsPerSecond, err = syncRate(filepath.Join(dir, "syncs"))
	return r, err
}

// run plays one episode, and returns the queries for its readings.
func run(orchestrator, out string, period time.Duration, steps int) ([]devicetest.Call, error) {
	device := devicetest.New(0, nil)
	address, err := device.Listen()
	if err != nil {
		return nil, err
	}
	defer device.Close()
	if err := os.WriteFile(out+".yaml", fmt.Appendf(nil, experiment, address, period, steps), 0o666); err != nil {
		return nil, err
	}
	command := exec.Command(orchestrator, "run", out+".yaml", "--out", out, "--no-report")
	command.Env = append(command.Environ(), guard.StateVariable+"="+out+"-state")
	if said, err := command.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, said)
	}
	readings := device.Calls("READ?")
	if len(readings) != steps+1 {
		return nil, fmt.Errorf("the device was read %d times, want %d", len(readings), steps+1)
	}
	return readings, nil
}

// syncRate times a bare loop that appends a row's worth of bytes and syncs.
func syncRate(path string) (float64, error) {
	const syncs = 1000
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	began, row := time.Now(), make([]byte, 128)
	for range syncs {
		if _, err := file.Write(row); err != nil {
			return 0, err
		}
		if err := file.Sync(); err != nil {
			return 0, err
		}
	}
	return syncs / time.Since(began).Seconds(), nil
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
