// Package e2e tests the real binaries, as users run them.
package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/transport"
)

// patience bounds every wait. It is far above what a loaded machine needs.
const patience = 3 * time.Minute

var (
	repository string // The root of the source tree.
	binaries   string // Where orchestrator, agentd and envd are.
)

func TestMain(m *testing.M) { os.Exit(withBinaries(m)) }

func withBinaries(m *testing.M) int {
	var err error
	if repository, err = filepath.Abs(".."); err != nil {
		panic(err)
	}
	if binaries = os.Getenv("PERTURB_TEST_BIN"); binaries != "" {
		return m.Run()
	}
	if binaries, err = os.MkdirTemp("", "perturb-bin-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	build := exec.Command("go", "build", "-o", binaries, "./cmd/...")
	build.Dir = repository
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "building the commands: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}

func example(name string) string { return filepath.Join(repository, "examples", name) }

// testPython returns the interpreter that `make test` prepares, or skips the test.
func testPython(t *testing.T) string {
	t.Helper()
	python := os.Getenv("PERTURB_TEST_PYTHON")
	if python == "" {
		t.Skip("PERTURB_TEST_PYTHON is not set; `make test` sets it")
	}
	return python
}

// writeFile makes a file in a new directory, and returns its path.
func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// transcript is a process's output, which a test can wait on.
type transcript struct {
	mu    sync.Mutex
	text  bytes.Buffer
	grown chan struct{}
}

func (o *transcript) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(o.grown)
	o.grown = make(chan struct{})
	return o.text.Write(data)
}

func (o *transcript) snapshot() (string, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String(), o.grown
}

func (o *transcript) String() string {
	text, _ := o.snapshot()
	return text
}

// process is a program that a test started, and that ends with the test.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr *transcript
	exited         chan struct{}
}

// start runs one of our commands, by its bare name, or any program by its path.
func start(t *testing.T, program string, args ...string) *process {
	t.Helper()
	if !strings.ContainsRune(program, filepath.Separator) {
		program = filepath.Join(binaries, program)
	}
	p := &process{
		Cmd: exec.Command(program, args...), t: t, exited: make(chan struct{}),
		stdout: &transcript{grown: make(chan struct{})}, stderr: &transcript{grown: make(chan struct{})},
	}
	p.Dir, p.Stdout, p.Stderr = t.TempDir(), p.stdout, p.stderr
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		if err := p.Process.Kill(); err == nil || errors.Is(err, os.ErrProcessDone) {
			p.wait()
		}
	})
	return p
}

// wait returns the exit status.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%v did not end; it said:\n%s", p.Args, p.stderr)
	}
	return p.ProcessState.ExitCode()
}

// expect waits for the process to end with a status, and returns it.
func (p *process) expect(status int) *process {
	p.t.Helper()
	if got := p.wait(); got != status {
		p.t.Fatalf("%v ended with status %d, want %d; it said:\n%s", p.Args, got, status, p.stderr)
	}
	return p
}

// await waits until stdout or stderr matches a pattern, and returns the submatches.
func (p *process) await(output *transcript, pattern string) []string {
	p.t.Helper()
	wanted, deadline := regexp.MustCompile(pattern), time.After(patience)
	for over := false; ; {
		text, grown := output.snapshot()
		if match := wanted.FindStringSubmatch(text); match != nil {
			return match
		}
		if over {
			p.t.Fatalf("%v never printed %q; it said:\n%s%s", p.Args, pattern, p.stdout, p.stderr)
		}
		select {
		case <-grown:
		case <-p.exited:
			over = true
		case <-deadline:
			over = true
		}
	}
}

// address waits for a daemon's ready line.
func (p *process) address() string {
	p.t.Helper()
	return p.await(p.stdout, transport.ReadyPrefix+`(\S+)\n`)[1]
}

// orchestrate runs the orchestrator to a successful end, and returns its output.
func orchestrate(t *testing.T, args ...string) string {
	t.Helper()
	return start(t, "orchestrator", args...).expect(0).stdout.String()
}

// overrides turns KEY=VALUE pairs into flags.
func overrides(pairs ...string) []string {
	var flags []string
	for _, pair := range pairs {
		flags = append(flags, "--set", pair)
	}
	return flags
}

// perform runs `run` or `solve` without a report, and returns the directory.
func perform(t *testing.T, command, file string, pairs ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "out")
	orchestrate(t, append([]string{command, file, "--out", dir, "--no-report"}, overrides(pairs...)...)...)
	return dir
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func readResult(t *testing.T, dir string) (result rundir.Result) {
	t.Helper()
	if err := json.Unmarshal(readFile(t, dir, rundir.ResultFile), &result); err != nil {
		t.Fatal(err)
	}
	return result
}
