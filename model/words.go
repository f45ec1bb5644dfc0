package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Memory says in words what a history holds, as in "the last 4 values of spin".
func (f *File) Memory() string {
	if f.Record.Machine != nil {
		return "the state of an inferred machine, updated at each step"
	}
	var parts []string
	add := func(lags []int, alphabet *Alphabet) {
		switch name, n := label(alphabet.channels()), len(lags); {
		case n == 0:
		case lags[n-1] == 1:
			parts = append(parts, "the last value of "+name)
		case lags[n-1] == n:
			parts = append(parts, fmt.Sprintf("the last %d values of %s", n, name))
		default:
			parts = append(parts, fmt.Sprintf("%s as it was %s steps back", name, list(strings.Fields(strings.Trim(fmt.Sprint(lags), "[]")))))
		}
	}
	add(f.Record.ObservationLags, &f.Observations)
	add(f.Record.ActionLags, &f.Actions)
	if f.Record.Recursive {
		parts = append(parts, "the previous state")
	}
	return cmp.Or(strings.Replace(strings.Join(parts, ", and "), ", and ", ", ", max(len(parts)-2, 0)), "none")
}

// channels names the channels that the variables come from.
func (a *Alphabet) channels() string {
	var names []string
	for _, v := range a.Variables {
		names = append(names, v.Channel)
	}
	return strings.Join(slices.Compact(names), "/")
}

// list joins words as in "a, b and c".
func list(words []string) string {
	if n := len(words); n > 1 {
		return strings.Join(words[:n-1], ", ") + " and " + words[n-1]
	}
	return strings.Join(words, "")
}

// some joins the names shown, and says how many of all are not.
func some(names []string, all int, separator string) string {
	text := strings.Join(names, separator)
	if all > len(names) {
		text += " and " + grouped(all-len(names)) + " more"
	}
	return text
}

// Count returns a number of things, as in "1 state" and "1,024 states".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return grouped(n) + " " + noun + "s"
}

func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

// Percent returns a probability as in "63%", "0.7%" and "<0.1%".
func Percent(p float64) string {
	switch {
	case p > 0 && p < 0.0005:
		return "<0.1%"
	case p > 0 && p < 0.0995:
		return fmt.Sprintf("%.1f%%", 100*p)
	}
	return fmt.Sprintf("%.0f%%", 100*p)
}

func bits(value float64) string {
	return strings.Replace(fmt.Sprintf("%.3f bits", value), "-0.000", "0.000", 1)
}

// shownLetters is the length at which a label is cut.
const shownLetters = 48

// label makes a user's text harmless and short.
func label(text string) string {
	if letters := []rune(text); len(letters) > shownLetters {
		text = string(letters[:shownLetters-3]) + "..."
	}
	return Harmless(text)
}

// Harmless spells out, as Go escapes, the characters that would steer a terminal
// or turn the direction of the text.
func Harmless(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
