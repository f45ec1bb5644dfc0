package guard

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
)

// longest bounds every time that is configured.
const longest = 7 * 24 * time.Hour

// Config is what a guard enforces.
type Config struct {
	// Device names the hardware, the same in every program on this host that
	// might drive it. The lock and the halt are kept under this name.
	Device string
	Timing
	Outputs []Output
	Inputs  []Input

	// KeepAlive is the time between calls of [Driver.KeepAlive]; zero for none.
	KeepAlive time.Duration
	// CallTime is the longest that one call of the driver takes; 10 s by default.
	CallTime time.Duration
	// Reconnect is how long a lost device is waited for; 30 s by default.
	Reconnect time.Duration
}

// Timing says when readings are taken.
type Timing struct {
	// Period is the time from one step's reading to the next. Zero means as
	// fast as the device answers.
	Period time.Duration `yaml:"period"`
	// Settle is the least time from a step's last write to its reading.
	Settle time.Duration `yaml:"settle"`
	// Watch is the longest that an input with AbortOutside goes unread while the
	// device runs; 1 s by default.
	Watch time.Duration `yaml:"watch"`
}

// Input is a quantity that is measured.
type Input struct {
	Name string `yaml:"-"`
	Unit string `yaml:"unit,omitempty"`
	// AbortOutside, if given, is the range beyond which a reading halts the device.
	AbortOutside Range `yaml:"abort_outside,omitempty,flow"`
}

// DefaultReconnect is the default of [Config.Reconnect].
const DefaultReconnect = 30 * time.Second

// Validate fills in the defaults and reports the first fault.
func (t *Timing) Validate() error {
	t.Watch = cmp.Or(t.Watch, time.Second)
	return cmp.Or(
		settings.Within("period", t.Period, 0, longest),
		settings.Within("settle", t.Settle, 0, longest),
		settings.Within("watch", t.Watch, time.Millisecond, longest),
	)
}

// Validate fills in the defaults and reports the first fault.
func (c *Config) Validate() error {
	c.CallTime = cmp.Or(c.CallTime, 10*time.Second)
	c.Reconnect = cmp.Or(c.Reconnect, DefaultReconnect)
	if c.Device == "" {
		return settings.Errorf("device", "is missing")
	}
	if err := c.Timing.Validate(); err != nil {
		return err
	}
	var root settings.Section
	c.Outputs = slices.Clone(c.Outputs) // The defaults go into a copy.
	for i := range c.Outputs {
		if err := c.Outputs[i].Validate(); err != nil {
			return root.Get("actions", c.Outputs[i].Name).Locate(err)
		}
	}
	for _, input := range c.Inputs {
		if err := input.AbortOutside.Validate(); err != nil {
			return root.Get("observations", input.Name, "abort_outside").Locate(err)
		}
	}
	if len(c.Inputs) == 0 {
		return settings.Errorf("observations", "is empty, want at least one")
	}
	spec := c.Spec()
	if err := spec.Observations.Validate(); err != nil {
		return settings.Errorf("observations", "is refused: %v", err)
	}
	if err := spec.Actions.Validate(); err != nil {
		return settings.Errorf("actions", "is refused: %v", err)
	}
	return nil
}

// Spec describes the environment that a valid configuration makes, all but the
// device's identity.
func (c *Config) Spec() environment.Spec {
	spec := environment.Spec{Times: true, Capacity: 1}
	for _, input := range c.Inputs {
		spec.Observations = append(spec.Observations, space.Channel{Name: input.Name, Unit: input.Unit})
	}
	call := c.CallTime.Seconds()
	var usualRamp, longestRamp, calls float64
	for i := range c.Outputs {
		o := &c.Outputs[i]
		spec.Actions = append(spec.Actions, o.channel())
		span := o.Limits[1] - o.Limits[0]
		usualRamp = max(usualRamp, o.travel(usualMove(o)).Seconds())
		longestRamp = max(longestRamp, o.travel(span).Seconds())
		// Each write is read back, and may be held up by a watch and a keep-alive.
		calls += 4*(span/o.stride()+1) + 4*maxStalls
	}
	move := longestRamp + calls*call
	stop := move + c.Reconnect.Seconds() + 8*call
	spec.Period = max(c.Period, c.Settle+seconds(usualRamp))
	spec.StopTimeout = seconds(stop)
	// A step may first wait for the watch to go safe, and fail and go safe itself.
	spec.StepTimeout = seconds(c.Reconnect.Seconds() + move + (c.Period + c.Settle).Seconds() + 2*stop)
	return spec
}

// usualMove returns the mean distance between two uniform choices, taking the
// levels to be evenly spaced.
func usualMove(o *Output) float64 {
	if len(o.Levels) == 0 {
		return (o.Limits[1] - o.Limits[0]) / 3
	}
	n := float64(len(o.Levels))
	return (slices.Max(o.Levels) - slices.Min(o.Levels)) * (n + 1) / (3 * n)
}

// seconds converts a time, saturating at ten years.
func seconds(s float64) time.Duration {
	return time.Duration(math.Ceil(min(s, 10*365*24*3600) * 1e9))
}
