package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// names returns the columns that are chosen by name and not by number.
func (o *Options) names() []string {
	return slices.DeleteFunc(slices.Concat(o.Observations, o.Actions, o.Episodes), func(choice string) bool {
		_, err := strconv.Atoi(choice)
		return err == nil
	})
}

// fold maps the spellings that people take for one word to one string.
func fold(word string) string {
	return strings.ToLower(norm.NFKC.String(strings.Join(strings.Fields(word), " ")))
}

var nameWithUnit = regexp.MustCompile(`^(.*\S)\s*[(\[]([^()\[\]]+)[)\]]$`)

func withoutUnit(name string) string { return nameWithUnit.ReplaceAllString(name, "$1") }

// matches returns the columns that a name fits best: exactly, but for a unit in
// brackets, or but for letter case too. So T finds "T (K)" before "t".
func matches(names []string, name string) []int {
	folded := fold(name)
	for _, fits := range []func(string) bool{
		func(other string) bool { return other == name },
		func(other string) bool { return withoutUnit(other) == name },
		func(other string) bool { return fold(other) == folded },
		func(other string) bool { return fold(withoutUnit(other)) == folded },
	} {
		var found []int
		for i, other := range names {
			if fits(other) {
				found = append(found, i)
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// find returns the position of the column that the user chose.
func find(names []string, choice string) (int, error) {
	if number, err := strconv.Atoi(choice); err == nil && 1 <= number && number <= len(names) {
		return number - 1, nil
	}
	switch found := matches(names, choice); {
	case len(found) == 0 || choice == "":
		return 0, fmt.Errorf("there is no column %q; %s", choice, list(names))
	case len(found) > 1:
		return 0, fmt.Errorf("columns %d and %d are both called %q; choose one by its number", found[0]+1, found[1]+1, choice)
	default:
		return found[0], nil
	}
}

func list(names []string) string {
	const most = 100
	if len(names) == 0 {
		return "there are none"
	}
	if strings.Join(names, "") == "" {
		return fmt.Sprintf("no header was found, so choose the columns by number, from 1 to %d", len(names))
	}
	var items []string
	for i, name := range names[:min(len(names), most)] {
		items = append(items, fmt.Sprintf("%d %q", i+1, shorten(name)))
	}
	if len(names) > most {
		items = append(items, fmt.Sprintf("and %d more", len(names)-most))
	}
	return "the columns are " + strings.Join(items, ", ")
}

// selection is the positions of the chosen columns.
type selection struct {
	observations, actions, episodes, labels []int
}

func (s *selection) all() []int { return slices.Concat(s.observations, s.actions, s.episodes) }

// choose finds the columns that the options ask for.
func (o *Options) choose(names []string) (*selection, error) {
	var s selection
	for _, role := range []struct {
		choices   []string
		positions *[]int
	}{{o.Observations, &s.observations}, {o.Actions, &s.actions}, {o.Episodes, &s.episodes}, {o.Labels, &s.labels}} {
		for _, choice := range role.choices {
			position, err := find(names, choice)
			if err != nil {
				return nil, err
			}
			if role.positions != &s.labels && slices.Contains(s.all(), position) {
				return nil, fmt.Errorf("column %q is chosen twice", choice)
			}
			*role.positions = append(*role.positions, position)
		}
	}
	if len(s.observations) == 0 {
		if len(names) > 1 || len(s.all()) > 0 {
			return nil, fmt.Errorf("say with --observation which column to predict; %s", list(names))
		}
		s.observations = []int{0}
	}
	return &s, nil
}

// title returns a column's name and unit. The name differs from those of the
// other columns in more than letter case.
func title(names []string, position int) (name, unit string) {
	name = names[position]
	if parts := nameWithUnit.FindStringSubmatch(name); parts != nil {
		name, unit = parts[1], parts[2]
	}
	switch {
	case name == "":
		return fmt.Sprintf("column%d", position+1), ""
	case count(names, func(other string) bool { return strings.EqualFold(withoutUnit(other), name) }) > 1:
		return fmt.Sprintf("%s_%d", name, position+1), unit
	}
	return name, unit
}
