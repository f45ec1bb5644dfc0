package guard

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/space"
)

// The tests run on the simulated clock of package synctest, so times are exact.

func init() { slog.SetDefault(slog.New(slog.DiscardHandler)) }

type write struct {
	output int
	value  float64
	at     time.Time
}

// fake is a Go user's own driver.
type fake struct {
	sync.Mutex
	outputs  []float64
	reading  float64
	on       bool
	writes   []write
	measured []time.Time
	fed      []time.Time
	// fault, if set, says whether a call fails, and whether it runs all the same.
	fault func() (fails, runs bool)
}

func (f *fake) do(effect func()) error {
	time.Sleep(time.Millisecond)
	f.Lock()
	defer f.Unlock()
	if f.fault != nil {
		if fails, runs := f.fault(); fails {
			if runs {
				effect()
			}
			return errors.New("timeout")
		}
	}
	effect()
	return nil
}

func (f *fake) Connect(context.Context) (string, error) { return "fake", f.do(func() {}) }
func (f *fake) Start() error                            { return f.do(func() { f.on = true }) }
func (f *fake) Stop() error                             { return f.do(func() { f.on = false }) }
func (f *fake) KeepAlive() error                        { return f.do(func() { f.fed = append(f.fed, time.Now()) }) }
func (f *fake) Close() error                            { return nil }

func (f *fake) Set(output int, value float64) error {
	return f.do(func() {
		f.outputs[output] = value
		f.writes = append(f.writes, write{output, value, time.Now()})
	})
}

func (f *fake) Get(output int) (value float64, err error) {
	err = f.do(func() { value = f.outputs[output] })
	return value, err
}

func (f *fake) Measure(_ []int, values []float64) error {
	return f.do(func() { values[0], f.measured = f.reading, append(f.measured, time.Now()) })
}

func (f *fake) with(change func()) {
	f.Lock()
	defer f.Unlock()
	change()
}

func heater(timing Timing) Config {
	return Config{
		Device: "heater", Timing: timing,
		Outputs: []Output{{Name: "power", Limits: Range{0, 10}, MaxRate: new(1.0)}},
		Inputs:  []Input{{Name: "heat", AbortOutside: Range{-1, 1}}},
	}
}

// simulate opens a guard over a driver, on a simulated clock.
func simulate(t *testing.T, config Config, f *fake, play func(*testing.T, *Guard, environment.Environment)) {
	t.Setenv(StateVariable, t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		g, err := New(config, f)
		if err != nil {
			t.Fatal(err)
		}
		defer g.Close()
		env, err := g.Open(t.Context(), environment.Request{})
		if err != nil {
			t.Fatal(err)
		}
		defer env.Close()
		play(t, g, env)
	})
}

func step(t *testing.T, env environment.Environment, values ...float64) error {
	var actions space.Batch
	for _, value := range values {
		actions = append(actions, space.Column([]float64{value}))
	}
	return interruption(env.Step(t.Context(), []uint32{0}, actions))
}

