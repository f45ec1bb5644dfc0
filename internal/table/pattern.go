package table

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// pattern is what the rows of a table look like.
type pattern struct {
	rows     []record // Those that it was taken from.
	width    int
	exact    bool             // Whether every row must have that width.
	numeric  []int            // The columns that mostly hold numbers.
	labels   []map[string]int // How often each column holds each other cell.
	numbered bool             // Whether the first column counts the rows.
	mark     byte             // The decimal mark that some cell proves, or 0.
}

func newPattern(rows []record, separator rune) *pattern {
	exact := separator == spaces
	// With commas, one field too many is more likely a decimal comma.
	p := &pattern{rows: rows, exact: exact, numbered: separator != ','}
	widths := map[int]int{}
	for i := range rows {
		width := rows[i].width()
		if widths[width]++; exact && widths[width] > widths[p.width] || !exact && width > p.width {
			p.width = width
		}
		previous, _ := strconv.Atoi(rows[max(i-1, 0)].cell(0))
		number, err := strconv.Atoi(rows[i].cell(0))
		p.numbered = p.numbered && err == nil && (i == 0 || number > previous) && width == rows[0].width()
	}
	p.width = max(p.width, 1)
	for column := range p.width {
		labels, lead := map[string]int{}, 0
		for i := range rows {
			if cell := rows[i].cell(column); isNumber(cell) {
				lead++
				p.mark = cmp.Or(p.mark, provenMark(cell))
			} else if !isMissingNumber(cell) {
				lead--
				labels[cell]++
			} else if cell != "" {
				labels[cell]++
			}
		}
		if p.labels = append(p.labels, labels); lead > 0 {
			p.numeric = append(p.numeric, column)
		}
	}
	return p
}

// lacksRowNumbers reports whether a header leaves out the column that counts the
// rows, as R writes it.
func (p *pattern) lacksRowNumbers(header *record) bool {
	return p.numbered && header.width() == p.width-1 && (p.exact || len(header.fields) == p.width-1)
}

// tally counts a record's numbers and words in the numeric columns.
func (p *pattern) tally(r *record) (numbers, words int) {
	for _, column := range p.numeric {
		if cell := r.cell(column); isNumber(cell) {
			numbers++
		} else if column >= len(r.fields) || !isMissingNumber(cell) {
			words++
		}
	}
	return numbers, words
}

// isData reports whether a record looks like a row of the table: it has numbers
// where they do, or one of their usual labels.
func (p *pattern) isData(r *record) bool {
	if r.comment || p.exact && r.width() != p.width {
		return false
	}
	if numbers, words := p.tally(r); numbers+words > 0 && numbers > words {
		return true
	}
	usual := max(1, len(p.rows)/20) // A header recurs less often than this.
	if r.line >= p.rows[0].line {
		usual++ // It was counted itself.
	}
	for column, labels := range p.labels {
		if cell := r.cell(column); labels[cell] >= usual && !isMissingNumber(cell) {
			return true
		}
	}
	_, words := p.tally(r)
	return words == 0 && r.width() == p.width && slices.ContainsFunc(r.fields, func(field string) bool { return field != "" && isMissing(field) })
}

// isNote reports whether a record just below the header holds units or the like.
func (p *pattern) isNote(r *record) bool {
	numbers, words := p.tally(r)
	marked := slices.ContainsFunc(cellsOf(r), unitOrDash.MatchString)
	return r.comment || !p.isData(r) && numbers == 0 && (words > 0 || marked)
}

var unitOrDash = regexp.MustCompile(`^(:?-+:?|\(.*\)|\[.*\])$`)

// isFooter reports whether a record at the end is a remark, and not a row or one
// that was cut short.
func (p *pattern) isFooter(r *record) bool {
	_, words := p.tally(r)
	return words > 0 && r.width() != p.width && !isNumber(r.cell(0)) && !p.isData(r)
}

// isDamaged reports whether a record is a row with a mistyped number, which must
// not pass for a header: its other cells are numbers, or none has a letter.
func (p *pattern) isDamaged(r *record) bool {
	numbers, words := p.tally(r)
	return !r.comment && words > 0 && r.width() == p.width && !slices.ContainsFunc(p.numeric, func(column int) bool {
		cell := r.cell(column)
		if numbers > 0 {
			cell = cell[strings.LastIndexByte(cell, ' ')+1:]
		}
		return !isNumber(cell) && (!strings.ContainsFunc(cell, unicode.IsDigit) || strings.ContainsFunc(cell, unicode.IsLetter))
	})
}

// isNumberedHeader reports whether a first record that looks like data names the
// columns: with a word above some numbers, or 0, 1, ... as pandas does by default.
func (p *pattern) isNumberedHeader(r *record) bool {
	if _, words := p.tally(r); words > 0 {
		return r.width() == p.width && !p.isDamaged(r)
	}
	cells, unlike := cellsOf(r), false
	if len(cells) > 1 && cells[0] == "" {
		cells, unlike = cells[1:], p.numeric != nil && p.numeric[0] == 0
	}
	for i, cell := range cells {
		if cell != strconv.Itoa(i) {
			return false
		}
		unlike = unlike || !slices.ContainsFunc(p.rows, func(row record) bool { return !strings.Contains(row.cell(i), ".") })
	}
	return unlike && len(cells) > 1
}

// firstData returns the position of the first row of the table.
func (p *pattern) firstData(sample []record) int {
	for i := range sample {
		if p.isData(&sample[i]) {
			return i
		}
	}
	// No label recurs, so nothing tells a header from a row.
	return min(slices.IndexFunc(sample, func(r record) bool { return !r.comment })+1, len(sample))
}

// headerAbove returns the position of the fullest of the few records above the
// data, or -1 if it is too narrow to be a header. Of two as full, the upper has
// the names and the lower the units, unless they are so narrow that the upper
// may be a title.
func (p *pattern) headerAbove(sample []record, first int) int {
	header, most := -1, 0
	for i := max(first-1-maxNoteRows, 0); i < first; i++ {
		r := &sample[i]
		filled := count(cellsOf(r), func(cell string) bool { return cell != "" })
		fits := r.width() == p.width || r.width() > p.width && !p.exact || p.lacksRowNumbers(r) && p.width > 2
		if !fits || r.comment && (r.width() != p.width || i != first-1) {
			continue
		}
		if header < 0 || !r.comment && (filled > most || p.width == 1 || sample[header].line+1 < r.line) {
			header, most = i, filled
		}
	}
	return header
}
