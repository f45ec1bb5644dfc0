package report

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/triallog"
	"github.com/perturb/perturb/model"
)

// How much of the record of a run is shown.
const (
	mostEvents       = 50
	mostSettingLines = 400
)

func (r *report) faults() {
	events, counts, missing := &table{Head: []string{"trial", "round", "time (UTC)", "kind", "what happened"}}, map[string]int{}, 0
	var rows [][]string
	for index, t := range r.trials {
		missing += t.MissingRows
		list := t.Events
		if t.Status == rundir.Failed && !slices.ContainsFunc(list, func(e triallog.Event) bool { return e.Kind == triallog.Failure }) {
			list = append(slices.Clip(list), triallog.Event{Kind: triallog.Failure, Message: t.Error})
		}
		for _, e := range list {
			counts[e.Kind]++
			rows = append(rows, []string{
				strconv.Itoa(index), when(e.Round > 0, "%d", e.Round), when(!e.Time.IsZero(), "%s", e.Time.UTC().Format(time.DateTime)), e.Kind, cut(e.Message, 600),
			})
		}
	}
	if len(rows)+missing == 0 && r.dir.Manifest.Command != rundir.Run {
		return
	}
	r.section("Faults")
	if missing > 0 {
		r.say(fmt.Sprintf("A reading was missing in %s, each of which broke the history.", model.Count(missing, "row")))
	}
	if len(rows) == 0 {
		r.say(when(missing == 0, "No fault, retry or interrupted episode was logged."))
		return
	}
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", kind, counts[kind]))
	}
	r.say(fmt.Sprintf("The log holds %s: %s.", model.Count(len(rows), "event"), strings.Join(kinds, ", ")),
		when(len(rows) > mostEvents, "These are %d of them, failures before all; each trial's %s has the rest.", mostEvents, rundir.TrialFile))
	const kindColumn = 3
	events.Rows = pick(rows, heaviest(len(rows), mostEvents, func(i int) float64 {
		if rows[i][kindColumn] == triallog.Failure {
			return 1
		}
		return 0
	}))
	if len(r.trials) == 1 {
		events.dropColumn(0)
	}
	r.add(block{Table: events})
}

func (r *report) settings() {
	manifest := &r.dir.Manifest
	r.section("To repeat")
	r.say(fmt.Sprintf("Made by perturb %s from %s.", name(manifest.Build), cut(manifest.Source, 300)),
		when(manifest.Identity != "", "The environment named itself “%s”.", cut(manifest.Identity, 300)))
	text, err := os.ReadFile(r.dir.Join(rundir.ExperimentFile))
	if err != nil {
		r.leaveOut("The settings", err)
		return
	}
	if r.experiment != nil {
		r.say(fmt.Sprintf("These are the settings, with every default filled in. The run directory has them as %s, for “orchestrator %s”.", rundir.ExperimentFile, manifest.Command))
	}
	lines := strings.Split(strings.TrimRight(string(text), "\n"), "\n")
	if rest := len(lines) - mostSettingLines; rest > 0 {
		lines = append(lines[:mostSettingLines], fmt.Sprintf("… and %s more in %s", model.Count(rest, "line"), rundir.ExperimentFile))
	}
	for i, line := range lines {
		lines[i] = cut(line, 2000)
	}
	r.add(block{Code: lines})
}
