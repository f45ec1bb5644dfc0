// Package line talks to a device in lines of text, over TCP or a serial port,
// and never takes one question's answer for another's. Start with [New].
package line

import (
	"cmp"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/perturb/perturb/settings"
)

// Config says how to reach a device, and how it frames what it says.
type Config struct {
	TCP    string `yaml:"tcp,omitempty"`    // HOST:PORT.
	Serial string `yaml:"serial,omitempty"` // Such as /dev/ttyUSB0 or COM3.

	Baud     int    `yaml:"baud,omitempty"`      // 9600 by default.
	DataBits int    `yaml:"data_bits,omitempty"` // 8 by default.
	Parity   string `yaml:"parity,omitempty"`    // none (the default), even or odd.
	StopBits int    `yaml:"stop_bits,omitempty"` // 1 by default.

	WriteEnd Quoted `yaml:"write_end"` // A line feed by default.
	ReadEnd  Quoted `yaml:"read_end"`  // A line feed by default.
	Echo     bool   `yaml:"echo"`      // The device may repeat commands.
	Prompt   Quoted `yaml:"prompt"`    // The device may print this before a line.

	Timeout      time.Duration `yaml:"timeout"`       // For each reply; 2 s by default.
	StartupDelay time.Duration `yaml:"startup_delay"` // From opening to the first command.
	Pause        time.Duration `yaml:"pause"`         // The least time between commands.
}

// Quoted is text whose white space matters, and so is saved in double quotes.
type Quoted string

// MarshalYAML implements [yaml.Marshaler].
func (q Quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: string(q)}, nil
}

// Validate fills in the defaults and reports the first fault.
func (c *Config) Validate() error {
	c.Timeout = cmp.Or(c.Timeout, 2*time.Second)
	return cmp.Or(
		c.validatePort(),
		validateEnd("write_end", &c.WriteEnd),
		validateEnd("read_end", &c.ReadEnd),
		settings.Within("timeout", c.Timeout, time.Millisecond, time.Hour),
		settings.Within("startup_delay", c.StartupDelay, 0, 5*time.Minute),
		settings.Within("pause", c.Pause, 0, time.Minute),
	)
}

func (c *Config) validatePort() error {
	if (c.TCP == "") == (c.Serial == "") {
		return settings.Errorf("", "needs either tcp: HOST:PORT or serial: PORT")
	}
	if c.Serial != "" {
		c.Baud, c.DataBits, c.StopBits = cmp.Or(c.Baud, 9600), cmp.Or(c.DataBits, 8), cmp.Or(c.StopBits, 1)
		c.Parity = cmp.Or(c.Parity, "none")
		return cmp.Or(
			settings.Within("baud", c.Baud, 50, 100_000_000),
			settings.Within("data_bits", c.DataBits, 5, 8),
			settings.Within("stop_bits", c.StopBits, 1, 2),
			settings.OneOf("parity", &c.Parity, "none", "even", "odd"),
		)
	}
	host, port, _ := net.SplitHostPort(c.TCP)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
		return settings.Errorf("tcp", "is %q, want HOST:PORT, such as 192.168.1.20:5025", c.TCP)
	}
	if c.Baud != 0 || c.DataBits != 0 || c.StopBits != 0 || c.Parity != "" {
		return settings.Errorf("tcp", "takes no baud, data_bits, parity or stop_bits; those are for serial")
	}
	return nil
}

// escapes gives '\r' in single quotes, or in none, the meaning that YAML gives
// it only in double quotes.
var escapes = strings.NewReplacer(`\r`, "\r", `\n`, "\n")

func validateEnd(key string, end *Quoted) error {
	*end = Quoted(escapes.Replace(string(cmp.Or(*end, "\n"))))
	if first := (*end)[0]; first == '.' || first == '-' || first == ' ' || isAlphanumeric(first) {
		return settings.Errorf(key, `is %q, which could be part of a line; want an ending such as "\n", "\r" or "\r\n"`, *end)
	}
	return nil
}

func isAlphanumeric(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' }

// CheckCommand reports whether text would reach the device as exactly one line,
// and as it looks.
func (c *Config) CheckCommand(key, text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return settings.Errorf(key, "is empty, want a command")
	case strings.ContainsAny(text, "\r\n") || strings.Contains(text, string(c.WriteEnd)):
		return settings.Errorf(key, "is %q, which holds a line ending and so would be two commands; the ending is added for you", text)
	}
	for _, r := range text {
		// These come with a command that is pasted from a manual, and look right.
		if r > unicode.MaxASCII && (r == '−' || unicode.In(r, unicode.Z, unicode.Cf, unicode.Pd, unicode.Pi, unicode.Pf)) {
			return settings.Errorf(key, "is %+q, which holds the typeset character %U; type a plain space, hyphen or quote", text, r)
		}
	}
	return nil
}

// Identify is a question whose answer no other question gets. It shows that the
// right device is there, and marks the end of any late replies.
type Identify struct {
	Query  string `yaml:"query" required:"true"`
	Expect string `yaml:"expect" required:"true"` // Part of the answer, in any letter case.
}

// Validate implements [settings.Validator].
func (i *Identify) Validate() error {
	if strings.TrimSpace(i.Expect) == "" {
		return settings.Errorf("expect", "is empty, want part of the answer, such as the maker's name")
	}
	return nil
}
