package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decode returns a file's content as UTF-8 whose lines end in "\n".
func decode(content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, err
	}
	if bytes.ContainsFunc(text[:min(len(text), 8)], func(c rune) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' }) {
		return nil, errors.New("it is neither text nor Parquet; unpack it, or save it as CSV in UTF-8")
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("it is empty")
	}
	return text, nil
}

// isComment reports whether a line is a remark, or the fence around a pasted
// table. A spreadsheet's "#N/A" in the first column is neither.
func isComment(line []byte) bool {
	if line = bytes.TrimLeft(line, " \t"); len(line) == 0 {
		return false
	}
	switch line[0] {
	case '#':
		return !spreadsheetError.Match(line[:min(len(line), 16)])
	case '%', '/', '`':
		return bytes.HasPrefix(line, []byte("% ")) || bytes.HasPrefix(line, []byte("//")) || bytes.HasPrefix(line, []byte("```"))
	}
	return false
}

// record is one row of text.
type record struct {
	line    int
	fields  []string
	comment bool
}

// cell returns a field without the space around it. One past the end is empty.
func (r *record) cell(i int) string {
	if i >= len(r.fields) {
		return ""
	}
	return strings.TrimSpace(r.fields[i])
}

// width counts the fields up to the last that holds something.
func (r *record) width() int {
	n := len(r.fields)
	for n > 0 && r.cell(n-1) == "" {
		n--
	}
	return n
}

// scanner splits a text into records, leaving out blank ones.
type scanner struct {
	separator rune
	lazy      bool

	text       []byte // What reader was given.
	linesAbove int    // Before text.
	reader     *csv.Reader
}

func newScanner(text []byte, linesAbove int, separator rune) *scanner {
	if separator == spaces && bytes.IndexByte(text, '\t') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\t"), []byte(" "))
	}
	// Lazy quotes let an inch mark pass, but would let a field that lacks its
	// closing quote swallow the rows below. So they are only for a text in which
	// no field is quoted.
	s := &scanner{separator: separator, lazy: !hasQuotedField(text, byte(separator))}
	s.start(text, linesAbove)
	return s
}

func (s *scanner) start(text []byte, linesAbove int) {
	s.text, s.linesAbove, s.reader = text, linesAbove, csv.NewReader(bytes.NewReader(text))
	s.reader.Comma, s.reader.FieldsPerRecord, s.reader.ReuseRecord = s.separator, -1, true
	s.reader.TrimLeadingSpace, s.reader.LazyQuotes = s.separator != '\t', s.lazy
}

func hasQuotedField(text []byte, separator byte) bool {
	for {
		before, after, found := bytes.Cut(text, []byte{'"'})
		if !found {
			return false
		}
		if separator != spaces {
			before = bytes.TrimRight(before, " ")
		}
		if n := len(before); n == 0 || before[n-1] == separator || before[n-1] == '\n' {
			return true
		}
		text = after
	}
}

// next returns the next record, whose fields last until the following call, or
// io.EOF. After any other error it can go on with the following line.
func (s *scanner) next() (record, error) {
	for {
		start := s.reader.InputOffset()
		fields, err := s.reader.Read()
		rest := bytes.TrimLeft(s.text[start:], "\n")
		r := record{fields: fields, comment: isComment(rest), line: s.linesAbove}
		if fault, malformed := errors.AsType[*csv.ParseError](err); malformed {
			r.line += fault.StartLine
		} else if err != nil {
			return record{}, io.EOF
		} else {
			line, _ := s.reader.FieldPos(0)
			r.line += line
		}
		if err != nil || r.comment {
			// A quote there does not reach past the line's end.
			if _, below, _ := bytes.Cut(rest, []byte("\n")); int(s.reader.InputOffset()) > len(s.text)-len(below) {
				s.start(below, r.line)
			}
		}
		switch {
		case err != nil && !r.comment:
			return record{}, errorAt(r.line, "a quote is stray or not closed; put the whole field in quotes, and double each quote inside it")
		// In a table of one column, "" is how programs write a missing reading.
		case err == nil && (r.width() > 0 || len(fields) == 1 && rest[0] == '"'):
			return r, nil
		}
	}
}