func reset(t *testing.T, env environment.Environment) error {
	return interruption(env.Reset(t.Context(), []uint32{0}, []uint64{0}))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestThePeriodNeitherDriftsNorBursts(t *testing.T) {
	const period, steps = 100 * time.Millisecond, 80
	for _, c := range []struct{ delay, lost time.Duration }{
		{0, 0},
		{170 * time.Millisecond, 0}, // It is made up for.
		{950 * time.Millisecond, 951 * time.Millisecond}, // The grid starts anew.
	} {
		f := &fake{outputs: []float64{0}}
		simulate(t, heater(Timing{Period: period, Watch: time.Hour}), f, func(t *testing.T, _ *Guard, env environment.Environment) {
			must(t, reset(t, env))
			for i := range steps {
				if i == 10 {
					time.Sleep(c.delay)
				} else {
					time.Sleep(time.Duration(i%7) * 5 * time.Millisecond)
				}
				must(t, step(t, env, 0))
			}
		})
		for i := range steps {
			if gap := f.measured[i+1].Sub(f.measured[i]); gap < period*95/100 {
				t.Errorf("with a delay of %v, reading %d came after %v", c.delay, i+1, gap)
			}
		}
		if drift := f.measured[steps].Sub(f.measured[0]) - steps*period; drift != c.lost {
			t.Errorf("with a delay of %v, the drift is %v, want %v", c.delay, drift, c.lost)
		}
	}
}

func TestSettlingIsWaitedForOncePerStep(t *testing.T) {
	f := &fake{outputs: []float64{0}}
	simulate(t, heater(Timing{Settle: time.Minute, Watch: time.Hour}), f, func(t *testing.T, _ *Guard, env environment.Environment) {
		must(t, reset(t, env))
		began := time.Now()
		must(t, step(t, env, 0.5))
		if took := time.Since(began); len(f.writes) != 5 || took < time.Minute || took > time.Minute+time.Second {
			t.Errorf("%d writes took %v, want 5 and one settle", len(f.writes), took)
		}
	})
}

func TestReadingsAreWatchedWhateverIsGoingOn(t *testing.T) {
	for name, wait := range map[string]func(*testing.T, environment.Environment) error{
		"in a ramp":       func(t *testing.T, env environment.Environment) error { return step(t, env, 10) },
		"within a period": func(t *testing.T, env environment.Environment) error { return step(t, env, 1) },
		"between episodes": func(t *testing.T, env environment.Environment) error {
			time.Sleep(time.Minute)
			return reset(t, env)
		},
		"before the close": func(_ *testing.T, env environment.Environment) error {
			time.Sleep(time.Minute)
			return env.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fake{outputs: []float64{1}}
			simulate(t, heater(Timing{Period: time.Hour}), f, func(t *testing.T, g *Guard, env environment.Environment) {
				must(t, reset(t, env))
				hot := time.Now().Add(2500 * time.Millisecond)
				time.AfterFunc(time.Until(hot), func() { f.with(func() { f.reading = 2 }) })
				if err := wait(t, env); err == nil || !strings.Contains(err.Error(), "heat is 2, outside abort_outside") {
					t.Fatalf("got %v, want an abort", err)
				}
				noticed := f.measured[len(f.measured)-1].Sub(hot)
				if noticed > time.Second || f.on || f.outputs[0] != 0 || g.Halt() == nil {
					t.Errorf("noticed after %v; on %v, output %v, halt %v", noticed, f.on, f.outputs, g.Halt())
				}
			})
		})
	}
}

func TestAnAbortInTheLastStepFailsTheClose(t *testing.T) {
	f := &fake{outputs: []float64{0}}
	simulate(t, heater(Timing{}), f, func(t *testing.T, _ *Guard, env environment.Environment) {
		must(t, reset(t, env))
		f.with(func() { f.reading = 2 })
		if stepErr, err := step(t, env, 0), env.Close(); stepErr == nil || err == nil || !strings.Contains(err.Error(), "is halted") {
			t.Errorf("the step gave %v and the close %v, want an abort and a halt", stepErr, err)
		}
	})
}

func TestALogThatBlocksDoesNotHoldUpGoingSafe(t *testing.T) {
	f := &fake{outputs: []float64{1}, reading: 2}
	simulate(t, heater(Timing{}), f, func(t *testing.T, _ *Guard, env environment.Environment) {
		unread, stderr := io.Pipe()
		defer unread.Close()
		defer slog.SetDefault(slog.Default())
		slog.SetDefault(slog.New(slog.NewTextHandler(stderr, nil)))
		if err := reset(t, env); err == nil || f.on || f.outputs[0] != 0 {
			t.Errorf("got %v; on %v, output %v", err, f.on, f.outputs)
		}
	})
}

func TestTheWatchdogIsFedInRampsWaitsAndBetweenSteps(t *testing.T) {
	config := heater(Timing{Period: 20 * time.Second})
	config.KeepAlive = 300 * time.Millisecond
	f := &fake{outputs: []float64{0}}
	simulate(t, config, f, func(t *testing.T, _ *Guard, env environment.Environment) {
		last := time.Now()
		must(t, reset(t, env))
		must(t, step(t, env, 10))
		time.Sleep(5 * time.Second)
		must(t, env.Close())
		for _, fed := range append(f.fed, time.Now()) {
			if gap := fed.Sub(last); gap > config.KeepAlive+10*time.Millisecond {
				t.Fatalf("the watchdog went unfed for %v", gap)
			}
			last = fed
		}
	})
}

