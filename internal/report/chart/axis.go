package chart

import (
	"math"

	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// largest bounds what is drawn, so that the difference of two values is finite.
const largest = 1e300

func drawable(v float64) bool { return math.Abs(v) <= largest }

// An axis is a range of values and its ticks. Start from [newAxis].
type axis struct {
	low, high float64
	ticks     plot.ConstantTicks
}

func newAxis(values ...float64) *axis {
	a := &axis{low: math.Inf(1), high: math.Inf(-1)}
	a.cover(values...)
	return a
}

func (a *axis) cover(values ...float64) {
	for _, v := range values {
		if drawable(v) {
			a.low, a.high = min(a.low, v), max(a.high, v)
		}
	}
}

// widen adds a share of the range at each end, and gives a range to an axis that
// covers one value or none.
func (a *axis) widen(share float64) {
	if a.low > a.high {
		a.low, a.high = 0, 1
	}
	room := share * (a.high - a.low)
	if size := max(math.Abs(a.low), math.Abs(a.high)); size < 1/largest {
		room = 1
	} else if a.high-a.low <= 1e-12*size {
		room = size / 10
	}
	a.low, a.high = a.low-room, a.high+room
}

// graduate sets at most about n ticks, at multiples of 1, 2 or 5 times a power
// of ten. Counts get whole ticks, written briefly.
func (a *axis) graduate(n float64, counts bool) {
	least := (a.high - a.low) / max(n, 2.5)
	if counts {
		least = max(least, 1)
	}
	power := math.Pow(10, math.Floor(math.Log10(least)))
	step := 10 * power
	for _, multiple := range []float64{5, 2, 1} {
		if multiple*power >= least {
			step = multiple * power
		}
	}
	a.ticks = nil
	for k := math.Ceil(a.low / step); k*step <= a.high; k++ {
		label := Rounded(k*step, 14)
		if decimals := int(math.Round(-math.Log10(power))); step < 1 && decimals <= 4 && math.Abs(k*step) < 1e7 {
			label = Fixed(k*step, decimals-int(step/power/9))
		} else if counts && a.high < 100*step {
			label = Tally(k * step)
		}
		a.ticks = append(a.ticks, plot.Tick{Value: k * step, Label: label})
	}
}

// spread graduates a horizontal axis of some length so that its labels stay apart.
func (a *axis) spread(length float64, counts bool) {
	a.graduate(length/55, counts)
	a.graduate(length/max(55, a.labelWidth()+16), counts)
}

func (a *axis) labelWidth() (widest float64) {
	for _, tick := range a.ticks {
		widest = max(widest, aside.width(tick.Label))
	}
	return widest
}

// The room that an axis takes beside its area.
const (
	tickLength = 4
	tickRoom   = 20 // Below a horizontal axis.
	labelRoom  = 20 // For the title of either.
)

// A frame is an area with axes.
type frame struct {
	r2.Box
	x, y *axis
}

func (f *frame) at(x, y float64) r2.Vec {
	size := f.Size()
	return xy(f.Min.X+size.X*(x-f.x.low)/(f.x.high-f.x.low), f.Max.Y-size.Y*(y-f.y.low)/(f.y.high-f.y.low))
}

// axes draws a frame's grid, and its axes outside it. An axis without ticks is left out.
func (s *sheet) axes(f *frame) {
	p := plot.New()
	p.BackgroundColor = nil
	for to, from := range map[*plot.Axis]*axis{&p.X: f.x, &p.Y: f.y} {
		to.Min, to.Max, to.Padding, to.LineStyle = from.low, from.high, 0, solid(rule, 1)
		to.Tick.Marker, to.Tick.LineStyle, to.Tick.Length = from.ticks, solid(rule, 1), tickLength
		to.Tick.Label.Font, to.Tick.Label.Color = aside.font(), aside.colour
	}
	p.Add(&plotter.Grid{Horizontal: solid(rule, 0.7), Vertical: solid(rule, 0.7)})
	// A plot fits its data area to its labels. Here the area is given, so that
	// stacked frames align, and the canvas is grown until it holds that area.
	want := rectangle(f.Box)
	c := draw.Canvas{Canvas: s.canvas.Canvas, Rectangle: vg.Rectangle{Min: want.Min.Sub(vg.Point{X: 60, Y: 20}), Max: want.Max}}
	for range 4 {
		got := p.DataCanvas(c)
		c.Min, c.Max = c.Min.Add(want.Min.Sub(got.Min)), c.Max.Add(want.Max.Sub(got.Max))
	}
	p.Draw(c)
}

// xTitle writes the title of a frame's horizontal axis, and returns the bottom of it.
func (s *sheet) xTitle(f *frame, title string) float64 {
	title = body.clip(title, s.width)
	half := body.width(title) / 2
	s.text(body, xy(min(max(f.Center().X, half), s.width-half), f.Max.Y+tickRoom+labelRoom/2), centre, title)
	return f.Max.Y + tickRoom + labelRoom
}
