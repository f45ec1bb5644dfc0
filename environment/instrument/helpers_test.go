package instrument

import (
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/instrument/devicetest"
	"github.com/perturb/perturb/environment/instrument/guard"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	state, err := os.MkdirTemp("", "perturb-state-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(state)
	os.Setenv(guard.StateVariable, state)
	m.Run()
}

// scripted describes the scripted device. A ramp moves by 0.5 every 5 ms.
const scripted = `connect: {tcp: "ADDRESS", timeout: 30s}
identify: {query: "*IDN?", expect: acme}
error_query: ERR?
watch: 1h
actions:
  drive:
    write: SET {value}
    readback: SET?
    decimals: 1
    limits: [0, 5]
    safe: 0
    max_rate: 100
    ramp_interval: 5ms
observations:
  response: {query: "READ?", abort_outside: [-1, 9]}
on_start: [OUT 1]
on_stop: [OUT 0]
`

// rig is a scripted device that stands at 1.0, and an instrument that drives it.
type rig struct {
	*testing.T
	device     *devicetest.Device
	text       string
	instrument *Instrument
	open       environment.Opener
	env        environment.Environment
}

// newRig edits the description by pairs of old and new text.
func newRig(t *testing.T, script devicetest.Script, edits ...string) *rig {
	t.Parallel()
	r := &rig{T: t, device: devicetest.New(1, script)}
	address, err := r.device.Listen()
	r.must(err)
	t.Cleanup(func() {
		// A later test's device may get the same port.
		left, _ := filepath.Glob(filepath.Join(os.Getenv(guard.StateVariable), url.QueryEscape(address)+".*"))
		for _, file := range left {
			os.Remove(file)
		}
		r.device.Close()
	})
	r.describe(append(edits, "ADDRESS", address)...)
	return r
}

func (r *rig) describe(edits ...string) {
	r.text = scripted
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(r.text, edits[i]) {
			r.Fatalf("the description has no %q", edits[i])
		}
		r.text = strings.Replace(r.text, edits[i], edits[i+1], 1)
	}
	r.restart()
}

// restart stands for a new envd, served over gRPC.
func (r *rig) restart() {
	if r.instrument != nil {
		r.must(r.instrument.Close())
	}
	r.instrument = r.another()
	server, err := transport.Listen(transport.ListenOptions{Address: "127.0.0.1:0"}, environment.Service(r.instrument.Open))
	r.must(err)
	stopped := make(chan error)
	go func() { stopped <- server.Serve(r.Context()) }()
	conn, err := transport.Dial(server.Address(), transport.DialOptions{Lease: time.Minute})
	r.must(err)
	r.Cleanup(func() {
		conn.Close()
		r.must(<-stopped)
	})
	r.open = environment.Remote(conn)
}

func (r *rig) another() *Instrument {
	config, err := decode(r.text)
	r.must(err)
	instrument, err := New(r.Context(), &config)
	r.must(err)
	r.Cleanup(func() { _ = instrument.Close() })
	return instrument
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) connect(resume bool) {
	r.Helper()
	var err error
	r.env, err = r.open(r.Context(), environment.Request{Lanes: 1, Resume: resume})
	r.must(err)
}

// seen is an outcome: the first reading, and why the episode ended if it did.
type seen struct {
	reading float64
	cause   string
	environment.Outcome
}

func (r *rig) see(outcome environment.Outcome, err error) seen {
	r.Helper()
	r.must(err)
	s := seen{reading: space.View[float64](outcome.Observations[0])[0], Outcome: outcome}
	for _, end := range outcome.Ends {
		if s.cause = end.Cause; end.Ending != space.Interrupted || s.cause == "" {
			r.Fatalf("the episode ends with %+v", end)
		}
	}
	return s
}

func (r *rig) tryReset() (environment.Outcome, error) {
	if r.env == nil {
		r.connect(false)
	}
	return r.env.Reset(r.Context(), []uint32{0}, []uint64{0})
}

func (r *rig) reset() seen {
	r.Helper()
	return r.see(r.tryReset())
}

func batch(values ...float64) (b space.Batch) {
	for _, value := range values {
		b = append(b, space.Column([]float64{value}))
	}
	return b
}

func (r *rig) step(values ...float64) seen {
	r.Helper()
	return r.see(r.env.Step(r.Context(), []uint32{0}, batch(values...)))
}

// wantTrue checks that a reading answers the latest READ?, at the given output.
func (r *rig) wantTrue(s seen, output float64) {
	r.Helper()
	want := output + float64(len(r.device.Calls("READ?")))/1000
	if s.cause != "" || fmt.Sprintf("%.4f", s.reading) != fmt.Sprintf("%.4f", want) {
		r.Fatalf("the reading is %v and the cause %q, want %v and none", s.reading, s.cause, want)
	}
}

func (r *rig) wantWrites(want string) {
	r.Helper()
	if got := strings.Join(r.device.Writes(), ", "); got != want {
		r.Fatalf("the device got\n%s\nwant\n%s", got, want)
	}
}

func (r *rig) wantText(got any, want string) {
	r.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		r.Fatalf("got %q, want it to hold %q", fmt.Sprint(got), want)
	}
}

// wantSafe checks the end state, and that the way there kept to the rate.
func (r *rig) wantSafe() {
	r.Helper()
	if set, on := r.device.Output("SET"), r.device.Output("OUT"); set != 0 || on != 0 {
		r.Fatalf("SET is %v and OUT is %v, want both 0; the device got %v", set, on, r.device.Writes())
	}
	r.must(r.device.CheckRamp(1, 0.5, 100))
}

func (r *rig) finish() {
	r.Helper()
	r.must(r.env.Close())
	r.env = nil
	r.wantSafe()
}

// on returns a script that departs from the usual at the nth call of a verb.
func on(verb string, n int, answer func(obey func() string) string) devicetest.Script {
	return func(call devicetest.Call, obey func() string) string {
		if call.Verb == verb && call.N == n {
			return answer(obey)
		}
		return obey()
	}
}

func say(text string) func(func() string) string { return func(func() string) string { return text } }