func TestADriversPanicBetweenStepsEndsAtSafe(t *testing.T) {
	f := &fake{outputs: []float64{1}}
	simulate(t, heater(Timing{}), f, func(t *testing.T, _ *Guard, env environment.Environment) {
		must(t, reset(t, env))
		f.with(func() {
			f.fault = func() (bool, bool) {
				f.fault = nil
				panic("at 25 \xb0C")
			}
		})
		time.Sleep(time.Minute)
		if err := step(t, env, 1); err == nil || err.Error() != "the driver panicked: at 25 ?C" || f.on || f.outputs[0] != 0 {
			t.Errorf("got %v; on %v, output %v", err, f.on, f.outputs)
		}
	})
}

func TestARampStartsFromWhereTheKnobWasTurned(t *testing.T) {
	f := &fake{outputs: []float64{0}}
	simulate(t, heater(Timing{}), f, func(t *testing.T, _ *Guard, env environment.Environment) {
		must(t, reset(t, env))
		f.with(func() { f.outputs[0] = 7 })
		must(t, step(t, env, 5))
		if first := f.writes[0].value; first != 6.9 {
			t.Errorf("the first write is %v, want 6.9", first)
		}
	})
}

// TestNoRunOfFaultsBreaksTheRules plays random outputs, actions and timeouts.
func TestNoRunOfFaultsBreaksTheRules(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		config, f := heater(Timing{}), &fake{}
		config.Outputs = nil
		for _, name := range []string{"a", "b", "c"}[:1+random.IntN(3)] {
			o := Output{Name: name, Decimals: new(random.IntN(3)), Safe: float64(random.IntN(3) - 1),
				Limits: Range{-1 - 2*random.Float64(), 1 + 2*random.Float64()}, MaxRate: new(0.5 + 9*random.Float64())}
			f.outputs = append(f.outputs, float64(random.IntN(3)-1))
			if random.IntN(3) == 0 {
				o.Start = new(f.outputs[len(f.outputs)-1])
			}
			config.Outputs = append(config.Outputs, o)
		}
		last := make([]write, len(f.outputs))
		simulate(t, config, f, func(t *testing.T, _ *Guard, env environment.Environment) {
			for i, value := range f.outputs {
				last[i] = write{i, value, time.Now().Add(-time.Millisecond)}
			}
			quiet := 0 // A fault is followed by enough good calls to get somewhere.
			f.with(func() {
				f.fault = func() (bool, bool) {
					if quiet--; quiet > 0 || random.IntN(20) > 0 {
						return false, true
					}
					quiet = 12
					return true, random.IntN(2) == 0
				}
			})
			for ended, i := true, 0; i < 12; i++ {
				if ended {
					ended = reset(t, env) != nil
					continue
				}
				var values []float64
				f.with(func() {
					for _, c := range env.Spec().Actions {
						values = append(values, c.Low[0]+random.Float64()*(c.High[0]-c.Low[0]))
					}
				})
				ended = step(t, env, values...) != nil
			}
			must(t, env.Close())
		})
		for _, w := range f.writes {
			o, before := config.Outputs[w.output], last[w.output]
			if !o.Limits.contains(w.value) || math.Abs(w.value-before.value) > *o.MaxRate*w.at.Sub(before.at).Seconds()+1e-9 {
				t.Fatalf("seed %d: %+v follows %+v, with the limits %v and the rate %v", seed, w, before, o.Limits, *o.MaxRate)
			}
			last[w.output] = w
		}
		for i, o := range config.Outputs {
			if len(f.writes) > 0 && f.outputs[i] != o.Safe || f.on {
				t.Fatalf("seed %d: the outputs end at %v, and on is %v", seed, f.outputs, f.on)
			}
		}
	}
}

func TestFormatHasNoExponentAndNoNegativeZero(t *testing.T) {
	o := Output{Decimals: new(1)}
	for value, want := range map[float64]string{30: "30.0", -0.04: "0.0", 1e7: "10000000.0", 2.26: "2.3"} {
		if got := o.Format(value); got != want {
			t.Errorf("%v is written as %s, want %s", value, got, want)
		}
	}
}
