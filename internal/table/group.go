package table

import (
	"math"
	"slices"
)

// assemble loads the chosen columns and brings each episode's rows together.
// An episode also starts at each of breaks. A key column names episodes.
func (s *selection) assemble(rows int, breaks []int, load func(position int, key bool) (Column, error)) (*Recording, error) {
	if rows == 0 {
		return nil, errNoRows
	}
	var columns []Column
	for _, position := range s.all() {
		column, err := load(position, slices.Contains(s.episodes, position))
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	observed, measured := len(s.observations), len(s.observations)+len(s.actions)
	r := &Recording{Observations: columns[:observed:observed], Actions: columns[observed:measured:measured], Rows: rows}
	if len(s.episodes) == 0 {
		r.Starts = slices.Compact(append([]int{0}, slices.DeleteFunc(breaks, func(row int) bool { return row == rows })...))
		return r, nil
	}
	// Files that were joined end to end may each count their episodes from 1.
	episode := make([]int32, rows)
	for row, part := 0, 0; row < rows; row++ {
		for part < len(breaks) && breaks[part] <= row {
			part++
		}
		episode[row] = int32(part)
	}
	episodes := 0
	for _, key := range columns[measured:] {
		episodes = refine(episode, &key)
	}
	r.group(episode, episodes)
	return r, nil
}

// refine splits episodes by one more key, numbers them as they first appear,
// and returns how many there are.
func refine(episode []int32, key *Column) int {
	type identity struct {
		episode int32
		key     uint64
	}
	numbers := map[identity]int32{}
	last, number := identity{episode: -1}, int32(0)
	for row := range episode {
		id := identity{episode: episode[row]}
		if key.Codes != nil {
			id.key = uint64(key.Codes[row])
		} else {
			id.key = math.Float64bits(key.Numbers[row])
		}
		if id != last {
			var known bool
			if number, known = numbers[id]; !known {
				number = int32(len(numbers))
				numbers[id] = number
			}
			last = id
		}
		episode[row] = number
	}
	return len(numbers)
}

// group sorts the rows by episode, keeping their order within each.
func (r *Recording) group(episode []int32, episodes int) {
	next := make([]int, episodes+1)
	for _, e := range episode {
		next[e+1]++
	}
	for e := range episodes {
		next[e+1] += next[e]
	}
	r.Starts = slices.Clone(next[:episodes])
	if slices.IsSorted(episode) {
		return
	}
	for row, e := range episode {
		episode[row] = int32(next[e])
		next[e]++
	}
	for _, c := range r.columns() {
		c.Numbers, c.Codes = scatter(c.Numbers, episode), scatter(c.Codes, episode)
	}
}

func scatter[T any](values []T, to []int32) []T {
	moved := slices.Clone(values)
	for row, v := range values {
		moved[to[row]] = v
	}
	return moved
}

// columns returns the observations, then the actions.
func (r *Recording) columns() []*Column {
	var all []*Column
	for _, columns := range [][]Column{r.Observations, r.Actions} {
		for i := range columns {
			all = append(all, &columns[i])
		}
	}
	return all
}
