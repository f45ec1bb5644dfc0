// Command cluster measures what a cluster gains and costs, with a real broker and
// real workers on loopback, and prints the figures as JSON. It needs Linux, and
// two idle cores.
//
//	go run ./bench/cluster -orchestrator bin/orchestrator
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/perturb/perturb/internal/cluster/clustertest"
	"github.com/perturb/perturb/internal/rundir"
)

var (
	orchestrator = flag.String("orchestrator", "orchestrator", "the `PROGRAM` to measure")
	only         = flag.String("only", "", "measure one `PART`: speed_up, per_trial or per_byte")
	repeats      = flag.Int("repeats", 3, "give the median of `N` timings")
	brokerStore  = flag.String("broker", "", "be the broker, with its store in `DIR`")
)

type figures = map[string]any

func main() {
	log.SetFlags(0)
	if flag.Parse(); *brokerStore != "" {
		serveBroker(*brokerStore)
		return
	}
	scratch := must(os.MkdirTemp("", "perturb-bench-"))
	defer os.RemoveAll(scratch)
	all := figures{}
	for name, measure := range map[string]func(string) figures{"speed_up": speedUp, "per_trial": perTrial, "per_byte": perByte} {
		if *only == "" || *only == name {
			all[name] = measure(scratch)
		}
	}
	check(rundir.EncodeJSON(os.Stdout, all))
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// experiment writes a file that sweeps so many seeds.
func experiment(scratch, text string, trials int) string {
	seeds := make([]string, trials)
	for i := range seeds {
		seeds[i] = fmt.Sprint(i + 1)
	}
	path := filepath.Join(must(os.MkdirTemp(scratch, "")), "experiment.yaml")
	check(os.WriteFile(path, fmt.Appendf(nil, "%s\nsweep: {seed: [%s]}\n", text, strings.Join(seeds, ", ")), 0o666))
	return path
}

const spinWorld = "environment: {kind: spin, couplings: [0.7, -0.5, 0.3, 0.2], fields: [-0.4, 0, 0.8]}\n"

// speedUp times a sweep that learns, from the submitter's start to its end.
func speedUp(scratch string) figures {
	const trials = 16
	file := experiment(scratch, spinWorld+"agent: {lambda: 0.01, mu: 0.01, states: 8, past_observations: 4, past_actions: 0}", trials)
	var one, two, ratios []float64
	for range *repeats {
		alone, together := onCluster(scratch, file, 1).submitter.wall.Seconds(), onCluster(scratch, file, 2).submitter.wall.Seconds()
		one, two, ratios = append(one, alone), append(two, together), append(ratios, alone/together)
	}
	return figures{"trials": trials, "one_worker_seconds": median(one), "two_workers_seconds": median(two), "ratio": median(ratios), "target": 1.7}
}

// perTrial times trials that do next to nothing, one after another. The whole
// time of one bounds the queue's cost; less a local trial's, it estimates it.
func perTrial(scratch string) figures {
	const trials = 300
	file := experiment(scratch, spinWorld+"agent: {kind: random}\nrounds: 0\nepisodes: 1\nsteps: 1", trials)
	var whole, local, broker, submitter []float64
	for range *repeats {
		u := onCluster(scratch, file, 1)
		whole, local = append(whole, milliseconds(u.submitter.wall)/trials), append(local, milliseconds(onOneCore(scratch, file).wall)/trials)
		broker, submitter = append(broker, milliseconds(u.broker.cpu)/trials), append(submitter, milliseconds(u.submitter.cpu)/trials)
	}
	return figures{
		"trials": trials, "cluster_ms": median(whole), "local_ms": median(local), "queue_ms": median(whole) - median(local), "target_ms": 20,
		"broker_cpu_ms": median(broker), "submitter_cpu_ms": median(submitter),
	}
}

// perByte moves one result of each size, and gives each process's peak memory.
// The cost per megabyte is the slope between the first two.
func perByte(scratch string) figures {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	address := must(clustertest.Noise{Bytes: 10_000}.Serve(ctx))
	sizes, peaks := []int{20, 200, 600}, figures{}
	var usages []clusterUsage
	var locals []usage
	for _, megabytes := range sizes {
		file := experiment(scratch, fmt.Sprintf("environment: {address: %q}\nagent: {kind: random}\nrounds: 0\nepisodes: %d\nsteps: 99\nlanes: 4", address, megabytes), 1)
		u, local := onCluster(scratch, file, 1), onOneCore(scratch, file)
		if u.submitter.steps != local.steps {
			log.Panicf("the steps that arrived have the digest %x, want %x", u.submitter.steps, local.steps)
		}
		usages, locals = append(usages, u), append(locals, local)
		peaks[fmt.Sprint(megabytes, "_MB")] = figures{
			"result_bytes": local.stepBytes, "worker": u.worker.peakMB, "submitter": u.submitter.peakMB, "broker": u.broker.peakMB, "local_run": local.peakMB,
		}
	}
	small, large := usages[0], usages[1]
	slope := func(small, large time.Duration) float64 {
		return milliseconds(large-small) / float64(sizes[1]-sizes[0])
	}
	return figures{
		"peak_memory_MB":          peaks,
		"queue_ms_per_MB":         slope(small.submitter.wall-locals[0].wall, large.submitter.wall-locals[1].wall),
		"broker_cpu_ms_per_MB":    slope(small.broker.cpu, large.broker.cpu),
		"submitter_cpu_ms_per_MB": slope(small.submitter.cpu, large.submitter.cpu),
	}
}
