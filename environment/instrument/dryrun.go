package instrument

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/perturb/perturb/environment/instrument/guard"
)

// DryRun writes the bytes that a short episode would send, one command to a
// line in Go's quoted form. It runs the real guard and driver, and opens nothing.
func (c *Config) DryRun(out io.Writer) error {
	if err := c.Validate(); err != nil {
		return err
	}
	p := &printer{Writer: bufio.NewWriter(out), config: c}
	standIn := &standIn{driver: newDriver(c, p)}
	for _, a := range c.Actions {
		standIn.outputs = append(standIn.outputs, a.Channel.Safe)
	}
	fmt.Fprintln(p, "# Nothing is opened. Outputs with a readback are taken to stand at their safe values.")
	if err := guard.Rehearse(c.guarded(), standIn, func(part string) { fmt.Fprintf(p, "\n# %s\n", part) }); err != nil {
		return err
	}
	var watched []int
	for i, o := range c.Observations {
		if o.Channel.AbortOutside != nil {
			watched = append(watched, i)
		}
	}
	if len(watched) > 0 {
		fmt.Fprintf(p, "\n# while running, whenever %v passes without a reading\n", c.Watch)
		_ = standIn.Measure(watched, make([]float64, len(c.Observations))) // It cannot fail.
	}
	if c.KeepAlive != nil {
		fmt.Fprintf(p, "\n# while running, every %v\n", c.KeepAlive.Every)
		_ = standIn.KeepAlive() // It cannot fail.
	}
	return p.Flush()
}

// standIn sends what the driver sends, and makes up healthy answers.
type standIn struct {
	*driver
	outputs []float64
}

func (s *standIn) Set(output int, value float64) error {
	s.outputs[output] = value
	return s.driver.Set(output, value)
}

func (s *standIn) Get(output int) (float64, error) {
	_, _ = s.driver.Get(output) // The printer's reply need not parse.
	return s.outputs[output], nil
}

func (s *standIn) Measure(inputs []int, values []float64) error {
	_ = s.driver.Measure(inputs, values) // The printer's reply need not parse.
	for _, i := range inputs {
		values[i] = 0
		if bounds := s.config.Observations[i].Channel.AbortOutside; bounds != nil {
			values[i] = bounds[0]
		}
	}
	return nil
}

// printer is a conversation with nobody.
type printer struct {
	*bufio.Writer
	config    *Config
	connected bool
}

func (p *printer) Tell(command string) error {
	fmt.Fprintf(p, "%q\n", command+string(p.config.Connect.WriteEnd))
	return nil
}

func (p *printer) Connect(context.Context) (string, error) {
	if !p.connected {
		p.connected = true
		p.identify() // A new connection is identified twice.
	}
	p.identify()
	return "", nil
}

func (p *printer) Drain() ([]string, error) {
	p.identify()
	return nil, nil
}

func (p *printer) identify() {
	if p.config.Identify != nil {
		_ = p.Tell(p.config.Identify.Query) // It cannot fail.
	}
}

func (p *printer) Ask(query string) (string, error)                { return "0", p.Tell(query) }
func (p *printer) Order(command string, _ func(string) bool) error { return p.Tell(command) }
func (p *printer) Doubt() error                                    { return nil }
func (p *printer) Close()                                          {}
