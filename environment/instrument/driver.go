package instrument

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"

	"github.com/perturb/perturb/environment/instrument/guard"
	"github.com/perturb/perturb/environment/instrument/internal/notice"
	"github.com/perturb/perturb/environment/instrument/line"
	"github.com/perturb/perturb/transport"
)

// maxErrors is how many entries of an error queue are read at a time.
const maxErrors = 64

// conversation is a [line.Conn], or the printer of a dry run.
type conversation interface {
	Connect(context.Context) (string, error)
	Ask(query string) (string, error)
	Order(command string, accept func(reply string) bool) error
	Tell(command string) error
	Drain() ([]string, error)
	Doubt() error
	Close()
}

// driver is the [guard.Driver] that a [Config] describes.
type driver struct {
	config       *Config
	conn         conversation
	writes       []command
	keepAlive    command
	readbacks    []*parser
	observations []*parser
}

// command is a line that changes the device.
type command struct {
	reply *regexp.Regexp // Nil if there is none.
	// silent is set once the device is seen to keep quiet as declared. A reply
	// that nobody expects would be taken for the next query's.
	silent bool
}

func newCommand(reply *string) command {
	if reply == nil {
		return command{}
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(*reply)), regexp.QuoteMeta(placeholder), numberPattern.String())
	return command{reply: regexp.MustCompile("(?i)^" + pattern + "$")}
}

func newDriver(config *Config, conn conversation) *driver {
	d := &driver{config: config, conn: conn}
	for _, a := range config.Actions {
		d.writes = append(d.writes, newCommand(a.Channel.Reply))
		d.readbacks = append(d.readbacks, newParser(a.Channel.Pick, a.Channel.Unit))
	}
	for _, o := range config.Observations {
		d.observations = append(d.observations, newParser(o.Channel.Pick, o.Channel.Unit))
	}
	if config.KeepAlive != nil {
		d.keepAlive = newCommand(config.KeepAlive.Reply)
	}
	return d
}

// Connect also empties the error queue, whose entries belong to the past.
func (d *driver) Connect(ctx context.Context) (string, error) {
	identity, err := d.conn.Connect(ctx)
	if err != nil {
		return "", err
	}
	old, err := d.takeErrors()
	if len(old) > 0 {
		notice.Log(slog.LevelWarn, "the device's error queue held earlier errors", "errors", summarise(old))
	}
	return cmp.Or(identity, "unidentified device at "+d.config.Connect.TCP+d.config.Connect.Serial), err
}

func (d *driver) Start() error {
	if err := d.conn.Doubt(); err != nil {
		return transport.Errorf(guard.ErrNotSent, "%w", err)
	}
	for _, text := range d.config.OnStart {
		if err := cmp.Or(d.tell(text), d.checkErrors(text)); err != nil {
			return fmt.Errorf("on_start: %w", err)
		}
	}
	return nil
}

// Stop sends every command, even after one has failed.
func (d *driver) Stop() (err error) {
	for _, text := range d.config.OnStop {
		err = cmp.Or(err, d.tell(text), d.checkErrors(text))
	}
	return err
}

// tell sends a command that may or may not be answered.
func (d *driver) tell(text string) error {
	if err := d.conn.Tell(text); err != nil {
		return err
	}
	heard, err := d.conn.Drain()
	if len(heard) > 0 {
		notice.Log(slog.LevelInfo, "the device answered", "command", text, "reply", summarise(heard))
	}
	return err
}

func (d *driver) Set(output int, value float64) error {
	a := &d.config.Actions[output].Channel
	text := strings.ReplaceAll(a.Write, placeholder, a.Format(value))
	// Without a read-back, only the next identification shows that a write arrived.
	err := d.order(&d.writes[output], text, a.Readback == "" && d.config.Identify != nil)
	if errors.Is(err, line.ErrNotSent) {
		return transport.Errorf(guard.ErrNotSent, "%w", err)
	} else if err != nil {
		return err
	}
	return d.checkErrors(text)
}

func (d *driver) KeepAlive() error { return d.order(&d.keepAlive, d.config.KeepAlive.Command, false) }

func (d *driver) order(c *command, text string, confirm bool) error {
	if c.reply != nil {
		return d.conn.Order(text, c.reply.MatchString)
	}
	if err := d.conn.Tell(text); err != nil || c.silent && !confirm {
		return err
	}
	heard, err := d.conn.Drain()
	if len(heard) > 0 && strings.HasSuffix(heard[0], text) {
		return fmt.Errorf("%q was answered with itself; set connect.echo to true", text)
	} else if len(heard) > 0 {
		return fmt.Errorf("%q was answered with %.80q; if that is as it should be, declare it as the reply", text, heard[0])
	}
	c.silent = err == nil
	return err
}

func (d *driver) Get(output int) (float64, error) {
	query := d.config.Actions[output].Channel.Readback
	reply, err := d.conn.Ask(query)
	if err != nil {
		return 0, err
	}
	return parseReply(d.readbacks[output], query, reply)
}

// Measure asks each query once, however many inputs share its reply.
func (d *driver) Measure(inputs []int, values []float64) (fault error) {
	replies := make(map[string]string, len(inputs))
	var query string
	for _, i := range inputs {
		query = d.config.Observations[i].Channel.Query
		reply, asked := replies[query]
		if !asked {
			var err error
			if reply, err = d.conn.Ask(query); err != nil {
				return cmp.Or(fault, err)
			}
			replies[query] = reply
		}
		if value, err := parseReply(d.observations[i], query, reply); err == nil {
			values[i] = value
		} else {
			fault = cmp.Or(fault, err)
		}
	}
	return cmp.Or(fault, d.checkErrors(query))
}

func parseReply(p *parser, query, reply string) (float64, error) {
	value, err := p.parse(reply)
	if err != nil {
		return 0, fmt.Errorf("the reply to %q, %.80q, %w", query, reply, err)
	}
	return value, nil
}

func (d *driver) Close() error {
	d.conn.Close()
	return nil
}

func (d *driver) checkErrors(after string) error {
	entries, err := d.takeErrors()
	if len(entries) > 0 {
		return fmt.Errorf("after %q the device's error queue holds %s", after, summarise(entries))
	}
	return err
}

var noError = regexp.MustCompile(`(?i)^([-+]?0+\s*($|[,;:\s])|"?no errors?\b)`)

// takeErrors drains the error queue, until its code is 0.
func (d *driver) takeErrors() (entries []string, _ error) {
	for d.config.ErrorQuery != "" && len(entries) < maxErrors {
		entry, err := d.conn.Ask(d.config.ErrorQuery)
		if err != nil || noError.MatchString(entry) {
			return entries, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func summarise(lines []string) string {
	const shown = 3
	text := fmt.Sprintf("%.240s", strings.Join(lines[:min(shown, len(lines))], "; "))
	if len(lines) > shown {
		text += fmt.Sprintf(" and %d more", len(lines)-shown)
	}
	return text
}
