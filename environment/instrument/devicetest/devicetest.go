// Package devicetest is a scripted device that records every byte it is sent.
//
// It takes commands that end in a line feed:
//
//	*IDN?          its identity
//	SET v, SET?    an output, and its read-back
//	AUX v, AUX?    a second output
//	READ?          the first output plus a thousandth for each READ? so far
//	ERR?           the oldest entry of the error queue
//	OUT n, PING    are accepted in silence
//
// Any other command adds to the error queue, in silence.
package devicetest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Identity is the answer to *IDN?.
const Identity = "ACME,Scripted,0042,1.0"

// Call is one command.
type Call struct {
	Text  string
	Verb  string  // The text up to the first space.
	Value float64 // What follows it.
	N     int     // Which call of this verb it is, from 1.
	At    time.Time
}

// Script decides what the device sends in answer to a call, line endings
// included. To let the call take its usual course, it returns obey().
type Script func(call Call, obey func() string) string

// Device is a device and its record. Its methods are safe for concurrent use.
type Device struct {
	script Script
	busy   sync.Mutex // It does one thing at a time, over all connections.

	mu       sync.Mutex
	outputs  map[string]float64
	errors   []string
	calls    []Call
	moves    []Call // The calls of SET that were obeyed.
	counts   map[string]int
	changed  chan struct{}
	cut      bool
	links    map[io.Closer]bool
	listener net.Listener
}

// New returns a device whose output SET stands at start. The script may be nil.
func New(start float64, script Script) *Device {
	if script == nil {
		script = func(_ Call, obey func() string) string { return obey() }
	}
	return &Device{
		script: script, outputs: map[string]float64{"SET": start}, counts: map[string]int{},
		changed: make(chan struct{}), links: map[io.Closer]bool{},
	}
}

// Listen serves on a free port of loopback, and returns its address.
func (d *Device) Listen() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	d.listener = listener
	go func() {
		for link, err := listener.Accept(); err == nil; link, err = listener.Accept() {
			go d.Serve(link)
		}
	}()
	return listener.Addr().String(), nil
}

// Serve answers on one link until it ends.
func (d *Device) Serve(link io.ReadWriteCloser) {
	defer link.Close()
	d.mu.Lock()
	cut := d.cut
	d.links[link] = true
	d.mu.Unlock()
	for reader := bufio.NewReader(link); !cut; {
		text, err := reader.ReadString('\n')
		if err != nil {
			return
		}
		d.busy.Lock()
		call := d.record(strings.TrimSuffix(text, "\n"))
		if answer := d.script(call, func() string { return d.obey(call) }); answer != "" {
			_, _ = io.WriteString(link, answer) // The next read fails too.
		}
		d.busy.Unlock()
	}
}

func (d *Device) record(text string) Call {
	d.mu.Lock()
	defer d.mu.Unlock()
	verb, argument, _ := strings.Cut(text, " ")
	value, _ := strconv.ParseFloat(argument, 64)
	d.counts[verb]++
	call := Call{text, verb, value, d.counts[verb], time.Now()}
	d.calls = append(d.calls, call)
	close(d.changed)
	d.changed = make(chan struct{})
	return call
}

func (d *Device) obey(call Call) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch call.Verb {
	case "*IDN?":
		return Identity + "\n"
	case "SET":
		d.moves = append(d.moves, call)
		fallthrough
	case "AUX", "OUT":
		d.outputs[call.Verb] = call.Value
	case "SET?", "AUX?":
		return fmt.Sprintf("%+.6E\n", d.outputs[call.Verb[:3]])
	case "READ?":
		return fmt.Sprintf("%+.6E\n", d.outputs["SET"]+float64(call.N)/1000)
	case "ERR?":
		if len(d.errors) == 0 {
			return `+0,"No error"` + "\n"
		}
		oldest := d.errors[0]
		d.errors = d.errors[1:]
		return oldest + "\n"
	case "PING":
	default:
		d.errors = append(d.errors, `-113,"Undefined header"`)
	}
	return ""
}

// Complain adds an entry to the error queue.
func (d *Device) Complain(entry string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.errors = append(d.errors, entry)
}

// Cut drops every link, and each new one until it is called with false.
func (d *Device) Cut(cut bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.cut = cut; cut {
		for link := range d.links {
			link.Close()
		}
		clear(d.links)
	}
}

// Close ends the device.
func (d *Device) Close() {
	if d.listener != nil {
		d.listener.Close()
	}
	d.Cut(true)
}

// Output returns where SET, AUX or OUT stands.
func (d *Device) Output(verb string) float64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.outputs[verb]
}

// Calls returns the calls so far that have one of the verbs, or all of them.
func (d *Device) Calls(verbs ...string) []Call {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.calls), func(c Call) bool { return len(verbs) > 0 && !slices.Contains(verbs, c.Verb) })
}

// Writes returns the text of each call so far that is not a query.
func (d *Device) Writes() (texts []string) {
	for _, call := range d.Calls() {
		if !strings.HasSuffix(call.Verb, "?") {
			texts = append(texts, call.Text)
		}
	}
	return texts
}

// Await waits until the device has received a call that matches.
func (d *Device) Await(ctx context.Context, matches func(Call) bool) error {
	for seen := 0; ; {
		d.mu.Lock()
		calls, changed := d.calls[seen:], d.changed
		d.mu.Unlock()
		if seen += len(calls); slices.ContainsFunc(calls, matches) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("the call never came: %w", context.Cause(ctx))
		}
	}
}

// CheckRamp reports whether the output SET, from the start value on, changed by at
// most stride and no faster than rate.
func (d *Device) CheckRamp(start, stride, rate float64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	last := Call{Value: start}
	for _, call := range d.moves {
		change, time := math.Abs(call.Value-last.Value), call.At.Sub(last.At)
		if change > stride+1e-9 || change > rate*time.Seconds()+1e-9 {
			return fmt.Errorf("write %d went from %v to %v in %v, want at most %v at a time and %v a second", call.N, last.Value, call.Value, time, stride, rate)
		}
		last = call
	}
	return nil
}
