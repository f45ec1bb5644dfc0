package line

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// ErrNotSent marks a command that surely did not reach the device. After any
// other error, the command may have run or may run yet.
var ErrNotSent = errors.New("not sent")

// maxEchoes is how many commands may wait for their echo.
const maxEchoes = 16

// Conn is a conversation with a device, for one goroutine at a time.
//
// After a timeout or a line that nobody asked for, the conversation is out of
// step: a late reply would shift every later answer by one. Questions then fail
// until [Conn.Connect] has put it back in step. Only the identifying query is
// ever repeated.
type Conn struct {
	config   Config
	identify *Identify

	port     *port
	inStep   bool
	lastSent time.Time
	echoes   []string // Commands that the device may yet repeat.

	identity   string
	unanswered int // Identifying queries whose answers may yet come.
	needed     int // Such answers to read before every other reply is surely past.
	owed       int // Without an identifying query: replies that never came.
}

// New returns a conversation that is not yet connected. The configuration must
// be valid. Without identify, a reply that never comes leaves [Conn.Doubt].
func New(config Config, identify *Identify) *Conn {
	return &Conn{config: config, identify: identify}
}

// Close hangs up.
func (c *Conn) Close() { c.hangUp(false) }

func (c *Conn) hangUp(abandon bool) {
	if c.port != nil {
		c.port.close(abandon)
	}
	c.port, c.inStep = nil, false
}

// Ask sends a query and returns the first line that is not blank.
func (c *Conn) Ask(query string) (string, error) {
	reply, err := c.ask(query, false)
	if err == nil && !c.config.Echo && c.leads(reply, query) && !strings.HasPrefix(reply, query+" ") {
		c.inStep = false
		return "", fmt.Errorf("%q was answered with itself; set connect.echo to true", query)
	}
	return reply, err
}

// Order sends a command that the device answers with a line, which accept must
// approve of. Out of step, the command is still sent, and Order then fails.
func (c *Conn) Order(command string, accept func(reply string) bool) error {
	if !c.inStep {
		return c.Tell(command)
	}
	reply, err := c.ask(command, accept(""))
	if err == nil && !accept(reply) {
		c.inStep = false
		return fmt.Errorf("%q was answered with %.80q, which is not the declared reply", command, reply)
	}
	return err
}

// Tell sends a command and waits for nothing. Out of step, the command is still
// sent, so that a device that can no longer answer can be made safe, and Tell
// then fails.
func (c *Conn) Tell(command string) error {
	if c.identify != nil && c.identity == "" {
		return fmt.Errorf("%q was %w: the device has not identified itself", command, ErrNotSent)
	}
	c.needed = c.unanswered + 1
	if err := c.send(command); err != nil {
		return err
	}
	if !c.inStep {
		return fmt.Errorf("%q was sent, but the device's replies cannot be trusted", command)
	}
	return nil
}

func (c *Conn) ask(query string, blankCounts bool) (string, error) {
	if err := c.expectQuiet(); err != nil {
		return "", fmt.Errorf("%q was %w: %w", query, ErrNotSent, err)
	}
	if err := c.Tell(query); err != nil {
		return "", err
	}
	reply, err := c.nextReply(time.Now().Add(c.config.Timeout), blankCounts)
	if err != nil {
		c.inStep = false
		c.owed++
		return "", c.explain(query, err)
	}
	// Replies come in order, so whatever was asked earlier is done with.
	c.unanswered, c.needed = 0, 0
	return reply, nil
}

func (c *Conn) expectQuiet() error {
	if !c.inStep {
		return errors.New("the device's replies cannot be trusted")
	}
	text, err := c.nextReply(time.Now(), false)
	if errors.Is(err, errSilent) {
		return nil
	}
	c.inStep = false
	if err != nil {
		return err
	}
	return fmt.Errorf("the device said %.80q unasked", text)
}

func (c *Conn) explain(command string, err error) error {
	if !errors.Is(err, errSilent) {
		return fmt.Errorf("%q got no reply: %w", command, err)
	}
	if partial := c.clean(string(c.port.unread)); partial != "" {
		return fmt.Errorf("%q got no whole reply within %v: %.80q came, without the read_end %q", command, c.config.Timeout, c.port.unread, c.config.ReadEnd)
	}
	if c.identify != nil && c.identity == "" {
		return fmt.Errorf("%q got no reply within %v; check that query, write_end (now %q), and on a serial port baud and startup_delay", command, c.config.Timeout, c.config.WriteEnd)
	}
	return fmt.Errorf("%q got no reply within %v", command, c.config.Timeout)
}

func (c *Conn) send(command string) error {
	if err := c.config.CheckCommand("the command", command); err != nil {
		return fmt.Errorf("%w, and was %w", err, ErrNotSent)
	}
	if c.port == nil {
		return fmt.Errorf("%q was %w: there is no connection", command, ErrNotSent)
	}
	time.Sleep(time.Until(c.lastSent.Add(c.config.Pause)))
	err := c.port.write(command+string(c.config.WriteEnd), c.config.Timeout)
	c.lastSent = time.Now()
	if err != nil {
		c.hangUp(true)
		return fmt.Errorf("sending %q failed: %w", command, err)
	}
	if c.config.Echo {
		c.echoes = append(c.echoes[max(0, len(c.echoes)-maxEchoes+1):], strings.TrimSpace(command))
	}
	return nil
}

// nextReply passes over spare answers to the identifying query.
func (c *Conn) nextReply(deadline time.Time, blankCounts bool) (string, error) {
	for {
		text, err := c.nextLine(deadline)
		switch {
		case err != nil:
			return "", err
		case text != "" && text == c.identity:
			c.unanswered = max(0, c.unanswered-1)
		case text != "" || blankCounts:
			return text, nil
		}
	}
}

// nextLine returns the next line that is more than an echo, without prompts.
func (c *Conn) nextLine(deadline time.Time) (string, error) {
	for {
		// A device that floods the line must not hold off the deadline.
		if time.Since(deadline) > c.config.Timeout {
			return "", errSilent
		}
		text, err := c.port.readLine(string(c.config.ReadEnd), deadline)
		if err != nil {
			if !errors.Is(err, errSilent) {
				c.hangUp(true)
			}
			return "", err
		}
		waiting := len(c.echoes)
		if text = c.clean(text); text != "" || len(c.echoes) == waiting {
			return text, nil
		}
	}
}

// clean strips white space, and any prompts and echoes that lead a line.
func (c *Conn) clean(text string) string {
	prompt := strings.TrimSpace(string(c.config.Prompt))
	for before := ""; text != before; {
		before = text
		text = strings.TrimPrefix(strings.TrimFunc(text, isBlank), prompt)
		if at := slices.IndexFunc(c.echoes, func(command string) bool { return c.leads(text, command) }); at >= 0 {
			text = strings.TrimPrefix(text[len(c.echoes[at]):], string(c.config.WriteEnd))
			c.echoes = c.echoes[at+1:]
		}
	}
	return text
}

// leads reports whether text starts with the whole of a command.
func (c *Conn) leads(text, command string) bool {
	rest, found := strings.CutPrefix(text, command)
	return found && (rest == "" || isBlank(rune(rest[0])) || strings.HasPrefix(rest, string(c.config.WriteEnd)))
}

func isBlank(r rune) bool { return r == ' ' || unicode.IsControl(r) }
