package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/perturb/perturb/internal/cluster/clustertest"
	"github.com/perturb/perturb/internal/rundir"
)

// serveBroker runs in a process of its own, so that its costs are its own.
func serveBroker(store string) {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	broker := must(clustertest.Start(clustertest.JetStream(store)))
	defer broker.Stop()
	fmt.Fprintln(os.Stderr, broker.URL)
	<-interrupts
}

// usage is what one process took. Its memory leaves out its children's.
type usage struct {
	wall, cpu time.Duration
	peakMB    int
	// The digest and the size of a run's Parquet files.
	steps     [sha256.Size]byte
	stepBytes int64
}

type clusterUsage struct{ submitter, worker, broker usage }

// peakMemory returns 0 for a process that has ended.
func peakMemory(process *os.Process) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, _ = fmt.Sscan(line, &kilobytes)
	return kilobytes * 1024 / 1e6
}

func cpuTime(command *exec.Cmd) time.Duration {
	return command.ProcessState.UserTime() + command.ProcessState.SystemTime()
}

// serve starts a program and returns its first line, which says that it is ready.
func serve(command *exec.Cmd) (line string, stop func() usage) {
	output := bufio.NewReader(must(command.StderrPipe()))
	check(command.Start())
	line = strings.TrimSpace(must(output.ReadString('\n')))
	go func() { _, _ = io.Copy(io.Discard, output) }()
	return line, func() usage {
		peak := peakMemory(command.Process)
		check(command.Process.Signal(os.Interrupt))
		check(command.Wait())
		return usage{cpu: cpuTime(command), peakMB: peak}
	}
}

// pinned returns an orchestrator command that, with its children, has one core.
func pinned(core int, args ...string) *exec.Cmd {
	return exec.Command("taskset", append([]string{"--cpu-list", fmt.Sprint(core), *orchestrator}, args...)...)
}

// finish runs `orchestrator run` into a new directory.
func finish(scratch string, command *exec.Cmd) (u usage) {
	dir := must(os.MkdirTemp(scratch, ""))
	defer os.RemoveAll(dir)
	var said bytes.Buffer
	command.Args, command.Stderr = append(command.Args, "--no-report", "--out", dir), &said
	began, ended := time.Now(), make(chan error)
	check(command.Start())
	go func() { ended <- command.Wait() }()
	for u.wall == 0 {
		select {
		case err := <-ended:
			if u.wall, u.cpu = time.Since(began), cpuTime(command); err != nil {
				log.Panicf("%v: %v\n%s", command.Args, err, &said)
			}
		case <-time.After(20 * time.Millisecond):
			u.peakMB = max(u.peakMB, peakMemory(command.Process))
		}
	}
	digest := sha256.New()
	for _, path := range must(filepath.Glob(filepath.Join(dir, rundir.StepsDir, "*"))) {
		file := must(os.Open(path))
		u.stepBytes += must(io.Copy(digest, file))
		file.Close()
	}
	digest.Sum(u.steps[:0])
	return u
}

func onOneCore(scratch, file string) usage { return finish(scratch, pinned(0, "run", file)) }

// onCluster runs a file on a new broker and so many workers of one core each.
func onCluster(scratch, file string, workers int) (u clusterUsage) {
	url, stopBroker := serve(exec.Command(must(os.Executable()), "-broker", must(os.MkdirTemp(scratch, ""))))
	defer func() { u.broker = stopBroker() }()
	for core := range workers {
		_, stop := serve(pinned(core, "worker", "--cluster", url, "--allow", file))
		defer func() { u.worker = stop() }()
	}
	u.submitter = finish(scratch, exec.Command(*orchestrator, "run", file, "--cluster", url))
	return u
}
