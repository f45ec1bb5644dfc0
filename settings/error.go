package settings

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Error is a fault in what the user wrote. It reads as a sentence whose subject
// is the key: "spin.yaml:7: agent.lambda is -1, want at least 0".
type Error struct {
	Place   string // File and line, once known.
	Key     string // Dotted, with list positions counted from 0.
	Problem string
}

func (e *Error) Error() string {
	sentence := strings.TrimSpace(e.Key + " " + e.Problem)
	if e.Place == "" {
		return sentence
	}
	return e.Place + ": " + sentence
}

// Errorf returns an [*Error] about key, which is relative to the value being
// validated. [Section.Decode] and [Section.Locate] add the rest.
func Errorf(key, format string, args ...any) error {
	return &Error{Key: key, Problem: fmt.Sprintf(format, args...)}
}

// Locate returns err as an [*Error] with its full key, file and line. Any other
// kind of error is taken to be about the section as a whole.
func (s Section) Locate(err error) error {
	if err == nil {
		return nil
	}
	var fault *Error
	if !errors.As(err, &fault) {
		problem := err.Error()
		if s.key != "" {
			problem = "is refused: " + problem
		}
		fault = &Error{Problem: problem}
	}
	if fault.Place != "" {
		return fault
	}
	nearest := s.Get(strings.Split(fault.Key, ".")...)
	return &Error{Place: nearest.place(), Key: join(s.key, fault.Key), Problem: fault.Problem}
}

func (s Section) errorf(format string, args ...any) error {
	return s.Locate(Errorf("", format, args...))
}

func join(parent, child string) string {
	if parent == "" || child == "" {
		return parent + child
	}
	return parent + "." + child
}

// OneOf checks that *value is one of the choices, whatever its letter case, and
// sets it to the choice's own spelling.
func OneOf(key string, value *string, choices ...string) error {
	for _, choice := range choices {
		if strings.EqualFold(*value, choice) {
			*value = choice
			return nil
		}
	}
	if *value == "" {
		return Errorf(key, "is missing, want one of %s", strings.Join(choices, ", "))
	}
	return Errorf(key, "is %q, which is unknown; %s", *value, Suggest(*value, choices))
}

// Within checks that least ≤ value ≤ most.
func Within[T ~int | ~int64 | ~float64](key string, value, least, most T) error {
	switch {
	case cmp.Less(value, least): // NaN too.
		return Errorf(key, "is %v, want at least %v", value, least)
	case value > most:
		return Errorf(key, "is %v, want at most %v", value, most)
	}
	return nil
}

// Suggest returns a clause that names the choice nearest to a mistyped word, or
// lists them all if none is near.
func Suggest(word string, choices []string) string {
	best, bestDistance := "", 2+len(word)/4
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(fold(word), fold(choice)); d <= bestDistance && (best == "" || d < bestDistance) {
			best, bestDistance = choice, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "the choices are " + strings.Join(choices, ", ")
}
