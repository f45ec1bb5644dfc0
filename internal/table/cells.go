package table

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// cells is a column of text, packed so that the garbage collector need not
// trace it.
type cells struct {
	name, unit string
	text       []byte
	ends       []uint32
	line       func(row int) int
}

func (c *cells) add(cell string) {
	c.text = append(c.text, cell...)
	c.ends = append(c.ends, uint32(len(c.text)))
}

// all yields each row and its cell.
func (c *cells) all(yield func(int, string) bool) {
	text, start := string(c.text), uint32(0)
	for row, end := range c.ends {
		if !yield(row, text[start:end]) {
			return
		}
		start = end
	}
}

func (c *cells) errorAt(row int, cell, format string, args ...any) error {
	return errorAt(c.line(row), "column %q holds %q, %s", c.name, shorten(cell), fmt.Sprintf(format, args...))
}

// interpret reads the cells as numbers if they are, and otherwise as labels.
// tableMark is the decimal mark that other columns prove, if any.
func (c *cells) interpret(options *Options, tableMark byte, asWritten bool) (Column, error) {
	if asWritten {
		return c.labels(func(cell string) bool { return cell == "" || slices.Contains(options.Missing, cell) }, false)
	}
	mark, err := c.decimalMark(options, tableMark)
	if err != nil {
		return Column{}, err
	}
	numbers := make([]float64, len(c.ends))
	var found int
	var words census
	for row, cell := range c.all {
		if v, ok := parseNumber(cell, mark); ok {
			numbers[row] = reading(v)
			found++
		} else if numbers[row] = math.NaN(); len(words.entries) <= MaxLabels {
			words.code(row, cell)
		}
	}
	absent := func(cell string) bool { return isMissingNumber(cell) || slices.Contains(options.Missing, cell) }
	stray := slices.DeleteFunc(words.entries, func(e entry) bool { return absent(e.cell) })
	if found > 0 && len(stray) == 0 {
		options.dropMissing(numbers)
		return Column{Name: c.name, Unit: c.unit, Numbers: numbers}, nil
	}
	if found > 0 && !areSymbols(stray, numbers) {
		if isNumber(stray[0].cell) {
			return Column{}, c.errorAt(stray[0].row, stray[0].cell, "but its other numbers have the decimal mark %q; write them all one way", mark)
		}
		return Column{}, c.errorAt(stray[0].row, stray[0].cell, "among numbers; correct it, or pass --missing %q if it means no reading, or --labels %q if the cells are symbols", shorten(stray[0].cell), c.name)
	}
	return c.labels(func(cell string) bool { return isMissing(cell) || slices.Contains(options.Missing, cell) }, true)
}

// areSymbols reports whether words and numbers make one alphabet, as "off", 1
// and 2 do. Rare words, or words with digits, are more likely slips.
func areSymbols(words []entry, numbers []float64) bool {
	const leastShare = 0.1
	rows := 0
	for _, word := range words {
		if rows += word.count; strings.ContainsAny(word.cell, "0123456789") {
			return false
		}
	}
	return float64(rows) >= leastShare*float64(len(numbers)) && distinct(numbers, MaxLevels) != nil
}

// dropMissing clears the numbers, such as -999, that stand for no reading.
func (o *Options) dropMissing(numbers []float64) {
	for _, spelling := range o.Missing {
		code, ok := parseNumber(spelling, cmp.Or(provenMark(spelling), '.'))
		for row, v := range numbers {
			if ok && v == code {
				numbers[row] = math.NaN()
			}
		}
	}
}

// decimalMark returns the mark that was given, or that a cell of this column
// proves, or of another. With no proof, 1.234 is taken as programs write it.
func (c *cells) decimalMark(options *Options, tableMark byte) (byte, error) {
	if mark, err := options.decimal(); mark != 0 || err != nil {
		return mark, err
	}
	if tableMark != ',' && !slices.Contains(c.text, ',') {
		return '.', nil
	}
	var doubt error
	for row, cell := range c.all {
		if !strings.ContainsAny(cell, ".,") {
			continue
		}
		if mark := provenMark(cell); mark != 0 {
			return mark, nil
		}
		if doubt == nil && isNumber(cell) {
			doubt = c.errorAt(row, cell, "whose mark may set off decimals or thousands; pass --decimal comma or --decimal point")
		}
	}
	// Where other columns have decimal commas, 1.234 may still come from a
	// program that writes points, so only a comma is settled by them.
	if doubt != nil && (tableMark == 0 || !slices.Contains(c.text, ',')) {
		return 0, doubt
	}
	return cmp.Or(tableMark, '.'), nil
}
