package table

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
)

// layout is where a table stands in its text, and what its columns are called.
type layout struct {
	names, units []string
	fields       int  // In the first row, counting empty ones at its end.
	headed       bool // Whether the names come from the text.
	firstLine    int  // Of the data.
	*pattern
}

// maxNoteRows is how many rows of units and the like may follow a header.
const maxNoteRows = 2

// findLayout looks at a text's first records. The header is the first that
// holds all the wanted names. Without names, the data begin where the records
// first look like the later ones, and a header is sought just above.
func findLayout(s *scanner, wanted []string) (*layout, error) {
	var sample, body []record
	var malformed error
	for len(body) < sampleRows {
		r, err := s.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			malformed = err
			continue // In a title it does no harm; in the data it is met again.
		}
		r.fields = slices.Clone(r.fields)
		if s.separator == spaces {
			r.fields = joinUnits(r.fields)
		}
		if r.comment {
			r.fields = uncomment(r.fields, s.separator)
		} else {
			body = append(body, r)
		}
		if sample = append(sample, r); len(sample) > len(body)+MaxPreamble {
			sample = sample[:len(sample)-1]
		}
	}
	if len(body) == 0 {
		return nil, cmp.Or(malformed, errNoRows)
	}
	p := newPattern(body[len(body)/2:], s.separator)
	header := findNamed(sample, wanted, p)
	first := header + 1
	if header < 0 {
		first = p.firstData(sample)
		for first > 0 && p.isDamaged(&sample[first-1]) {
			first--
		}
		if header = p.headerAbove(sample, first); header < 0 && first < len(sample) && p.isNumberedHeader(&sample[first]) {
			header = first
		}
	}
	l := &layout{headed: header >= 0, names: make([]string, p.width), pattern: p}
	if l.headed {
		l.names, l.fields = cellsOf(&sample[header]), len(sample[header].fields)
		first = header + 1
		for n := 0; n < maxNoteRows && first < len(sample) && p.isNote(&sample[first]); n++ {
			first++
		}
		if header+1 < first && !sample[header+1].comment {
			l.units = cellsOf(&sample[header+1])
		}
		if p.lacksRowNumbers(&sample[header]) {
			l.names = slices.Insert(l.names, 0, "")
		}
	}
	if len(wanted) == 0 && l.headed {
		first = max(first, p.firstData(sample))
	}
	if first == len(sample) {
		return nil, errors.New("it has a header but no rows")
	}
	if !l.headed {
		l.fields = len(sample[first].fields)
	}
	l.firstLine = sample[first].line
	return l, nil
}

// uncomment takes the mark off a comment, which may be a header as NumPy writes it.
func uncomment(fields []string, separator rune) []string {
	if rest := strings.TrimLeft(fields[0], "#%/ \t"); rest != "" {
		fields[0] = rest
	} else if separator == spaces {
		return fields[1:]
	}
	return fields
}

// joinUnits makes one field of a name and the unit in brackets after it.
func joinUnits(fields []string) []string {
	for i := len(fields) - 1; i > 0; i-- {
		joined := fields[i-1] + " " + fields[i]
		if nameWithUnit.MatchString(joined) && !isNumber(fields[i-1]) && !strings.ContainsAny(fields[i-1], "([#%") && strings.IndexAny(fields[i], "([") == 0 {
			fields = slices.Replace(fields, i-1, i+1, joined)
		}
	}
	return fields
}

func cellsOf(r *record) []string {
	cells := make([]string, r.width())
	for i := range cells {
		cells[i] = strings.ToValidUTF8(r.cell(i), "\uFFFD")
	}
	return cells
}

// findNamed returns the position of the record that holds all the names, or -1.
// A title may mention them too, so one as wide as the table is preferred.
func findNamed(sample []record, names []string, p *pattern) int {
	if len(names) == 0 {
		return -1
	}
	found := -1
	for i := range sample[:min(len(sample), MaxPreamble+1)] {
		r := &sample[i]
		if found >= 0 && p.isData(r) {
			break
		}
		cells := cellsOf(r)
		if slices.ContainsFunc(names, func(name string) bool { return len(matches(cells, name)) == 0 }) {
			continue
		}
		if !r.comment && len(cells) >= p.width && !p.isData(r) {
			return i
		}
		if found < 0 || sample[found].comment || !r.comment && len(cells) >= sample[found].width() {
			found = i
		}
	}
	// A remark that mentions a name is no header, nor is a row that has it as a label.
	if found >= 0 && (sample[found].comment && sample[found].width() != p.width || found > 0 && p.isData(&sample[found])) {
		return -1
	}
	return found
}
