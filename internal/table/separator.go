package table

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	spaces      = ' '    // Any run of spaces and tabs.
	noSeparator = '\x1f' // The unit separator, which texts do not hold.
)

var separators = map[string]rune{"comma": ',', "semicolon": ';', "tab": '\t', "pipe": '|', "space": spaces, "none": noSeparator}

// Separators returns the names that [Options.Separator] takes.
func Separators() []string { return slices.Sorted(maps.Keys(separators)) }

// sampleRows is how much of a text is looked at to find its layout. The rows of
// the table then outnumber the lines above it.
const sampleRows = 2*MaxPreamble + 1

var quoted = regexp.MustCompile(`"[^"]*"`)

// sampleLines returns the first lines that hold something, with their numbers.
// Quoted fields are masked, since a separator inside one is none.
func sampleLines(text []byte) (lines []string, numbers []int) {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if len(bytes.Trim(line, " \t\n,;|")) == 0 || isComment(line) {
			continue
		}
		if bytes.IndexByte(line, '"') >= 0 {
			line = quoted.ReplaceAll(line, []byte("q"))
		}
		lines, numbers = append(lines, strings.Trim(string(line), " \n")), append(numbers, number)
		if len(lines) == sampleRows {
			break
		}
	}
	return lines, numbers
}

// findSeparator returns the separator that most lines hold. Those that are rare
// inside a field come first. named says that some column was chosen by name.
func findSeparator(text []byte, named bool) (rune, error) {
	lines, numbers := sampleLines(text)
	most := func(holds func(line string) bool) bool {
		// The later half is the table itself, however long its preamble.
		body := lines[len(lines)/2:]
		return 2*count(body, holds) > len(body)
	}
	for _, separator := range ";\t|," {
		if !most(func(line string) bool { return strings.ContainsRune(line, separator) }) {
			continue
		}
		if separator != ',' && standsInsideFields(lines, separator) {
			continue
		}
		switch separator {
		case '\t':
			if most(alignedWithTabs) {
				return spaces, nil
			}
		case ',':
			if decimal, err := commasAreDecimal(lines, numbers, named); err != nil {
				return 0, err
			} else if decimal {
				continue
			}
		}
		return separator, nil
	}
	if most(func(line string) bool { return strings.ContainsAny(line, " \t") }) {
		return spaces, nil
	}
	return noSeparator, nil
}

// standsInsideFields reports whether the first line that holds a character is
// text under a header that has only commas, and as many.
func standsInsideFields(lines []string, c rune) bool {
	first := slices.IndexFunc(lines, func(line string) bool { return strings.ContainsRune(line, c) })
	commas, parts := strings.Count(lines[first], ","), strings.Split(lines[first], string(c))
	return first > 0 && commas > 0 && commas == strings.Count(lines[first-1], ",") && !slices.ContainsFunc(parts, isNumber)
}

// alignedWithTabs reports whether a line has both tabs and spaces between numbers.
func alignedWithTabs(line string) bool {
	return slices.ContainsFunc(strings.Split(line, "\t"), func(field string) bool {
		parts := strings.Fields(field)
		return len(parts) > 1 && count(parts, isNumber) == len(parts) && !isNumber(field)
	})
}

var fractionWithLeadingZero = regexp.MustCompile(`,0\d|^-0,`)

// commasAreDecimal tells "4,5" the number from "4,5" the two fields.
func commasAreDecimal(lines []string, numbers []int, named bool) (bool, error) {
	hasComma := func(line string) bool { return strings.Contains(line, ",") }
	couldBe := func(line string) bool {
		return hasComma(line) && !slices.ContainsFunc(strings.Fields(line), func(field string) bool {
			_, ok := parseNumber(field, ',')
			return hasComma(field) && !ok
		})
	}
	body := lines[len(lines)/2:]
	if count(body, couldBe) < count(body, hasComma) {
		return false, nil
	}
	first := slices.IndexFunc(lines, func(line string) bool { return couldBe(line) || isNumber(line) })
	if first > 0 && hasComma(lines[first-1]) {
		return false, nil // The header has the comma too.
	}
	// The last line may have been cut short, so it proves nothing.
	proven := slices.ContainsFunc(lines[first:len(lines)-1], func(line string) bool {
		return isNumber(line) && !hasComma(line) || couldBe(line) && (strings.Contains(line, " ") || fractionWithLeadingZero.MatchString(line))
	})
	if proven || first == 0 || named {
		return proven || first > 0, nil
	}
	return false, errorAt(numbers[first], "%q is either two fields or one number with a decimal comma; pass --separator comma or --separator none", lines[first])
}

func count[T any](items []T, holds func(T) bool) int {
	n := 0
	for _, item := range items {
		if holds(item) {
			n++
		}
	}
	return n
}

// separator returns the one that was given, or else the one that is found.
func (o *Options) separator(text []byte) (rune, error) {
	if o.Separator == "" {
		return findSeparator(text, len(o.names()) > 0)
	}
	for name, separator := range separators {
		if strings.EqualFold(o.Separator, name) || o.Separator == string(separator) {
			return separator, nil
		}
	}
	return 0, fmt.Errorf("--separator is %q, want one of %s", o.Separator, strings.Join(Separators(), ", "))
}
