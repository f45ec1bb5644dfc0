// Package space describes what is observed and set as named channels, and holds
// batches of their values. Start with [Channel] and [Batch].
package space

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Limits on what may be declared.
const (
	MaxChannels = 1024     // In one space.
	MaxChoices  = 1 << 16  // Of a discrete channel.
	MaxRowBytes = 32 << 20 // One value of every channel of a space.
)

// Type is how one number of a continuous channel is stored.
type Type string

// The element types. The empty Type means Float64.
const (
	Float64 Type = "float64"
	Float32 Type = "float32"
	Uint8   Type = "uint8"
	Int32   Type = "int32"
	Int64   Type = "int64"
)

// Size returns the bytes in one element, or 0 for an unknown type.
func (t Type) Size() int {
	switch t {
	case "", Float64, Int64:
		return 8
	case Float32, Int32:
		return 4
	case Uint8:
		return 1
	}
	return 0
}

// Channel is one named quantity. It is discrete if it has Levels or Labels, and
// continuous otherwise.
type Channel struct {
	Name string `json:"name"`
	Unit string `json:"unit,omitempty"`

	Levels []float64 `json:"levels,omitempty"`
	Labels []string  `json:"labels,omitempty"`

	Type  Type   `json:"type,omitempty"`
	Low   Bounds `json:"low,omitempty"`
	High  Bounds `json:"high,omitempty"`
	Shape []int  `json:"shape,omitempty"` // Empty for a single number.
}

// Discrete reports whether the channel's values are indices into its choices.
func (c *Channel) Discrete() bool { return c.Choices() > 0 }

// Choices returns the number of levels or labels.
func (c *Channel) Choices() int { return len(c.Levels) + len(c.Labels) }

// Choice returns choice i as people read it.
func (c *Channel) Choice(i int) string {
	if len(c.Labels) > 0 {
		return c.Labels[i]
	}
	return strconv.FormatFloat(c.Levels[i], 'g', -1, 64)
}

// Elements returns how many numbers make one value.
func (c *Channel) Elements() int {
	n := 1
	for _, d := range c.Shape {
		n *= d
	}
	return n
}

// Width returns the bytes that one value takes in a [Batch].
func (c *Channel) Width() int {
	switch n := c.Choices(); {
	case n == 0:
		return c.Type.Size() * c.Elements()
	case n <= 256:
		return 1
	}
	return 2
}

// Range returns the inclusive bounds of an element, which may be infinite.
func (c *Channel) Range(element int) (low, high float64) {
	return c.Low.at(element, math.Inf(-1)), c.High.at(element, math.Inf(1))
}

func (c *Channel) validateDiscrete() error {
	switch {
	case len(c.Levels) > 0 && len(c.Labels) > 0:
		return errors.New("has both levels and labels, want one of them")
	case len(c.Shape)+len(c.Low)+len(c.High) > 0:
		return errors.New("is discrete, so it takes no shape or bounds")
	case c.Choices() > MaxChoices:
		return fmt.Errorf("has %d choices, more than the limit of %d", c.Choices(), MaxChoices)
	}
	for _, level := range c.Levels {
		if math.IsNaN(level) || math.IsInf(level, 0) {
			return fmt.Errorf("has the level %v, want finite numbers", level)
		}
	}
	seen := make(map[string]bool, c.Choices())
	for i := range c.Choices() {
		choice := c.Choice(i)
		if seen[choice] {
			return fmt.Errorf("lists %q twice", choice)
		}
		seen[choice] = true
	}
	return nil
}

func (c *Channel) validateContinuous() error {
	width := c.Type.Size()
	if width == 0 {
		return fmt.Errorf("has the unknown type %q", c.Type)
	}
	for _, d := range c.Shape {
		if d < 1 {
			return fmt.Errorf("has the shape %v, want sizes of at least 1", c.Shape)
		}
		if d > MaxRowBytes/width {
			return fmt.Errorf("has the shape %v, more than the limit of %d MiB for one value", c.Shape, MaxRowBytes>>20)
		}
		width *= d
	}
	for _, bounds := range []Bounds{c.Low, c.High} {
		if len(bounds) > 1 && len(bounds) != c.Elements() {
			return fmt.Errorf("has %d bounds for %d elements, want one for all or one for each", len(bounds), c.Elements())
		}
	}
	for e := range max(len(c.Low), len(c.High)) {
		if low, high := c.Range(e); !(low <= high) {
			return fmt.Errorf("has the bounds [%v, %v], want low at most high", low, high)
		}
	}
	return nil
}

// Space is an ordered list of channels.
type Space []Channel

// Validate reports the first fault in the declaration. The other methods of
// Space and Channel expect a valid one.
func (s Space) Validate() error {
	if len(s) > MaxChannels {
		return fmt.Errorf("%d channels are more than the limit of %d", len(s), MaxChannels)
	}
	for i := range s {
		c := &s[i]
		if c.Name == "" {
			return fmt.Errorf("channel %d has no name", i+1)
		}
		if s[:i].Find(c.Name) >= 0 {
			return fmt.Errorf("two channels are named %q", c.Name)
		}
		validate := c.validateContinuous
		if c.Discrete() {
			validate = c.validateDiscrete
		}
		if err := validate(); err != nil {
			return fmt.Errorf("channel %q %w", c.Name, err)
		}
	}
	if s.Width() > MaxRowBytes {
		return fmt.Errorf("the channels take %d bytes a step, more than the limit of %d MiB", s.Width(), MaxRowBytes>>20)
	}
	return nil
}

// Find returns the position of the named channel, or -1. It ignores letter
// case, as the SQL engines that read the log do.
func (s Space) Find(name string) int {
	return slices.IndexFunc(s, func(c Channel) bool { return strings.EqualFold(c.Name, name) })
}

// Names returns the channels' names in order.
func (s Space) Names() []string {
	names := make([]string, len(s))
	for i := range s {
		names[i] = s[i].Name
	}
	return names
}

// Width returns the bytes that one value of every channel takes.
func (s Space) Width() int {
	width := 0
	for i := range s {
		width += s[i].Width()
	}
	return width
}
