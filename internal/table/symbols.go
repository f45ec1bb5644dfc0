package table

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"unicode"
	"unicode/utf8"
)

// ReadSymbols reads the files of CSSR and transCSSR, in which each character is
// a symbol and each line a recording. The path of the actions may be empty.
func ReadSymbols(observations, actions string) (*Recording, error) {
	observed, starts, err := readSymbols(observations)
	if err != nil {
		return nil, locate(observations, err)
	}
	observed.Name = "symbol"
	r := &Recording{Observations: []Column{observed}, Starts: starts, Rows: len(observed.Codes)}
	if actions == "" {
		return r, nil
	}
	acted, actionStarts, err := readSymbols(actions)
	if err != nil {
		return nil, locate(actions, err)
	}
	if len(acted.Codes) != r.Rows {
		return nil, fmt.Errorf("%s has %d symbols and %s has %d; want one action for each observation", observations, r.Rows, actions, len(acted.Codes))
	}
	if !slices.Equal(starts, actionStarts) {
		return nil, fmt.Errorf("the lines of %s and %s differ in length; want one action for each observation on every line", observations, actions)
	}
	acted.Name = "input"
	r.Actions = []Column{acted}
	return r, nil
}

const (
	betweenSymbols = " \t,;"
	// leastLine is the shortest that lines may be on average. Shorter ones are
	// words or numbers, such as "up" and "-1", and not recordings.
	leastLine = 5
)

func readSymbols(path string) (column Column, starts []int, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return column, nil, err
	}
	defer file.Close()
	text, err := readAll(file)
	if err != nil {
		return column, nil, err
	}
	if len(text) > 2*MaxRows {
		return column, nil, errTooManyRows
	}
	var a alphabet
	var firstLong error
	codes, number := make([]int32, 0, len(text)), 0
	for line := range bytes.Lines(text) {
		number++
		if line = bytes.Trim(line, betweenSymbols+"\n"); len(line) == 0 || bytes.HasPrefix(line, []byte("# ")) || bytes.HasPrefix(line, []byte("```")) {
			continue
		}
		starts = append(starts, len(codes))
		if codes, err = a.encode(codes, line); err != nil {
			return column, nil, errorAt(number, "%v", err)
		}
		if firstLong == nil && len(codes) > len(starts) {
			firstLong = errorAt(number, "%v", notOneSymbol(line[:min(len(line), 200)]))
		}
	}
	switch {
	case len(codes) == 0:
		return column, nil, fmt.Errorf("it holds no symbols")
	case len(codes) > MaxRows:
		return column, nil, errTooManyRows
	case len(codes) == len(starts):
		starts = starts[:1] // One symbol to a line.
	case len(starts) > 1 && len(codes) < leastLine*len(starts):
		return column, nil, firstLong
	}
	return newLabelled(a.symbols, codes), starts, nil
}

func notOneSymbol(word []byte) error {
	return fmt.Errorf("%q is more than one character; to read it as one symbol, put one on each line and leave out --symbols", shorten(string(word)))
}

// alphabet numbers characters as they appear.
type alphabet struct {
	symbols []string
	ascii   [256]int32 // The code plus 1, or 0.
	others  map[rune]int32
}

// encode appends the codes of a line's symbols, which may be set apart.
func (a *alphabet) encode(codes []int32, line []byte) ([]int32, error) {
	start, apart := len(codes), false
	for i := 0; i < len(line); {
		if code := a.ascii[line[i]]; code != 0 {
			codes = append(codes, code-1)
			i++
			continue
		}
		c, size := utf8.DecodeRune(line[i:])
		if i += size; isBetweenSymbols(c) {
			apart = true
			continue
		}
		code, err := a.code(c)
		if err != nil {
			return nil, err
		}
		codes = append(codes, code)
	}
	if apart && len(codes) > start {
		for word := range bytes.FieldsFuncSeq(line, isBetweenSymbols) {
			if utf8.RuneCount(word) > 1 {
				return nil, notOneSymbol(word)
			}
		}
	}
	return codes, nil
}

func isBetweenSymbols(c rune) bool { return c == ',' || c == ';' || unicode.IsSpace(c) }

func (a *alphabet) code(c rune) (int32, error) {
	code, known := a.others[c]
	switch {
	case known:
		return code, nil
	case c == utf8.RuneError || !unicode.IsPrint(c):
		return 0, fmt.Errorf("%q is not a printable character in UTF-8", c)
	case len(a.symbols) == MaxLabels:
		return 0, fmt.Errorf("%q passes the limit of %d different symbols", c, MaxLabels)
	}
	code, a.symbols = int32(len(a.symbols)), append(a.symbols, string(c))
	if c < utf8.RuneSelf {
		a.ascii[c] = code + 1
	} else if a.others == nil {
		a.others = map[rune]int32{c: code}
	} else {
		a.others[c] = code
	}
	return code, nil
}
