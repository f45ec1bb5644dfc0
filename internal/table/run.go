package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/space"
)

// readRun reads every round of one trial, finished or not.
func readRun(path string, options *Options) (*Recording, error) {
	dir, err := rundir.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := readTrial(dir, options)
	return r, locate(path, err)
}

func readTrial(dir *rundir.Dir, options *Options) (*Recording, error) {
	trial, trials := 0, dir.Manifest.Trials
	if options.Trial != nil {
		trial = *options.Trial
	}
	switch {
	case dir.Manifest.Command != rundir.Run:
		return nil, fmt.Errorf("it was made by %s, which records no steps", dir.Manifest.Command)
	case len(options.Episodes)+len(options.Labels)+len(options.Missing) > 0 || options.Separator+options.Decimal != "":
		return nil, errors.New("a run knows its own episodes and values, so it takes only --trial, --observation and --action")
	case trial < 0 || trial >= trials || options.Trial == nil && trials > 1:
		return nil, fmt.Errorf("its trials are numbered 0 to %d; choose one with --trial", trials-1)
	}
	view, err := dir.View(trial)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	if view.Environment == nil {
		return nil, fmt.Errorf("trial %d has not started", trial)
	}
	if view.Steps > MaxRows {
		return nil, errTooManyRows
	}
	schema := steps.SchemaOf(*view.Environment)
	observed, err := chooseChannels(schema.Observations, options.Observations, "obs_")
	if err != nil {
		return nil, fmt.Errorf("among the observations, %w", err)
	}
	acted, err := chooseChannels(schema.Actions, options.Actions, "act_")
	if err != nil {
		return nil, fmt.Errorf("among the actions, %w", err)
	}
	r := &Recording{Observations: declared(schema.Observations, observed), Actions: declared(schema.Actions, acted)}
	for rows, err := range view.Rows(1) {
		if err != nil {
			return nil, err
		}
		r.addEpisodes(schema.Episodes(rows), observed, acted)
	}
	if r.Rows == 0 {
		return nil, errNoRows
	}
	return r, nil
}

// chooseChannels returns the positions of the chosen channels, or of all. A name
// may have the prefix of its column in the log.
func chooseChannels(s space.Space, choices []string, prefix string) (positions []int, _ error) {
	if len(choices) == 0 {
		for i := range s {
			positions = append(positions, i)
		}
		return positions, nil
	}
	for _, choice := range choices {
		if s.Find(choice) < 0 {
			choice = strings.TrimPrefix(choice, prefix)
		}
		position, err := find(s.Names(), choice)
		if err != nil {
			return nil, err
		}
		if slices.Contains(positions, position) {
			return nil, fmt.Errorf("column %q is chosen twice", choice)
		}
		positions = append(positions, position)
	}
	return positions, nil
}

func declared(s space.Space, positions []int) []Column {
	columns := make([]Column, len(positions))
	for i, position := range positions {
		channel := &s[position]
		columns[i] = Column{Name: channel.Name, Unit: channel.Unit, Declared: channel}
		for choice := range channel.Choices() {
			columns[i].Labels = append(columns[i].Labels, channel.Choice(choice))
		}
	}
	return columns
}

func (r *Recording) addEpisodes(e *space.Episodes, observed, acted []int) {
	from := 0
	for _, piece := range e.Pieces {
		to := from + piece.Rows
		if piece.Ending == space.Interrupted {
			to-- // Its last row is not data.
		}
		if piece.FirstStep == 0 || len(r.Starts) == 0 {
			r.Starts, r.Terminated = append(r.Starts, r.Rows), append(r.Terminated, false)
		}
		r.Terminated[len(r.Starts)-1] = piece.Ending == space.Terminated
		for i, position := range observed {
			r.Observations[i].add(e.Observations[position], from, to)
		}
		for i, position := range acted {
			r.Actions[i].add(e.Actions[position], from, to)
		}
		r.Rows, from = r.Rows+to-from, from+piece.Rows
	}
}

// add appends some values of a declared channel.
func (c *Column) add(values []byte, from, to int) {
	channel := c.Declared
	if channel.Discrete() {
		for row := from; row < to; row++ {
			c.Codes = append(c.Codes, int32(channel.Index(values, row)))
		}
		return
	}
	for i, end := from*channel.Elements(), to*channel.Elements(); i < end; i++ {
		c.Numbers = append(c.Numbers, reading(channel.Float(values, i)))
	}
}
