package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// parseNumber reads a number whose decimal mark is '.' or ','. The other of the
// two, a space or an apostrophe may set off thousands.
func parseNumber(cell string, mark byte) (float64, bool) {
	plain := make([]byte, 0, 32)
	group, grouped, whole := 0, false, true // The digits since the last thousands mark.
	for _, c := range cell {
		switch {
		case '0' <= c && c <= '9':
			plain = append(plain, byte(c))
			group++
			continue
		case c == '+' || c == '-' || c == '−':
			plain = append(plain, "+-"[min(c-'+', 1)])
			continue
		case whole && grouped && group != 3:
			return 0, false
		}
		switch c {
		case rune(mark):
			plain, whole = append(plain, '.'), false
		case 'e', 'E', 'd', 'D': // Fortran writes 1.5D+03.
			if len(plain) == 0 || whole && c|' ' == 'd' {
				return 0, false
			}
			plain, whole = append(plain, 'e'), false
		case '.', ',', ' ', '\u00a0', '\u202f', '\u2009', '\'', '’':
			if !whole || group < 1 || group > 3 || !grouped && plain[len(plain)-group] == '0' {
				return 0, false
			}
			group, grouped = 0, true
		default:
			return 0, false
		}
	}
	if len(plain) == 0 || whole && grouped && group != 3 {
		return 0, false
	}
	v, err := strconv.ParseFloat(string(plain), 64)
	return v, err == nil || errors.Is(err, strconv.ErrRange)
}

func isNumber(cell string) bool {
	_, point := parseNumber(cell, '.')
	_, comma := parseNumber(cell, ',')
	return point || comma
}

// provenMark returns the decimal mark of a number that only one mark explains,
// and otherwise 0.
func provenMark(cell string) byte {
	_, point := parseNumber(cell, '.')
	_, comma := parseNumber(cell, ',')
	switch {
	case point == comma:
		return 0
	case point:
		return '.'
	}
	return ','
}

// decimal returns the mark that was given, or 0.
func (o *Options) decimal() (byte, error) {
	switch strings.ToLower(o.Decimal) {
	case "":
		return 0, nil
	case "point", ".":
		return '.', nil
	case "comma", ",":
		return ',', nil
	}
	return 0, fmt.Errorf("--decimal is %q, want point or comma", o.Decimal)
}

// reading returns v, or NaN if v is no data: infinite, or SCPI's code for an
// overload or for "not a number". The two zeros become one.
func reading(v float64) float64 {
	if size := math.Abs(v); size == 9.9e37 || size == 9.91e37 || size > math.MaxFloat64 {
		return math.NaN()
	}
	if v == 0 {
		return 0
	}
	return v
}

var spreadsheetError = regexp.MustCompile(`^#(N/A|NA\b|NV\b|[A-Z/0]+[!?])`)

// isMissing reports whether a cell is a usual spelling of "no value".
func isMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "+nan", "nan(ind)", "-nan(ind)", "null", `\n`:
		return true
	}
	return cell[0] == '#' && spreadsheetError.MatchString(cell)
}

// isMissingNumber adds the spellings that would be ordinary labels in a column
// without numbers.
func isMissingNumber(cell string) bool {
	switch strings.ToLower(strings.TrimLeft(cell, "+-−")) {
	case "inf", "infinity", "∞", "1.#inf", "1.#ind", "1.#qnan", "none", "nil", "missing", "?", ".", "–", "—":
		return true
	}
	return isMissing(cell) || strings.Trim(cell, "-") == ""
}

// shorten keeps a cell from flooding a message.
func shorten(cell string) string {
	const most = 40
	if utf8.RuneCountInString(cell) <= most {
		return cell
	}
	return string([]rune(cell)[:most]) + "…"
}
