package table

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// entry is a distinct cell, the first row that holds it, and how many do.
type entry struct {
	cell       string
	row, count int
}

// census numbers the distinct cells of a column as they appear.
type census struct {
	entries []entry
	index   map[string]int32
}

func (c *census) code(row int, cell string) int32 {
	code, known := c.index[cell]
	if !known {
		if c.index == nil {
			c.index = map[string]int32{}
		}
		code = int32(len(c.entries))
		c.index[cell], c.entries = code, append(c.entries, entry{cell: cell, row: row})
	}
	c.entries[code].count++
	return code
}

// labels reads the cells as symbols. If wary, it refuses what looks like a slip.
func (c *cells) labels(absent func(string) bool, wary bool) (Column, error) {
	codes := make([]int32, len(c.ends))
	var seen census
	for row, cell := range c.all {
		if codes[row] = seen.code(row, cell); len(seen.entries) > MaxLabels {
			return Column{}, c.errorAt(row, cell, "which is no number, and passes the limit of %d different labels", MaxLabels)
		}
	}
	spellings := make([]string, len(seen.entries))
	for i, e := range seen.entries {
		if !utf8.ValidString(e.cell) {
			return Column{}, c.errorAt(e.row, e.cell, "which is not UTF-8; save the file as UTF-8")
		}
		if !absent(e.cell) {
			spellings[i] = norm.NFC.String(strings.TrimRight(e.cell, "\x00"))
		}
	}
	if wary {
		if err := c.checkLabels(seen.entries, spellings); err != nil {
			return Column{}, err
		}
	}
	column := newLabelled(spellings, codes)
	if len(column.Labels) == 0 {
		return Column{}, fmt.Errorf("column %q holds no readings", c.name)
	}
	column.Name, column.Unit = c.name, c.unit
	return column, nil
}

// checkLabels refuses one word spelled in two ways, and many labels that are
// nearly numbers, such as dates or "12.5 V".
func (c *cells) checkLabels(entries []entry, spellings []string) error {
	first := map[string]int{}
	var nearNumbers []entry
	for i, spelling := range spellings {
		if digits := strings.TrimLeft(spelling, "+-−(<>$€£ "); digits != "" && '0' <= digits[0] && digits[0] <= '9' {
			nearNumbers = append(nearNumbers, entries[i])
		}
		if utf8.RuneCountInString(spelling) < 2 {
			continue // "a" and "A" are often two symbols.
		}
		word := strings.TrimRight(fold(spelling), ".")
		other, known := first[word]
		if !known {
			first[word] = i
		} else if spellings[other] != spelling {
			rare, common := entries[i], entries[other]
			if rare.count > common.count {
				rare, common = common, rare
			}
			return c.errorAt(rare.row, rare.cell, "but %q on line %d; spell them alike, or pass --labels %q if they differ", shorten(common.cell), c.line(common.row), c.name)
		}
	}
	if len(nearNumbers) > MaxLevels {
		return c.errorAt(nearNumbers[0].row, nearNumbers[0].cell, "which is not a plain number; write numbers alone, or pass --labels %q if the cells are symbols", c.name)
	}
	return nil
}

// newLabelled returns a column from codes into spellings, which may repeat, and
// are empty where a reading is missing. It sorts the labels, so that the order
// in which they appear decides nothing.
func newLabelled(spellings []string, codes []int32) Column {
	labels := slices.Compact(slices.Sorted(slices.Values(spellings)))
	labels = slices.DeleteFunc(labels, func(label string) bool { return label == "" })
	sorted := make([]int32, len(spellings))
	for i, spelling := range spellings {
		if position, found := slices.BinarySearch(labels, spelling); found {
			sorted[i] = int32(position)
		} else {
			sorted[i] = noCode
		}
	}
	for row, code := range codes {
		codes[row] = sorted[code]
	}
	return Column{Labels: labels, Codes: codes}
}

// keys reads the cells as the names of episodes, of which there may be any number.
func (c *cells) keys() (Column, error) {
	codes := make([]int32, len(c.ends))
	var seen census
	for row, cell := range c.all {
		if cell == "" {
			return Column{}, errorAt(c.line(row), "column %q is empty; every row needs its episode", c.name)
		}
		codes[row] = seen.code(row, cell)
	}
	return Column{Codes: codes}, nil
}
