package instrument

import (
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/perturb/perturb/environment/instrument/devicetest"
)

// withheld returns a script that answers the nth call of a verb only after some
// more calls have come, and those in order behind it.
func withheld(verb string, n, calls int) devicetest.Script {
	var backlog string
	left := -1
	return func(call devicetest.Call, obey func() string) string {
		if call.Verb == verb && call.N == n {
			left = calls
		}
		answer := backlog + obey()
		if backlog = ""; left > 0 {
			left--
			backlog, answer = answer, ""
		}
		return answer
	}
}

func TestALateReplyShiftsNothingAndRepeatsNothing(t *testing.T) {
	for name, calls := range map[string]int{"one timeout": 1, "two timeouts": 2, "past a reconnection": 4} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, withheld("READ?", 2, calls), "timeout: 30s", "timeout: 2s")
			r.reset()
			late := r.step(1.5)
			if r.wantText(late.cause, `"READ?" got no reply within 2s`); !math.IsNaN(late.reading) {
				t.Errorf("the reading is %v, want NaN", late.reading)
			}
			r.wantWrites("OUT 1, SET 1.5, SET 1.0, SET 0.5, SET 0.0, OUT 0")
			if asked := len(r.device.Calls("READ?")); asked != 2 {
				t.Errorf("%d readings were asked for, want 2", asked)
			}
			r.wantTrue(r.reset(), 0)
			r.wantTrue(r.step(1), 1)
			r.finish()
		})
	}
}

func TestWithoutIdentifyALostReplyEndsTheRun(t *testing.T) {
	r := newRig(t, on("READ?", 2, say("")), `identify: {query: "*IDN?", expect: acme}`, "",
		"timeout: 30s", "timeout: 2s", "on_start: [OUT 1]", "", "on_stop: [OUT 0]", "")
	r.reset()
	r.wantText(r.step(1.5).cause, "got no reply")
	r.wantSafe()
	_, err := r.tryReset()
	r.wantText(err, "add identify")
}

func TestWithoutIdentifyALateReplyIsNoStartForARamp(t *testing.T) {
	// The reading comes only once the way down has asked where the output stands.
	late, owed := false, ""
	r := newRig(t, func(call devicetest.Call, obey func() string) string {
		switch {
		case call.Verb == "READ?" && call.N == 2:
			late = true
			return ""
		case call.Verb == "SET?" && late:
			late, owed = false, obey()
			return "4.9\n"
		}
		answer := owed + obey()
		owed = ""
		return answer
	}, `identify: {query: "*IDN?", expect: acme}`, "", "error_query: ERR?", "",
		"timeout: 30s", "timeout: 2s", "on_start: [OUT 1]", "", "on_stop: [OUT 0]", "")
	r.reset()
	r.wantText(r.step(1.5).cause, "got no reply")
	r.wantWrites("SET 1.5, SET 1.0, SET 0.5, SET 0.0")
}

func TestAFaultEndsTheEpisodeWithItsCause(t *testing.T) {
	complain := func(call devicetest.Call, obey func() string) string {
		if call.Verb == "ERR?" && call.N == 5 {
			return "-222,\"Data out of range\"\n"
		}
		return obey()
	}
	for name, c := range map[string]struct {
		script devicetest.Script
		cause  string
	}{
		"ignored setpoint": {on("SET", 1, say("")), "drive was set to 1.5 but reads back as 1"},
		"error queue":      {complain, `after "SET 1.5" the device's error queue holds -222,"Data out of range"`},
		"overload":         {on("READ?", 2, say("+9.9E37\n")), "response is +9.9E+37, which means overload"},
		"negative":         {on("READ?", 2, say("-9.90000000E+37\n")), "overload"},
		"not a number":     {on("READ?", 2, say("9.91E37\n")), "not a number"},
		"complaint":        {on("READ?", 2, say("ERR 5\n")), "does not look like a reading"},
		"undeclared reply": {on("SET", 1, func(obey func() string) string { return obey() + "1.5\n" }), "declare it as the reply"},
		"endless line":     {on("READ?", 2, say(strings.Repeat("1", 2<<20))), "longer than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.script)
			r.reset()
			fault := r.step(1.5)
			if r.wantText(fault.cause, c.cause); !math.IsNaN(fault.reading) {
				t.Errorf("the reading is %v, want NaN", fault.reading)
			}
			r.wantSafe()
			r.wantTrue(r.reset(), 0)
			r.wantTrue(r.step(1), 1)
			r.finish()
		})
	}
}

func TestWhatAnEarlierUserLeftIsNotOurs(t *testing.T) {
	r := newRig(t, on("*IDN?", 1, func(obey func() string) string { return devicetest.Identity + "\n7.7\n" + obey() }))
	r.device.Complain(`-410,"Query INTERRUPTED"`)
	r.wantTrue(r.reset(), 1)
	r.finish()
}

