package instrument

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/instrument/devicetest"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

func TestNothingMovesUntilARunStartsAndThenFromWhereItStands(t *testing.T) {
	r := newRig(t, nil)
	r.connect(false)
	if spec := r.env.Spec(); spec.Identity != devicetest.Identity || spec.Capacity != 1 || spec.Reproducible || !spec.Times {
		t.Fatalf("the spec is %+v", spec)
	}
	r.must(r.env.Close())
	r.connect(false)
	r.wantWrites("")
	r.wantTrue(r.reset(), 1)
	r.wantWrites("OUT 1")
	r.wantTrue(r.step(2.3), 2.3)
	r.wantTrue(r.reset(), 2.3) // Between episodes the output holds.
	r.finish()
	r.wantWrites("OUT 1, SET 1.5, SET 2.0, SET 2.3, SET 1.8, SET 1.3, SET 0.8, SET 0.3, SET 0.0, OUT 0")
}

func TestAValuePastTheLimitNeverReachesTheWire(t *testing.T) {
	for name, value := range map[string]float64{"past": 5.5, "below": -0.01, "past once rounded": 4.96} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, nil, "[0, 5]", "[0, 4.97]")
			r.open = r.instrument.Open // Past the checks of the client and the server.
			r.reset()
			if _, err := r.env.Step(t.Context(), []uint32{0}, batch(value)); !errors.Is(err, transport.ErrInvalid) {
				t.Errorf("got %v, want a refusal", err)
			}
			r.finish()
			r.wantWrites("OUT 1, SET 0.5, SET 0.0, OUT 0")
		})
	}
}

func TestAnOutputOutsideItsLimitsIsLeftToSafe(t *testing.T) {
	r := newRig(t, nil, "[0, 5]", "[0, 0.2]")
	_, err := r.tryReset()
	r.wantText(err, "drive stands at 1, outside its limits [0, 0.2]")
	r.wantWrites("")
	r.must(r.instrument.Safe(t.Context()))
	r.wantWrites("SET 0.5, SET 0.0, OUT 0")
}

func TestRequestsCannotChangeTheInstrument(t *testing.T) {
	r := newRig(t, nil)
	for _, request := range []environment.Request{{Kind: "spin"}, {Config: []byte(`{"connect": {}}`)}, {Config: []byte(`[]`)}} {
		request.Lanes = 1
		if _, err := r.open(t.Context(), request); !errors.Is(err, transport.ErrInvalid) {
			t.Errorf("%+v: got %v, want a refusal", request, err)
		}
	}
	if calls := r.device.Calls(); len(calls) > 0 {
		t.Errorf("the device got %v", calls)
	}
}

func TestARampOfFiveWaitsForOneSettle(t *testing.T) {
	const settle = 2 * time.Second
	r := newRig(t, nil, "watch: 1h", "watch: 1h\nsettle: 2s")
	r.reset()
	r.wantTrue(r.step(3.5), 3.5)
	sets, reads := r.device.Calls("SET"), r.device.Calls("READ?")
	if len(sets) != 5 || len(reads) != 2 {
		t.Fatalf("there are %d writes and %d readings, want 5 and 2", len(sets), len(reads))
	}
	// Settling after each write would put four settles into the ramp.
	if ramp, wait := sets[4].At.Sub(sets[0].At), reads[1].At.Sub(sets[4].At); wait < settle || ramp >= 4*settle {
		t.Errorf("the ramp took %v and the wait %v", ramp, wait)
	}
	r.finish()
}

func TestSeveralChannelsMoveTogetherAndShareAQuery(t *testing.T) {
	r := newRig(t, func(call devicetest.Call, obey func() string) string {
		if call.Verb == "BOTH?" {
			return "+146,-12.5 mV\n"
		}
		return obey()
	}, "observations:", `  aux: {write: "AUX {value}", readback: "AUX?", limits: [-1, 1], safe: 0}
observations:
  count: {query: "BOTH?", field: 1}
  offset: {query: "BOTH?", field: 2, unit: V}`)
	r.reset()
	got := r.step(1.5, -0.25).Observations
	if count, offset := space.View[float64](got[0])[0], space.View[float64](got[1])[0]; count != 146 || offset != -0.0125 {
		t.Errorf("the readings are %v and %v", count, offset)
	}
	if asked, aux := len(r.device.Calls("BOTH?")), r.device.Output("AUX"); asked != 2 || aux != -0.25 {
		t.Errorf("the query was asked %d times, and AUX is %v", asked, aux)
	}
	r.finish()
	if aux := r.device.Output("AUX"); aux != 0 {
		t.Errorf("AUX is left at %v", aux)
	}
}

