package interactive

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
)

// spread returns the plan with its open levels spread evenly over what each
// channel allows, or set to the one value that a constant policy holds.
func (p plan) spread(channels space.Space, held PerChannel[string]) plan {
	p = slices.Clone(p)
	for i := range p {
		v := &p[i]
		if v.bins == 0 {
			continue
		}
		text, _ := heldValue(held, v.Channel)
		if level, err := strconv.ParseFloat(text, 64); err == nil {
			v.Levels = []float64{level}
		} else {
			v.Levels = evenLevels(&channels[v.channel], firstElement(&v.Variable), v.bins)
		}
		v.bins = 0
	}
	return p
}

func firstElement(v *model.Variable) int {
	if len(v.Elements) == 0 {
		return 0
	}
	return v.Elements[0]
}

// evenLevels includes both bounds. Without them it covers a range of 2 beside
// the one bound, or around zero.
func evenLevels(c *space.Channel, element, count int) []float64 {
	choices := slices.Sorted(slices.Values(c.Levels))
	low, high := c.Range(element)
	if c.Type == space.Uint8 {
		low, high = max(low, 0), min(high, math.MaxUint8)
	}
	switch below, above := math.IsInf(low, 0), math.IsInf(high, 0); {
	case below && above:
		low, high = -1, 1
	case below:
		low = high - 2
	case above:
		high = low + 2
	}
	levels := make([]float64, count)
	for i := range levels {
		share := float64(i) / float64(count-1)
		switch levels[i] = min(max(low*(1-share)+high*share, low), high); {
		case c.Discrete():
			levels[i] = choices[int(math.Round(share*float64(len(choices)-1)))]
		case holdsIntegers(c):
			levels[i] = min(max(math.Round(levels[i]), math.Ceil(low)), math.Floor(high))
		}
	}
	return slices.Compact(levels)
}

func holdsIntegers(c *space.Channel) bool {
	return c.Type == space.Uint8 || c.Type == space.Int32 || c.Type == space.Int64
}

// heldValue returns what constant_action says of a channel, and under which key.
func heldValue(held PerChannel[string], channel string) (text, key string) {
	text, name, found := held.named(channel)
	if !found {
		text = held[""]
	}
	return strings.ReplaceAll(strings.TrimSpace(text), "−", "-"), channelKey("constant_action", name)
}

// heldSymbol returns the action that the constant policy holds.
func heldSymbol(held PerChannel[string], actions *model.Alphabet) (int, error) {
	symbol := 0
	for i := range actions.Variables {
		v := &actions.Variables[i]
		text, key := heldValue(held, v.Channel)
		digit := findValue(v, text)
		switch {
		case digit >= 0:
		case text == "" && v.Size() == 1:
			digit = 0
		case text == "":
			return 0, settings.Errorf(key, "says nothing of %s, whose values are %s", v.Name(), strings.Join(v.Values(), ", "))
		default:
			return 0, settings.Errorf(key, "is %q, which is not an action; the values of %s are %s", text, v.Name(), strings.Join(v.Values(), ", "))
		}
		symbol = symbol*v.Size() + digit
	}
	return symbol, nil
}
