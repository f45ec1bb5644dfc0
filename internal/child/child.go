// Package child starts a daemon as a child process, and sees to it that it ends.
package child

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/perturb/perturb/transport"
)

// StartTimeout is how long a child may take to listen. Importing a large
// simulator can take a minute.
const StartTimeout = 2 * time.Minute

// readyLine matches the ready line of any version of the protocol.
var readyLine = regexp.MustCompile(`^perturb \d+ \S+:\d+$`)

// Program is what to start.
type Program struct {
	Name string   // What messages call it.
	Path string   // Looked up in PATH unless it has a directory.
	Args []string // With its own name first.
	Dir  string
	Env  []string // As KEY=VALUE, added to ours.
	// OwnStderr hands it our standard error, so that it is heard even once we are dead.
	OwnStderr bool
	// StartTimeout, if set, replaces the default.
	StartTimeout time.Duration
}

// Child is a daemon that is listening.
type Child struct {
	Address, Token string

	command *exec.Cmd
	stdin   io.Closer
	exited  chan struct{}

	mu        sync.Mutex
	lastLines []string
}

// Start runs a program, and waits for its ready line. A program that starts but
// never gets that far is [transport.ErrLost].
func Start(ctx context.Context, program Program) (*Child, error) {
	c := &Child{Token: rand.Text(), command: exec.Command(program.Path), exited: make(chan struct{})}
	ready := make(chan string, 1)
	announced := false
	stdout := &lineWriter{line: func(line string) {
		if announced || !readyLine.MatchString(line) {
			c.log(program.Name, line)
			return
		}
		announced = true
		ready <- line
	}}
	stderr := &lineWriter{line: func(line string) { c.log(program.Name, line) }}
	command := c.command
	command.Args, command.Dir, command.Stdout, command.Stderr = program.Args, program.Dir, stdout, stderr
	if program.OwnStderr {
		command.Stderr = os.Stderr
	}
	command.Env = slices.Concat(command.Environ(), program.Env,
		[]string{transport.ListenVariable + "=127.0.0.1:0", transport.TokenVariable + "=" + c.Token, transport.TLSVariable + "="})
	command.SysProcAttr = ownGroup()
	command.WaitDelay = 200 * time.Millisecond // For its own children, which may hold its output open.
	var err error
	if c.stdin, err = command.StdinPipe(); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, transport.Errorf(transport.ErrInvalid, "cannot be started: %w", err)
	}
	go func() {
		_ = command.Wait() // ProcessState has the news.
		killGroup(command.Process)
		stdout.flush()
		stderr.flush()
		close(c.exited)
	}()

	timeout := cmp.Or(program.StartTimeout, StartTimeout)
	select {
	case line := <-ready:
		var spoken bool
		if c.Address, spoken = strings.CutPrefix(line, transport.ReadyPrefix); spoken {
			return c, nil
		}
		err = transport.Errorf(transport.ErrProtocol, "announced %q, want %q", line, transport.ReadyPrefix+"ADDRESS")
	case <-c.exited:
		return nil, transport.Errorf(transport.ErrLost, "ended before it was ready: %w", c.exit())
	case <-time.After(timeout):
		err = transport.Errorf(transport.ErrLost, "did not print %q within %v", transport.ReadyPrefix+"ADDRESS", timeout)
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	_ = c.Stop(time.Second) // It has never been asked to move anything.
	return nil, err
}

func (c *Child) log(name, line string) {
	const linesKept = 5
	slog.Info(name + ": " + line)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastLines = append(c.lastLines[max(0, len(c.lastLines)+1-linesKept):], line)
}

// Pid returns the identifier of the child's process.
func (c *Child) Pid() int { return c.command.Process.Pid }

// exit says how a child that has ended did so, and what it said last.
func (c *Child) exit() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.lastLines) == 0 {
		return errors.New(c.command.ProcessState.String())
	}
	return fmt.Errorf("%v; its last words were:\n  %s", c.command.ProcessState, strings.Join(c.lastLines, "\n  "))
}

// Stop asks the child to stop, and kills it only if it has not within grace. It
// returns an error unless the child exited with success.
func (c *Child) Stop(grace time.Duration) error {
	c.stdin.Close()
	// A child that is suspended must run again in order to go safe.
	nudge := time.NewTicker(100 * time.Millisecond)
	defer nudge.Stop()
	for deadline := time.After(grace); ; {
		select {
		case <-c.exited:
			if c.command.ProcessState.Success() {
				return nil
			}
			return c.exit()
		case <-nudge.C:
			wakeGroup(c.command.Process)
		case <-deadline:
			killGroup(c.command.Process)
		}
	}
}

// lineWriter calls a function for each line written to it.
type lineWriter struct {
	line    func(string)
	pending []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	const longestLine = 1 << 16
	for line := range bytes.Lines(data) {
		if w.pending = append(w.pending, line...); bytes.HasSuffix(line, []byte("\n")) || len(w.pending) > longestLine {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if line := strings.TrimRight(string(w.pending), "\r\n"); line != "" {
		w.line(line)
	}
	w.pending = w.pending[:0]
}
