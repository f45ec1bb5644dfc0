package fit

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/steps"
)

// The report draws a stretch of the recording, which a fit therefore keeps.
const (
	excerptFile = "excerpt.parquet"
	excerptRows = 200
)

// Files returns what a fit's directory starts with, by relative path: the
// settings under the command line that gave them, and the excerpt.
func (r *Result) Files(s *Settings, arguments []string) (map[string][]byte, error) {
	text, err := experiment.Marshal(s)
	if err != nil {
		return nil, err
	}
	heading := "# orchestrator " + commandLine(arguments) + "\n"
	rows := &steps.Rows{Pieces: r.excerpt.Pieces, Columns: slices.Concat(r.excerpt.Actions, r.excerpt.Observations, [][]byte{nil, nil, nil})}
	var excerpt bytes.Buffer
	err = steps.WriteParquet(&excerpt, steps.SchemaOf(r.Spec), 0, func(yield func(*steps.Rows, error) bool) { yield(rows, nil) })
	return map[string][]byte{rundir.ExperimentFile: append([]byte(heading), text...), rundir.TrialPath(0, excerptFile): excerpt.Bytes()}, err
}

func needsQuotes(c rune) bool {
	return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_./=:,+-", c)
}

// commandLine returns arguments as a POSIX shell would take them, on one line.
func commandLine(arguments []string) string {
	words := make([]string, len(arguments))
	for i, word := range arguments {
		if strings.ContainsFunc(word, func(c rune) bool { return !strconv.IsPrint(c) }) {
			word = strconv.Quote(word)
		}
		if words[i] = strings.ToValidUTF8(word, "\uFFFD"); word == "" || strings.ContainsFunc(word, needsQuotes) {
			words[i] = "'" + strings.ReplaceAll(words[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Save stores the result as a directory's one trial.
func (r *Result) Save(dir *rundir.Dir) (*rundir.Result, error) {
	trial := rundir.Trial{Environment: &r.Spec, Outcome: rundir.Outcome{
		Settings: []byte("{}"), Status: rundir.Complete, Steps: r.Steps, Evaluation: r.Evaluation, MissingRows: r.Missing,
	}}
	err := dir.Save(0, &trial, r.Learned, nil)
	return &rundir.Result{Trials: []rundir.Outcome{trial.Outcome}}, err
}