func TestEchoesAndPrompts(t *testing.T) {
	for name, decorate := range map[string]func(n int, command, answer string) string{
		"a prompt from the second reply on": func(n int, command, answer string) string { return command + "\r\n" + answer + "> " },
		"an echo on the reply's line":       func(n int, command, answer string) string { return command + "\r" + answer + "> " },
		"now and then": func(n int, command, answer string) string {
			return []string{answer, command + "\n" + answer, answer + "> ", "> " + command + "\n\n" + answer}[n%4]
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := 0
			r := newRig(t, func(call devicetest.Call, obey func() string) string {
				n++
				return decorate(n, call.Text, obey())
			}, "timeout: 30s", `timeout: 30s, echo: true, prompt: "> "`)
			r.wantTrue(r.reset(), 1)
			for _, value := range []float64{2, 2, 0.5} {
				r.wantTrue(r.step(value), value)
			}
			r.finish()
		})
	}
	t.Run("undeclared", func(t *testing.T) {
		r := newRig(t, func(call devicetest.Call, obey func() string) string { return call.Text + "\n" + obey() })
		_, err := r.instrument.driver.Connect(t.Context())
		r.wantText(err, "set connect.echo to true")
	})
}

func TestDeclaredReplies(t *testing.T) {
	for declared, sent := range map[string]string{`""`: "\r\n", "OK": "ok\n", `"set {value}"`: "set 1.50\n"} {
		t.Run(declared, func(t *testing.T) {
			r := newRig(t, func(call devicetest.Call, obey func() string) string {
				switch {
				case call.Verb == "SET" && call.N == 2:
					return "NO\n"
				case call.Verb == "SET" || call.Verb == "OUT":
					return obey() + sent
				}
				return obey()
			}, "decimals: 1", "decimals: 1\n    reply: "+declared)
			r.reset()
			r.wantTrue(r.step(1.5), 1.5)
			r.wantText(r.step(1.6).cause, `"SET 1.6" was answered with "NO"`)
			r.finish()
		})
	}
}

func TestACutLinkThatComesBack(t *testing.T) {
	var r *rig
	cut := make(chan struct{})
	r = newRig(t, on("SET", 3, func(obey func() string) string {
		defer close(cut)
		r.device.Cut(true)
		return obey()
	}))
	go func() {
		<-cut
		r.device.Cut(false)
	}()
	r.reset()
	r.wantText(r.step(5).cause, "connection was lost")
	r.wantWrites("OUT 1, SET 1.5, SET 2.0, SET 2.5, SET 2.0, SET 1.5, SET 1.0, SET 0.5, SET 0.0, OUT 0")
	r.wantTrue(r.reset(), 0)
	r.finish()
}

func TestAnotherDeviceAtTheAddressGetsNoCommand(t *testing.T) {
	var swapped atomic.Bool
	r := newRig(t, func(call devicetest.Call, obey func() string) string {
		return map[bool]string{true: "ACME,Other\n", false: obey()}[swapped.Load()]
	}, "timeout: 30s", "timeout: 30s, reconnect: 50ms")
	r.reset()
	swapped.Store(true)
	r.device.Cut(true)
	r.device.Cut(false)
	r.wantText(r.step(2).cause, `the device is now "ACME,Other"`)
	r.wantText(r.env.Close(), "MAY NOT BE SAFE")
	r.wantWrites("OUT 1")
}

func TestADeviceThatHearsButCannotAnswerIsStillRampedDown(t *testing.T) {
	var mute atomic.Bool
	r := newRig(t, func(_ devicetest.Call, obey func() string) string {
		return map[bool]string{false: obey()}[mute.Load()]
	}, "timeout: 30s", "timeout: 2s, reconnect: 1ms")
	r.reset()
	mute.Store(true)
	r.wantText(r.step(2).cause, "MAY NOT BE SAFE")
	r.must(r.device.Await(t.Context(), func(c devicetest.Call) bool { return c.Text == "OUT 0" }))
	r.wantWrites("OUT 1, SET 0.5, SET 0.0, OUT 0")
	mute.Store(false)
	r.wantText(r.env.Close(), "is halted")
}

func TestAnAbortHaltsUntilResume(t *testing.T) {
	r := newRig(t, on("READ?", 2, say("9.5\n")))
	r.reset()
	abort := r.step(1.5)
	if r.wantText(abort.cause, "response is 9.5, outside abort_outside [-1, 9]"); abort.reading != 9.5 {
		t.Errorf("the reading is %v, want the one that caused the abort", abort.reading)
	}
	for range 2 {
		_, err := r.tryReset()
		r.wantText(err, "orchestrator resume")
		r.env = nil
		r.restart()
	}
	r.must(r.instrument.Safe(t.Context()))
	r.wantText(r.instrument.Halt(), "is halted")
	r.wantWrites("OUT 1, SET 1.5, SET 1.0, SET 0.5, SET 0.0, OUT 0, OUT 0")
	r.connect(true)
	r.wantTrue(r.reset(), 0)
	r.finish()
}

func TestAnOutputThatStaysUpIsReportedLoudly(t *testing.T) {
	r := newRig(t, func(call devicetest.Call, obey func() string) string {
		if call.Verb == "SET" && call.Value < 1 {
			return ""
		}
		return obey()
	})
	r.reset()
	r.wantText(r.env.Close(), "MAY NOT BE SAFE, check it by hand: drive did not reach its safe value 0")
	r.wantWrites("OUT 1, SET 0.5, SET 0.5, SET 0.5, OUT 0")
	<-r.instrument.Failed()
	r.wantText(r.instrument.Halt(), "is halted")
	r.wantText(r.instrument.Close(), "MAY NOT BE SAFE")
}
