package settings

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
)

// slips are what editors and web pages leave in a file. They are hard to see, and
// the parser names neither them nor, often, their line.
var slips = []struct {
	line    *regexp.Regexp
	problem string
}{
	{regexp.MustCompile(`^ *\t\s*[^#\s]`), "the line is indented with a tab, and YAML wants spaces"},
	{regexp.MustCompile(`^\s*(?:[^#]*[-:])?[\x{A0}\x{2007}\x{202F}]`), "the line has a no-break space, as from a web page, where YAML wants a plain one"},
	{regexp.MustCompile("^```"), "the line is a Markdown fence, which is no part of the file"},
}

var parserError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// syntaxError explains why the parser refused a document.
func syntaxError(name string, data []byte, err error) *Error {
	parts := parserError.FindStringSubmatch(err.Error())
	reported, _ := strconv.Atoi(parts[1]) // It leaves out line 1.
	number := 0
	for line := range bytes.Lines(data) {
		// The parser may name the line before the fault, or any line after it.
		if number++; number > reported+1 {
			break
		}
		for _, slip := range slips {
			if slip.line.Match(line) {
				return &Error{Place: fmt.Sprint(name, ":", number), Problem: slip.problem}
			}
		}
	}
	if reported > 0 {
		name = fmt.Sprint(name, ":", reported)
	}
	return &Error{Place: name, Problem: "this is not valid YAML: " + parts[2]}
}
