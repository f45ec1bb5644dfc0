package table

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

func readDelimited(text []byte, options *Options) (*Recording, error) {
	separator, err := options.separator(text)
	if err != nil {
		return nil, err
	}
	const longestCell = 200
	if line, _, _ := bytes.Cut(text, []byte("\n")); len(line) > longestCell && !bytes.ContainsAny(line, " \t,;|") {
		return nil, errorAt(1, "the line is one long word; if each character is a symbol, pass --symbols")
	}
	l, err := findLayout(newScanner(text, 0, separator), options.names())
	if err != nil {
		return nil, err
	}
	chosen, err := options.choose(l.names)
	if err != nil {
		return nil, err
	}
	body, err := l.readBody(l.cutBody(text, separator), separator, chosen.all())
	if err != nil {
		return nil, err
	}
	return chosen.assemble(len(body.lines), body.headers, func(position int, key bool) (Column, error) {
		c := body.columns[position]
		c.name, c.unit = title(l.names, position)
		if position < len(l.units) && c.unit == "" && !isMissingNumber(l.units[position]) {
			c.unit = strings.Trim(l.units[position], "()[]")
		}
		c.line = func(row int) int { return int(body.lines[row]) }
		if key {
			return c.keys()
		}
		return c.interpret(options, l.mark, slices.Contains(chosen.labels, position))
	})
}

var summaryRow = regexp.MustCompile(`(?i)^[\s",;|]*((?:grand )?totals?|sum|mean|average)[\s:",;|]`)

// cutBody returns the text from the first row of data on, less any remarks and
// rows of totals at its end.
func (l *layout) cutBody(text []byte, separator rune) []byte {
	for range l.firstLine - 1 {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	for range maxFooterLines {
		start := bytes.LastIndexByte(bytes.TrimRight(text, " \t\n,;|`"), '\n') + 1
		line := text[start:]
		// Its exact number does not matter, only that it may be among the pattern's rows.
		last, err := newScanner(line, l.rows[0].line, separator).next()
		if err != nil || start == 0 || bytes.Count(line, []byte{'"'})%2 == 1 {
			break
		}
		isLabel := l.labels[0][last.cell(0)] > 1
		if !last.comment && !l.isFooter(&last) && (isLabel || !summaryRow.Match(line)) {
			break
		}
		text = text[:start]
	}
	return text
}

const maxFooterLines = 20

// body is the cells of the chosen columns.
type body struct {
	columns map[int]*cells
	lines   []int32 // Of each row.
	headers []int   // The rows that follow a repeated header, as in files joined end to end.
}

func (l *layout) readBody(text []byte, separator rune, positions []int) (*body, error) {
	rows := bytes.Count(text, []byte("\n")) + 1
	if rows > MaxRows {
		return nil, errTooManyRows
	}
	b := &body{columns: map[int]*cells{}, lines: make([]int32, 0, rows)}
	columns := make([]*cells, len(positions))
	for i, position := range positions {
		columns[i] = &cells{text: make([]byte, 0, len(text)/len(l.names)), ends: make([]uint32, 0, rows)}
		b.columns[position] = columns[i]
	}
	for s, afterHeader := newScanner(text, l.firstLine-1, separator), 0; ; {
		r, err := s.next()
		if errors.Is(err, io.EOF) {
			return b, nil
		} else if err != nil {
			return nil, err
		}
		switch {
		case r.comment:
			continue
		case l.headed && r.cell(0) == l.names[0] && slices.Equal(cellsOf(&r), l.names):
			b.headers, afterHeader = append(b.headers, len(b.lines)), r.line+1
			continue
		case r.line == afterHeader && slices.Equal(cellsOf(&r), l.units):
			continue
		}
		if err := l.checkWidth(&r, separator); err != nil {
			return nil, err
		}
		for i, position := range positions {
			columns[i].add(r.cell(position))
		}
		b.lines = append(b.lines, int32(r.line))
	}
}

// checkWidth refuses a row whose cells may stand under the wrong names. Where
// separators mark each cell, a row may stop early.
func (l *layout) checkWidth(r *record, separator rune) error {
	width, want := r.width(), len(l.names)
	switch {
	case width > want && (width > l.fields || separator == spaces):
		return errorAt(r.line, "the row has %d fields, but the table has %d columns; put quotes around a field that holds the separator, or pass --separator", width, want)
	case width < want && separator == spaces:
		return errorAt(r.line, "the row has %d fields, but the table has %d columns; write NA for a missing value", width, want)
	}
	return nil
}
