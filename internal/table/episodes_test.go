package table

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func mustRead(t *testing.T, content, columns string) *Recording {
	t.Helper()
	r, err := Read(write(t, content), options(columns))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestFewNumbersAreLevels(t *testing.T) {
	for _, c := range []struct{ rows, values, levels int }{{200, 2, 2}, {200, 16, 16}, {200, 17, 0}, {20, 10, 0}, {8, 4, 4}} {
		var text strings.Builder
		for row := range c.rows {
			fmt.Fprintln(&text, -(row % c.values))
		}
		r := mustRead(t, text.String(), "")
		observations, _ := r.Declare(r.Rows)
		if levels := observations[0].Levels; len(levels) != c.levels || !slices.IsSorted(levels) {
			t.Errorf("%d values in %d rows give the levels %v, want %d ascending", c.values, c.rows, levels, c.levels)
		}
	}
}

func TestLaterRowsHaveNoSay(t *testing.T) {
	r := mustRead(t, "x,a\nu,1\nv,2\nu,1\nv,2\nu,1\nnew,1\nv,2\nu,1\nv,7\nu,2\n", "x a")
	observations, actions := r.Declare(4)
	episodes, gaps := r.Episodes(observations, actions, 4, r.Rows)
	if got, want := showEpisodes(observations, actions, episodes, gaps), "v 1>u | v 2>u {Missing:0 Unseen:2}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSplitCountsObservedRows(t *testing.T) {
	r := mustRead(t, "t,x\n"+strings.Repeat("0,1\n", 10)+strings.Repeat("0,NA\n", 10), "x")
	if got := r.Split(0.7); got != 7 {
		t.Errorf("the split is at row %d, want 7", got)
	}
}
