package chart

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/plot"
)

// Tracks stacks time series over one axis.
type Tracks struct {
	X      string // The axis's title.
	Times  []float64
	Counts bool  // The times are whole steps.
	Breaks []int // The rows at which a new episode starts.
	Newest bool  // A sheet too narrow for all the rows keeps the last, not the first.
	Tracks []Track
}

// Track is one panel of [Tracks].
type Track struct {
	Title  string
	Colour int
	// Lines have a value for each time, which is NaN where there is none.
	Lines [][]float64
	// Held draws each value as lasting from the time before to its own.
	Held bool
	// Marks name values, in ascending order. Without them the axis has numbers.
	Marks []Mark
	// Guides are values to draw a dashed line at.
	Guides []float64
}

// Mark is the name of a value.
type Mark struct {
	Value float64
	Name  string
}

func (c *Tracks) draw(s *sheet) {
	const titleRoom, gap = 20, 8
	frames, indent := make([]*frame, len(c.Tracks)), 0.0
	for i := range c.Tracks {
		frames[i] = c.Tracks[i].frame(s.width / 4)
		indent = max(indent, frames[i].y.labelWidth()+10)
	}
	width := s.width - indent - 14
	// A narrow sheet shows fewer rows, so that each can still be seen.
	from, to := 0, min(len(c.Times), max(60, int(float64(len(c.Times))*s.width/(Wide-2*margin))))
	if c.Newest {
		from, to = len(c.Times)-to, len(c.Times)
	}
	x := newAxis(c.Times[from:to]...)
	x.widen(0.005)
	x.spread(width, c.Counts)
	for i, f := range frames {
		track := &c.Tracks[i]
		s.text(heading, xy(indent, s.y+titleRoom/2-1), left, heading.clip(track.Title, width))
		if f.x, f.Box = x, box(indent, s.y+titleRoom, width, f.Size().Y); i < len(frames)-1 {
			f.x = &axis{low: x.low, high: x.high} // Only the last has the ticks' labels.
			for _, tick := range x.ticks {
				s.line(solid(rule, 0.7), f.at(tick.Value, f.y.low), f.at(tick.Value, f.y.high))
			}
		}
		s.axes(f)
		for _, guide := range track.Guides {
			if guide > f.y.low && guide < f.y.high {
				s.line(dashed(muted, 0.6), f.at(x.low, guide), f.at(x.high, guide))
			}
		}
		for _, row := range c.Breaks {
			if from <= row && row < to {
				s.line(solid(muted, 0.8), f.at(c.Times[row], f.y.low), f.at(c.Times[row], f.y.high))
			}
		}
		for k, values := range track.Lines {
			c.trace(s, f, track, track.Colour+k, values[:to], from)
		}
		s.y = f.Max.Y + gap
	}
	s.y = s.xTitle(frames[len(frames)-1], c.X)
}

// frame returns the track's vertical axis and height.
func (t *Track) frame(labelRoom float64) *frame {
	const leading = 14
	f := &frame{y: newAxis(slices.Concat(t.Lines...)...)}
	height := 84.0
	for _, mark := range t.Marks {
		f.y.cover(mark.Value)
	}
	if len(t.Marks) > 0 {
		height = min(leading*float64(len(t.Marks))+18, 140)
	}
	f.Box = box(0, 0, 1, height)
	if f.y.widen(7 / height); len(t.Marks) == 0 {
		f.y.graduate(4, false)
	}
	last := math.Inf(-1)
	for _, mark := range t.Marks {
		if (mark.Value-last)/(f.y.high-f.y.low)*height >= leading-1 {
			f.y.ticks, last = append(f.y.ticks, plot.Tick{Value: mark.Value, Label: tickName(mark.Name, labelRoom)}), mark.Value
		}
	}
	return f
}

// trace draws one line from a row on, broken at missing values and between episodes.
func (c *Tracks) trace(s *sheet, f *frame, track *Track, colour int, values []float64, from int) {
	var path []r2.Vec
	flush := func() {
		if len(path) == 1 {
			s.fill(hue(colour), circle(path[0], 1.5))
		} else if len(path) > 1 {
			s.line(solid(hue(colour), 1.4), path...)
		}
		path = path[:0]
	}
	for row := from; row < len(values); row++ {
		value, starts := values[row], row == from || slices.Contains(c.Breaks, row)
		if starts || !drawable(value) {
			flush()
		}
		if !drawable(value) {
			continue
		}
		if track.Held && !starts {
			path = append(path, f.at(c.Times[row-1], value))
		}
		path = append(path, f.at(c.Times[row], value))
	}
	flush()
}
