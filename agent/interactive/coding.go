package interactive

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/perturb/perturb/estimate"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

type symbol = estimate.Symbol

// missing is the symbol of a reading that is not finite, or not in the alphabet.
const missing symbol = math.MaxUint16

func invalid(format string, args ...any) error {
	return transport.Errorf(transport.ErrInvalid, format, args...)
}

// A reading is where a numeric variable stands in a batch.
type reading struct {
	channel     *space.Channel
	column      int
	first, last int // Elements.
	stride      int
}

func newReading(channels space.Space, column int, v *model.Variable) reading {
	r := reading{channel: &channels[column], column: column, stride: channels[column].Elements()}
	if len(v.Elements) > 0 {
		r.first, r.last = v.Elements[0], v.Elements[1]
	}
	return r
}

func (r *reading) at(batch space.Batch, row int) float64 {
	column := batch[r.column]
	if r.channel.Discrete() {
		return r.channel.Levels[r.channel.Index(column, row)]
	}
	sum := 0.0
	for e := r.first; e <= r.last; e++ {
		sum += r.channel.Float(column, row*r.stride+e)
	}
	return sum / float64(r.last-r.first+1)
}

// locate returns where a variable of a model stands among the channels.
func locate(channels space.Space, v *model.Variable) (reading, error) {
	column := channels.Find(v.Channel)
	if column < 0 {
		return reading{}, invalid("the model has the channel %q, and the channels here are %q", v.Channel, channels.Names())
	}
	r := newReading(channels, column, v)
	if r.last >= r.stride || len(v.Elements) == 0 && r.stride > 1 {
		return r, invalid("the model's %s does not fit the channel's %d elements", v.Name(), r.stride)
	}
	return r, nil
}

// sameLevel allows for a level that was stored in single precision.
func sameLevel(a, b float64) bool { return math.Abs(a-b) <= 1e-6*max(math.Abs(a), math.Abs(b)) }

// findValue returns which value of a variable a label or a number names, or -1.
func findValue(v *model.Variable, text string) int {
	if i := slices.Index(v.Labels, text); i >= 0 {
		return i
	}
	if i := slices.IndexFunc(v.Labels, func(label string) bool { return strings.EqualFold(label, text) }); i >= 0 {
		return i
	}
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || !finite(number):
		return -1
	case len(v.Edges) > 0:
		return bin(v.Edges, number)
	case len(v.Labels) > 0:
		return slices.IndexFunc(v.Labels, func(label string) bool {
			level, err := strconv.ParseFloat(label, 64)
			return err == nil && level == number
		})
	}
	if i := nearest(v.Levels, number); sameLevel(v.Levels[i], number) {
		return i
	}
	return -1
}

// bin counts the edges at or below a value.
func bin(edges []float64, value float64) int {
	if len(edges) > 8 {
		return sort.Search(len(edges), func(i int) bool { return edges[i] > value })
	}
	n := 0
	for _, edge := range edges {
		if edge <= value {
			n++
		}
	}
	return n
}

func nearest(levels []float64, value float64) int {
	best := 0
	for i, level := range levels {
		if math.Abs(level-value) < math.Abs(levels[best]-value) {
			best = i
		}
	}
	return best
}

// A reader turns batches into symbols.
type reader []readerPart

type readerPart struct {
	reading
	variable *model.Variable
	digits   []symbol // By the index of a discrete channel.
	gaps     bool     // Whether any of the digits is missing.
}

func newReader(alphabet *model.Alphabet, channels space.Space) (reader, error) {
	r := make(reader, len(alphabet.Variables))
	for i := range r {
		v, part := &alphabet.Variables[i], &r[i]
		var err error
		if part.reading, err = locate(channels, v); err != nil {
			return nil, err
		}
		part.variable = v
		c := part.channel
		known := !c.Discrete() && len(v.Labels) == 0
		for choice := range c.Choices() {
			digit := symbol(findValue(v, c.Choice(choice)))
			part.digits = append(part.digits, digit)
			part.gaps, known = part.gaps || digit == missing, known || digit != missing
		}
		if !known {
			return nil, invalid("the model knows none of the values of %q; its own are %q", c.Name, v.Values())
		}
	}
	return r, nil
}

