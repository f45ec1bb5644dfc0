package table

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perturb/perturb/space"
)

func write(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// options reads "OBSERVATION [ACTION [EPISODE]]", with "_" for none.
func options(columns string) Options {
	var o Options
	for i, column := range strings.Fields(columns) {
		if column != "_" {
			*[]*[]string{&o.Observations, &o.Actions, &o.Episodes}[i] = strings.Split(column, "+")
		}
	}
	return o
}

// show writes each step as action>observation, and a bar between histories.
func show(r *Recording) string {
	observations, actions := r.Declare(r.Rows)
	episodes, gaps := r.Episodes(observations, actions, 0, r.Rows)
	return showEpisodes(observations, actions, episodes, gaps)
}

func showEpisodes(observations, actions space.Space, e *space.Episodes, gaps Gaps) string {
	if err := e.Check(observations, actions, false); err != nil {
		return err.Error()
	}
	values := func(s space.Space, b space.Batch, row int) string {
		var parts []string
		for i := range s {
			if s[i].Discrete() {
				parts = append(parts, s[i].Choice(s[i].Index(b[i], row)))
			} else {
				parts = append(parts, fmt.Sprint(s[i].Float(b[i], row)))
			}
		}
		return strings.Join(parts, "+")
	}
	var words []string
	row := 0
	for i, piece := range e.Pieces {
		if i > 0 {
			words = append(words, "|")
		}
		for step := range piece.Rows {
			word := values(observations, e.Observations, row)
			if step > 0 && len(actions) > 0 {
				word = values(actions, e.Actions, row) + ">" + word
			}
			words, row = append(words, word), row+1
		}
	}
	if gaps != (Gaps{}) {
		words = append(words, fmt.Sprintf("%+v", gaps))
	}
	return strings.Join(words, " ")
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}
