package chart

import (
	"slices"

	"gonum.org/v1/gonum/spatial/r2"
)

// Curves plots series of points, with intervals and labels.
type Curves struct {
	X, Y   string // The axes' titles.
	Counts bool   // X is a count.
	Series []Series
	// Reference names the dashed lines in the legend.
	Reference string
}

// Series is one colour of [Curves].
type Series struct {
	Name   string // Empty for no entry in the legend.
	Points []Point
	Joined bool
	// Reference is a height to mark with a dashed line, or nil.
	Reference *float64
}

// Point is a value and its interval, which has no length if there is none.
type Point struct {
	X, Y, Low, High float64
	Label           string // It is left out where it has no room.
	Hollow          bool   // A line joins only the points that are like its first.
}

func (c *Curves) draw(s *sheet) {
	var keys []key
	f := &frame{x: newAxis(0), y: newAxis()}
	referenced := false
	for i, series := range c.Series {
		if series.Name != "" {
			keys = append(keys, key{series.Name, solid(hue(i), 3)})
		}
		if series.Reference != nil {
			f.y.cover(*series.Reference)
			referenced = true
		}
		for _, p := range series.Points {
			f.x.cover(p.X)
			f.y.cover(p.Y, p.Low, p.High)
		}
	}
	if referenced {
		keys = append(keys, key{c.Reference, dashed(muted, 1.4)})
	}
	s.legend(keys)
	s.text(body, xy(0, s.y+6), left, body.clip(c.Y, s.width))
	height := min(260, 0.65*s.width)
	const finest = 0.01 // Differences below it are not worth the whole height.
	f.x.cover(f.x.low + finest)
	f.y.cover(f.y.high - finest)
	f.x.widen(0.04)
	f.y.widen(0.1)
	f.y.graduate(height/35, false)
	indent := f.y.labelWidth() + 10
	f.Box = box(indent, s.y+labelRoom, s.width-indent-12, height)
	f.x.spread(f.Size().X, c.Counts)
	s.axes(f)

	room := &crowd{within: f.Box}
	for i := range c.Series {
		c.Series[i].drawLines(s, f, i, room)
	}
	for i := range c.Series {
		c.Series[i].drawPoints(s, f, i, room)
	}
	for i, series := range c.Series {
		for k, p := range series.Points {
			repeats := func(q Point) bool { return q.Label == p.Label && r2.Norm(r2.Sub(f.at(q.X, q.Y), f.at(p.X, p.Y))) < 6 }
			if p.Label != "" && !slices.ContainsFunc(series.Points[:k], repeats) {
				s.labelPoint(room, style{small.size, hue(i), heading.weight}, f.at(p.X, p.Y), p.Label)
			}
		}
	}
	s.y = s.xTitle(f, c.X)
}

func (c *Series) drawLines(s *sheet, f *frame, colour int, room *crowd) {
	if c.Reference != nil {
		s.line(dashed(hue(colour), 1.4), f.at(f.x.low, *c.Reference), f.at(f.x.high, *c.Reference))
	}
	if !c.Joined || len(c.Points) < 2 {
		return
	}
	var path []r2.Vec
	for _, p := range c.Points {
		if p.Hollow == c.Points[0].Hollow {
			path = append(path, f.at(p.X, p.Y))
		}
	}
	s.line(solid(hue(colour), 1.8), path...)
	room.addLine(path...)
}

func (c *Series) drawPoints(s *sheet, f *frame, colour int, room *crowd) {
	radius := 3.6
	if len(c.Points) > 40 {
		radius = 2.2
	}
	for _, p := range c.Points {
		at := f.at(p.X, p.Y)
		s.whisker(hue(colour), f.at(p.X, p.Low), f.at(p.X, p.High))
		room.addLine(f.at(p.X, p.Low), f.at(p.X, p.High))
		room.solids = append(room.solids, around(at, 2*radius, 2*radius))
		if s.fill(hue(colour), circle(at, radius)); p.Hollow {
			s.fill(paper, circle(at, 0.6*radius))
		}
	}
}

func (s *sheet) labelPoint(room *crowd, lettering style, at r2.Vec, label string) {
	width, height := lettering.width(label)+4, lettering.size+2
	var candidates []r2.Box
	for _, side := range []r2.Vec{xy(0, -1), xy(0, 1), xy(-1, 0), xy(1, 0), xy(-1, -1), xy(1, 1), xy(1, -1), xy(-1, 1)} {
		candidates = append(candidates, around(r2.Add(at, xy(side.X*(width/2+4), side.Y*(height/2+4))), width, height))
	}
	if b, found := room.place(candidates); found {
		s.text(lettering, b.Center(), centre, label)
	}
}
