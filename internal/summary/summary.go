// Package summary is what a command prints when it is done.
package summary

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/model"
)

// Write describes a directory's result: the model of a lone trial, or the table
// of a sweep, and where the files are.
func Write(out io.Writer, dir *rundir.Dir, result *rundir.Result) error {
	var text strings.Builder
	if len(result.Trials) > 1 {
		writeTable(&text, result)
	} else if err := writeTrial(&text, dir, &result.Trials[0]); err != nil {
		return err
	}
	writeFiles(&text, dir, result)
	_, err := io.WriteString(out, text.String())
	return err
}

func writeTrial(out *strings.Builder, dir *rundir.Dir, outcome *rundir.Outcome) error {
	if outcome.Status != rundir.Complete {
		return nil
	}
	view, err := dir.View(0)
	if err != nil {
		return err
	}
	defer view.Close()
	file, err := view.ModelFile()
	if err != nil {
		return err
	}
	if file != nil {
		fmt.Fprintln(out, strings.TrimRight(file.Describe(), "\n")+"\n")
	}
	if outcome.Evaluation != nil {
		writeEvaluation(out, outcome.Evaluation, file)
	}
	return nil
}

func writeTable(out *strings.Builder, result *rundir.Result) {
	const mostRows = 200
	groups := Groups(result.Trials)
	figures := slices.DeleteFunc([]Figure{States, Predictive, ModelComplexity, PolicyComplexity, Objective, HeldOut}, func(f Figure) bool {
		return !slices.ContainsFunc(groups, func(g *Group) bool { return g.Estimate(f).Seeds > 0 })
	})
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, setting := range groups[0].Settings {
		fmt.Fprintf(table, "%s\t", setting.Key)
	}
	fmt.Fprint(table, "trials")
	for _, figure := range figures {
		fmt.Fprintf(table, "\t%s", figure.Name)
	}
	for _, group := range groups[:min(len(groups), mostRows)] {
		fmt.Fprintln(table)
		for _, setting := range group.Settings {
			quoted := strconv.QuoteToGraphic(setting.Value) // A tab or an escape code stays text.
			fmt.Fprintf(table, "%.48s\t", strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, ""))
		}
		if fmt.Fprint(table, len(group.Complete)); len(group.Complete) < len(group.Trials) {
			fmt.Fprintf(table, " of %d", len(group.Trials))
		}
		for _, figure := range figures {
			fmt.Fprintf(table, "\t%s", figure.Format(group.Estimate(figure)))
		}
		if slices.ContainsFunc(group.Complete, func(o *rundir.Outcome) bool { return o.Converged != nil && !*o.Converged }) {
			fmt.Fprint(table, "\tnot converged")
		}
	}
	fmt.Fprintln(table)
	table.Flush()
	if len(groups) > mostRows {
		fmt.Fprintf(out, "... and %d more rows, which %s has.\n", len(groups)-mostRows, rundir.ResultFile)
	}
	if len(figures) > 0 {
		out.WriteString("\nIn bits: predictive is I[{S,A};Z], model I[S;V] and policy I[A;V].")
		if len(groups) < len(result.Trials) {
			out.WriteString(" Means over seeds, with 95% intervals.")
		}
		out.WriteString("\n")
	}
	out.WriteString("\n")
}

func writeFiles(out *strings.Builder, dir *rundir.Dir, result *rundir.Result) {
	steps, faults, missing := 0, 0, 0
	for _, t := range result.Trials {
		steps, faults, missing = steps+t.Steps, faults+t.Faults, missing+t.MissingRows
	}
	if missing > 0 {
		fmt.Fprintf(out, "Rows with a missing reading, each of which broke the history: %d\n", missing)
	}
	if faults > 0 {
		fmt.Fprintf(out, "Faults on the way, which each %s lists: %d\n", rundir.TrialFile, faults)
	}
	models := "the model and policy"
	modelPath := rundir.TrialPath(0, rundir.ModelFile)
	if len(result.Trials) > 1 {
		models, modelPath = "each trial's own files", rundir.TrialsDir
	}
	out.WriteString("Files\n")
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, file := range [][2]string{
		{rundir.ReportFile, "the report"},
		{modelPath, models},
		{rundir.StepsDir, model.Count(steps, "step") + ", as Parquet"},
		{rundir.ResultFile, "the figures"},
	} {
		if _, err := os.Stat(dir.Join(file[0])); err == nil {
			fmt.Fprintf(table, "  %s\t%s\n", dir.Join(file[0]), file[1])
		}
	}
	table.Flush()
}
