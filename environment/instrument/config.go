// Package instrument makes an environment of any device that speaks lines of
// text, from a short description of it. Start with [Load] and [New].
//
// The safety rules are package guard's, and the wire is package line's.
package instrument

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/instrument/guard"
	"github.com/perturb/perturb/environment/instrument/line"
	"github.com/perturb/perturb/settings"
)

// Kind is the value of the key `kind` that names this environment.
const Kind = "instrument"

// placeholder stands for the value in a write, and in the reply to one.
const placeholder = "{value}"

// Config describes a device. It is an instrument file without the key `kind`.
type Config struct {
	Connect      Connect        `yaml:"connect" required:"true"`
	Identify     *line.Identify `yaml:"identify,omitempty"`
	guard.Timing `yaml:",inline"`

	Actions      Channels[Action]      `yaml:"actions,omitempty"`
	Observations Channels[Observation] `yaml:"observations" required:"true"`

	OnStart []string `yaml:"on_start,omitempty"`
	OnStop  []string `yaml:"on_stop,omitempty"`
	// ErrorQuery takes one entry from the device's error queue, as SYST:ERR? does.
	ErrorQuery string     `yaml:"error_query,omitempty"`
	KeepAlive  *KeepAlive `yaml:"keep_alive,omitempty"`
}

// Connect says how to reach the device.
type Connect struct {
	line.Config `yaml:",inline"`
	// Reconnect is how long a device that stopped answering is waited for.
	Reconnect time.Duration `yaml:"reconnect"`
}

// Action is an output, and the commands that set it and read it back.
type Action struct {
	Write string `yaml:"write" required:"true"`
	// Reply is the line that answers a write; nil if the device stays silent.
	Reply        *string `yaml:"reply,omitempty"`
	Readback     string  `yaml:"readback,omitempty"`
	Pick         `yaml:",inline"`
	guard.Output `yaml:",inline"`
}

// Observation is an input, and the query that reads it.
type Observation struct {
	Query       string `yaml:"query" required:"true"`
	Pick        `yaml:",inline"`
	guard.Input `yaml:",inline"`
}

// KeepAlive is a command that feeds the device's own watchdog.
type KeepAlive struct {
	Command string        `yaml:"command" required:"true"`
	Reply   *string       `yaml:"reply,omitempty"`
	Every   time.Duration `yaml:"every" required:"true"`
}

// Channels is a mapping from names to channels that keeps the order written.
type Channels[T any] []Named[T]

// Named is a channel with its name.
type Named[T any] struct {
	Name    string
	Channel T
}

// DecodeSection implements [settings.Decoder].
func (c *Channels[T]) DecodeSection(s settings.Section) error {
	var byName map[string]T
	if err := s.Decode(&byName); err != nil {
		return err
	}
	*c = nil
	for name := range s.Entries() {
		*c = append(*c, Named[T]{name, byName[name]})
	}
	return nil
}

// MarshalYAML implements [yaml.Marshaler].
func (c Channels[T]) MarshalYAML() (any, error) {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, named := range c {
		var key, value yaml.Node
		if err := cmp.Or(key.Encode(named.Name), value.Encode(named.Channel)); err != nil {
			return nil, err
		}
		mapping.Content = append(mapping.Content, &key, &value)
	}
	return mapping, nil
}

// Validate fills in the defaults and reports the first fault.
func (c *Connect) Validate() error {
	c.Reconnect = cmp.Or(c.Reconnect, guard.DefaultReconnect)
	return cmp.Or(c.Config.Validate(), settings.Within("reconnect", c.Reconnect, time.Millisecond, 24*time.Hour))
}

// Validate fills in the defaults and reports the first fault.
func (a *Action) Validate() error {
	switch {
	case !strings.Contains(a.Write, placeholder):
		return settings.Errorf("write", "is %q, want %s where the value goes", a.Write, placeholder)
	case a.Readback == "" && a.Start == nil:
		return settings.Errorf("readback", "is missing; if the output cannot be read, give its present value as start")
	case a.Readback != "" && a.Start != nil:
		return settings.Errorf("start", "is only for an output without a readback")
	case a.Readback == "" && a.Pick != Pick{}:
		return settings.Errorf("readback", "is missing, and field and pattern apply to its reply")
	}
	return cmp.Or(a.Pick.Validate(), a.Output.Validate())
}

// Validate fills in the defaults and reports the first fault. It opens nothing.
func (c *Config) Validate() error {
	var root settings.Section
	err := cmp.Or(root.Get("connect").Locate(c.Connect.Validate()), c.Timing.Validate())
	for i := range c.Actions {
		err = cmp.Or(err, root.Get("actions", c.Actions[i].Name).Locate(c.Actions[i].Channel.Validate()))
	}
	for i := range c.Observations {
		err = cmp.Or(err, root.Get("observations", c.Observations[i].Name).Locate(c.Observations[i].Channel.Validate()))
	}
	if c.KeepAlive != nil {
		err = cmp.Or(err, settings.Within("keep_alive.every", c.KeepAlive.Every, time.Millisecond, 24*time.Hour))
	}
	if err = cmp.Or(err, c.validateCommands()); err != nil {
		return err
	}
	guarded := c.guarded()
	return guarded.Validate()
}

func (c *Config) validateCommands() (err error) {
	check := func(key, command string) {
		if err == nil && strings.Contains(command, placeholder) {
			err = settings.Errorf(key, "is %q, but only a write takes %s", command, placeholder)
		}
		err = cmp.Or(err, c.Connect.CheckCommand(key, command))
	}
	if c.Identify != nil {
		check("identify.query", c.Identify.Query)
	}
	for _, a := range c.Actions {
		err = cmp.Or(err, c.Connect.CheckCommand("actions."+a.Name+".write", a.Channel.Write))
		if a.Channel.Readback != "" {
			check("actions."+a.Name+".readback", a.Channel.Readback)
		}
	}
	for _, o := range c.Observations {
		check("observations."+o.Name+".query", o.Channel.Query)
	}
	for i, command := range c.OnStart {
		check("on_start."+strconv.Itoa(i), command)
	}
	for i, command := range c.OnStop {
		check("on_stop."+strconv.Itoa(i), command)
	}
	if c.ErrorQuery != "" {
		check("error_query", c.ErrorQuery)
	}
	if c.KeepAlive != nil {
		check("keep_alive.command", c.KeepAlive.Command)
	}
	return err
}

// Spec describes the environment that a valid configuration makes, all but the
// device's identity. It opens nothing.
func (c *Config) Spec() environment.Spec {
	guarded := c.guarded()
	return guarded.Spec()
}

// guarded returns the part of the configuration that the guard enforces.
func (c *Config) guarded() guard.Config {
	// Beside its own queries, a call may identify the device and ask for errors.
	exchanges := 2 + max(len(c.Observations), len(c.OnStart), len(c.OnStop))
	guarded := guard.Config{
		Device:    cmp.Or(c.Connect.TCP, c.Connect.Serial),
		Timing:    c.Timing,
		CallTime:  time.Duration(exchanges) * (c.Connect.Timeout + c.Connect.Pause),
		Reconnect: c.Connect.Reconnect + c.Connect.StartupDelay,
	}
	if c.KeepAlive != nil {
		guarded.KeepAlive = c.KeepAlive.Every
	}
	for _, a := range c.Actions {
		a.Channel.Name = a.Name
		guarded.Outputs = append(guarded.Outputs, a.Channel.Output)
	}
	for _, o := range c.Observations {
		o.Channel.Name = o.Name
		guarded.Inputs = append(guarded.Inputs, o.Channel.Input)
	}
	return guarded
}
