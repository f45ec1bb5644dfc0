package instrument

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Probe sends only queries, and writes a table of each reply and what it is read
// as. It returns an error if any of them would stop a run. No client may be open.
func (in *Instrument) Probe(ctx context.Context, out io.Writer) error {
	if err := in.Claim(ctx); err != nil {
		return err
	}
	identity, err := in.driver.Connect(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "identity: %s\n\n", strings.Trim(fmt.Sprintf("%q", identity), `"`))
	p := prober{driver: in.driver, table: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	fmt.Fprintln(p.table, "channel\tquery\treply\tread as")
	for i, a := range p.config.Actions {
		if a.Channel.Readback == "" {
			fmt.Fprintf(p.table, "%s\t\t\tno readback; taken to start at %v %s\n", a.Name, *a.Channel.Start, a.Channel.Unit)
			continue
		}
		a.Channel.Name = a.Name
		p.row(ctx, a.Name, a.Channel.Readback, p.readbacks[i], a.Channel.CheckPosition)
	}
	for i, o := range p.config.Observations {
		o.Channel.Name = o.Name
		p.row(ctx, o.Name, o.Channel.Query, p.observations[i], o.Channel.Check)
	}
	if err := p.table.Flush(); err != nil {
		return err
	}
	if len(p.faulty) > 0 {
		return fmt.Errorf("a run would stop at %s", strings.Join(p.faulty, ", "))
	}
	return in.Halt()
}

type prober struct {
	*driver
	table  *tabwriter.Writer
	faulty []string
}

func (p *prober) row(ctx context.Context, name, query string, parser *parser, check func(float64) error) {
	var value float64
	reply, err := p.conn.Ask(query)
	if err != nil {
		_, _ = p.conn.Connect(ctx) // If this fails, so does the next question.
	} else if value, err = parser.parse(reply); err != nil {
		err = fmt.Errorf("the reply %w", err)
	} else {
		err = check(value)
	}
	if queued := p.checkErrors(query); err != nil && queued != nil {
		err = fmt.Errorf("%w; %w", err, queued)
	} else {
		err = cmp.Or(err, queued)
	}
	verdict := strings.TrimSpace(fmt.Sprintf("%v %s", value, parser.unit))
	if err != nil {
		verdict = "FAULT: " + err.Error()
		p.faulty = append(p.faulty, name)
	}
	fmt.Fprintf(p.table, "%s\t%s\t%.60q\t%s\n", name, query, reply, verdict)
}