func TestAWriteOnlyOutputRampsFromWhereItWasLeft(t *testing.T) {
	r := newRig(t, nil, "readback: SET?", "start: 1")
	r.reset()
	r.step(2)
	r.finish()
	r.reset()
	r.step(1)
	r.finish()
	r.restart()
	r.connect(true)
	r.reset()
	r.step(0.5)
	r.finish()
	r.wantWrites("OUT 1, SET 1.5, SET 2.0, SET 1.5, SET 1.0, SET 0.5, SET 0.0, OUT 0, " +
		"OUT 1, SET 0.5, SET 1.0, SET 0.5, SET 0.0, OUT 0, OUT 1, SET 0.5, SET 0.0, OUT 0")
}

func TestTheWatchdogIsFedOnlyWhileRunning(t *testing.T) {
	r := newRig(t, nil, "watch: 1h", "watch: 1h\nkeep_alive: {command: PING, every: 5ms}")
	r.reset()
	r.must(r.device.Await(t.Context(), func(c devicetest.Call) bool { return c.Verb == "PING" && c.N == 3 }))
	r.wantTrue(r.step(2), 2)
	r.finish()
	if writes := r.device.Writes(); writes[0] != "OUT 1" || writes[len(writes)-1] != "OUT 0" {
		t.Errorf("the device got %v", writes)
	}
}

func TestADeviceInUseIsRefused(t *testing.T) {
	r := newRig(t, nil)
	r.reset()
	r.text = strings.Replace(r.text, "127.0.0.1", "localhost", 1)
	for _, open := range []environment.Opener{r.open, r.another().Open} {
		_, err := open(t.Context(), environment.Request{Lanes: 1})
		if r.wantText(err, "is in use"); !errors.Is(err, transport.ErrExhausted) {
			t.Errorf("%v is of the wrong kind", err)
		}
	}
	r.wantTrue(r.step(1), 1)
	r.finish()
}

func TestAnOpenWaitsForTheLastHolderToGoSafe(t *testing.T) {
	// The way down takes longer than a device in use is waited for.
	r := newRig(t, nil, "max_rate: 100", "max_rate: 0.3")
	r.reset()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.env.Step(ctx, []uint32{0}, batch(1)); err == nil {
		t.Fatal("a cancelled step succeeded")
	}
	r.must(r.device.Await(t.Context(), func(c devicetest.Call) bool { return c.Text == "SET 0.9" }))
	r.connect(false)
	r.wantSafe()
}

func TestProbeOnlyAsks(t *testing.T) {
	r := newRig(t, nil, "observations:", "observations:\n  typo: {query: \"RAED?\"}", "timeout: 30s", "timeout: 2s")
	var out bytes.Buffer
	r.wantText(r.instrument.Probe(t.Context(), &out), "a run would stop at typo")
	for _, want := range []string{devicetest.Identity, `"+1.000000E+00"  1`, `FAULT: "RAED?" got no reply`, "1.001"} {
		r.wantText(&out, want)
	}
	r.wantWrites("")
}

func TestDryRunPrintsWhatARunSends(t *testing.T) {
	r := newRig(t, nil, "safe: 0", "safe: 1\n    levels: [0.5, 2.2]", ", abort_outside: [-1, 9]", "")
	var out bytes.Buffer
	r.must(r.instrument.driver.config.DryRun(&out))
	if calls := r.device.Calls(); len(calls) > 0 {
		t.Fatalf("a dry run sent %v", calls)
	}
	var printed, sent []string
	for text := range strings.Lines(out.String()) {
		if command, err := strconv.Unquote(strings.TrimSpace(text)); err == nil {
			printed = append(printed, command)
		}
	}
	r.reset()
	for level := range byte(2) {
		r.see(r.env.Step(t.Context(), []uint32{0}, space.Batch{{level}}))
	}
	r.must(r.env.Close())
	for _, call := range r.device.Calls() {
		sent = append(sent, call.Text+"\n")
	}
	if diff := cmp.Diff(sent, printed); diff != "" {
		t.Error(diff)
	}
}