// read fills symbols from the batch's rows, and reports whether any may be missing.
func (r reader) read(batch space.Batch, symbols []symbol) (gaps bool) {
	if len(r) == 1 && len(r[0].digits) > 0 && r[0].channel.Width() == 1 {
		var digits [256]symbol
		copy(digits[:], r[0].digits)
		for i, index := range batch[r[0].column][:len(symbols)] {
			symbols[i] = digits[index]
		}
		return r[0].gaps
	}
	clear(symbols)
	for p := range r {
		part, size := &r[p], symbol(r[p].variable.Size())
		for i, higher := range symbols {
			if digit := part.digit(batch, i); digit == missing || higher == missing {
				symbols[i], gaps = missing, true
			} else {
				symbols[i] = higher*size + digit
			}
		}
	}
	return gaps
}

func (p *readerPart) digit(batch space.Batch, row int) symbol {
	if p.digits != nil {
		return p.digits[p.channel.Index(batch[p.column], row)]
	}
	switch value := p.at(batch, row); {
	case !finite(value):
		return missing
	case len(p.variable.Edges) > 0:
		return symbol(bin(p.variable.Edges, value))
	default:
		return symbol(nearest(p.variable.Levels, value))
	}
}

// A writer turns action symbols into batches.
type writer struct {
	channels space.Space
	values   space.Batch // Row a is action a.
}

func newWriter(alphabet *model.Alphabet, channels space.Space) (*writer, error) {
	w := &writer{channels, channels.NewBatch(alphabet.Size())}
	covered := make([]int, len(channels))
	for i := range alphabet.Variables {
		v := &alphabet.Variables[i]
		at, err := locate(channels, v)
		if err != nil {
			return nil, err
		}
		covered[at.column]++
		for a := range alphabet.Size() {
			if err := at.set(w.values, a, v, alphabet.Digits(a)[i]); err != nil {
				return nil, err
			}
		}
	}
	for i := range channels {
		if c := &channels[i]; covered[i] != c.Elements() && c.Choices() != 1 {
			return nil, invalid("the model does not say how to set the action %q", c.Name)
		}
	}
	return w, nil
}

// set writes one value of a variable into a row, if the channel can take it.
func (r *reading) set(batch space.Batch, row int, v *model.Variable, digit int) error {
	c := r.channel
	if len(v.Labels)+len(v.Levels) == 0 {
		return invalid("the model's action %s has edges but no levels to set", v.Name())
	}
	text := (&space.Channel{Levels: v.Levels, Labels: v.Labels}).Choice(digit)
	if c.Discrete() {
		declared := asDeclared(c)
		index := findValue(&declared, text)
		if index < 0 && len(v.Edges) > 0 && len(c.Levels) > 0 {
			// The mean of a bin of recorded levels need not be one of them.
			if index = nearest(c.Levels, v.Levels[digit]); bin(v.Edges, c.Levels[index]) != digit {
				index = -1
			}
		}
		if index < 0 {
			return invalid("%s cannot be set to %q; its values are %q", c.Name, text, declared.Values())
		}
		c.SetIndex(batch[r.column], row, index)
		return nil
	}
	level, err := strconv.ParseFloat(text, 64)
	if holdsIntegers(c) && len(v.Edges) > 0 {
		level = math.Round(level)
	}
	c.SetFloat(batch[r.column], row*r.stride+r.first, level)
	low, high := c.Range(r.first)
	if err != nil || !(level >= low && level <= high) || !finite(level) || !sameLevel(c.Float(batch[r.column], row*r.stride+r.first), level) {
		return invalid("%s cannot be set to %q; it takes %v values from %v to %v", v.Name(), text, cmp.Or(c.Type, space.Float64), low, high)
	}
	return nil
}

// write returns the actions as a batch, reusing the memory of into.
func (w *writer) write(actions []symbol, into space.Batch) space.Batch {
	into = w.channels.Resize(into, len(actions))
	for c, values := range w.values {
		column, width := into[c], w.channels[c].Width()
		if width == 1 {
			for i, a := range actions {
				column[i] = values[a]
			}
			continue
		}
		for i, a := range actions {
			copy(column[i*width:], values[int(a)*width:][:width])
		}
	}
	return into
}
