package instrument

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/perturb/perturb/settings"
)

// Pick says where in a reply the number stands. The zero Pick suits a reply
// that holds one number.
type Pick struct {
	// Field is the position in a list, counted from 1.
	Field *int `yaml:"field,omitempty"`
	// Separator divides the list; a comma by default.
	Separator string `yaml:"separator,omitempty"`
	// Pattern is a regular expression. Its first group, or all of its match if
	// it has none, holds the number.
	Pattern string `yaml:"pattern,omitempty"`
}

// Validate implements [settings.Validator].
func (p *Pick) Validate() error {
	if _, err := regexp.Compile(p.Pattern); err != nil {
		return settings.Errorf("pattern", "is not a regular expression: %v", err)
	}
	switch {
	case p.Field == nil && p.Separator != "":
		return settings.Errorf("separator", "has no effect without field")
	case p.Field != nil && *p.Field < 1:
		return settings.Errorf("field", "is %d, but the first field is 1", *p.Field)
	}
	return nil
}

var (
	numberPattern = regexp.MustCompile(`[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`)
	// A channel's number, as in "CH1 2.5" or "T2=24", is part of the label.
	labelPattern = regexp.MustCompile(`^\pL+\d+[\s:=]+[-+.\d]`)
	// These mark a complaint or a bound, whose number is no reading.
	notDataPattern = regexp.MustCompile(`(?i)err|fault|fail|invalid|unknown|over|under|busy|[<>"]|^E$`)
	couplings      = regexp.MustCompile(`(?i)\s?(DC|AC|RMS|PP)$`)
	siPrefixes     = map[string]int{"f": -15, "p": -12, "n": -9, "u": -6, "µ": -6, "μ": -6, "m": -3, "": 0, "k": 3, "K": 3, "M": 6, "G": 9}
)

// parser finds the number in one channel's replies.
//
// Text around the number is allowed, but must stay as it first was: a device
// that changes it is saying something, such as that it is out of range.
type parser struct {
	Pick
	pattern *regexp.Regexp
	unit    string
	frame   *[2]string // The text before and after the first number.
}

func newParser(pick Pick, unit string) *parser {
	return &parser{Pick: pick, pattern: regexp.MustCompile(pick.Pattern), unit: unit}
}

func (p *parser) parse(reply string) (float64, error) {
	text, err := p.choose(reply)
	if err != nil {
		return 0, err
	}
	label := 0
	if found := labelPattern.FindStringIndex(text); found != nil {
		label = found[1] - 1
	}
	spans := numberPattern.FindAllStringIndex(text[label:], 2)
	if len(spans) == 0 {
		return 0, errors.New("holds no number")
	}
	from, to := label+spans[0][0], label+spans[0][1]
	before, after := strings.TrimSpace(text[:from]), strings.TrimSpace(text[to:])
	power, isUnit, err := p.scale(after)
	switch {
	case err != nil:
		return 0, err
	case isUnit:
		after = ""
	case len(spans) > 1:
		return 0, errors.New("holds more than one number; choose with field or pattern")
	}
	if before == ">" {
		return 0, errors.New(`starts with ">"; if that is a prompt, set connect.prompt`)
	}
	if notDataPattern.MatchString(before) || notDataPattern.MatchString(after) || strings.ContainsAny(before, "−–") || strings.HasSuffix(before, "-") {
		return 0, errors.New("does not look like a reading; if it is one, mark the number with pattern")
	}
	if frame := [2]string{before, after}; p.frame == nil {
		p.frame = &frame
	} else if frame != *p.frame {
		return 0, fmt.Errorf("is not of the earlier form %q; if that is harmless, set unit or pattern", strings.TrimSpace(p.frame[0]+" NUMBER "+p.frame[1]))
	}
	value, _ := strconv.ParseFloat(text[from:to], 64) // Too large gives infinity, which is overload.
	if math.Abs(value) > 1e37 {
		return value, nil // A mark, not a quantity.
	}
	if power < 0 {
		return value / math.Pow10(-power), nil
	}
	return value * math.Pow10(power), nil
}

func (p *parser) choose(text string) (string, error) {
	if p.Field != nil {
		fields := strings.Split(text, cmp.Or(p.Separator, ","))
		if p.Separator == " " {
			fields = strings.Fields(text)
		}
		if *p.Field > len(fields) {
			return "", fmt.Errorf("has no field %d", *p.Field)
		}
		text = fields[*p.Field-1]
	}
	if p.Pattern != "" {
		match := p.pattern.FindStringSubmatch(text)
		if match == nil {
			return "", fmt.Errorf("does not match the pattern %q", p.Pattern)
		}
		text = match[min(1, len(match)-1)]
	}
	return strings.TrimSpace(text), nil
}

// scale returns the power of ten from a reply's unit to the declared one, if
// they differ by no more than an SI prefix.
func (p *parser) scale(suffix string) (power int, isUnit bool, _ error) {
	if suffix == "" || suffix == p.unit {
		return 0, true, nil
	}
	suffix = couplings.ReplaceAllString(suffix, "")
	for _, declared := range splitUnit(p.unit) {
		for _, given := range splitUnit(suffix) {
			if !strings.EqualFold(declared.base, given.base) {
				continue
			}
			if given.prefix == "M" && suffix == strings.ToUpper(suffix) && !strings.HasSuffix(suffix, "Ω") {
				return 0, false, fmt.Errorf("has the unit %s, whose M may be milli or mega; set unit to %[1]s", suffix)
			}
			return siPrefixes[given.prefix] - siPrefixes[declared.prefix], true, nil
		}
	}
	return 0, false, nil
}

type unitParts struct{ prefix, base string }

// splitUnit returns the ways to read a unit: whole, and as a prefix and the rest.
func splitUnit(unit string) []unitParts {
	if unit == "" {
		return nil
	}
	parts := []unitParts{{"", unit}}
	_, size := utf8.DecodeRuneInString(unit)
	if _, is := siPrefixes[unit[:size]]; is && size < len(unit) {
		parts = append(parts, unitParts{unit[:size], unit[size:]})
	}
	return parts
}
