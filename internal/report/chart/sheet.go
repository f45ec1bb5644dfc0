package chart

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A sheet is a canvas that is filled from the top down.
type sheet struct {
	canvas   draw.Canvas
	width, y float64
}

func xy(x, y float64) r2.Vec { return r2.Vec{X: x, Y: y} }

func point(v r2.Vec) vg.Point { return vg.Point{X: vg.Length(v.X), Y: vg.Length(-v.Y)} }

func box(x, y, width, height float64) r2.Box { return r2.NewBox(x, y, x+width, y+height) }

func around(centre r2.Vec, width, height float64) r2.Box {
	return box(centre.X-width/2, centre.Y-height/2, width, height)
}

func rectangle(b r2.Box) vg.Rectangle {
	return vg.Rectangle{Min: point(xy(b.Min.X, b.Max.Y)), Max: point(xy(b.Max.X, b.Min.Y))}
}

func overlap(a, b r2.Box) bool {
	return a.Min.X < b.Max.X && b.Min.X < a.Max.X && a.Min.Y < b.Max.Y && b.Min.Y < a.Max.Y
}

func solid(colour color.Color, width float64) draw.LineStyle {
	return draw.LineStyle{Color: colour, Width: vg.Length(width)}
}

func dashed(colour color.Color, width float64) draw.LineStyle {
	return draw.LineStyle{Color: colour, Width: vg.Length(width), Dashes: []vg.Length{5, 4}}
}

func polyline(points []r2.Vec) (path vg.Path) {
	path.Move(point(points[0]))
	for _, p := range points[1:] {
		path.Line(point(p))
	}
	return path
}

func (s *sheet) stroke(style draw.LineStyle, path vg.Path) {
	s.canvas.SetLineStyle(style)
	s.canvas.Stroke(path)
}

func (s *sheet) fill(colour color.Color, path vg.Path) {
	s.canvas.SetColor(colour)
	s.canvas.Fill(path)
}

func (s *sheet) line(style draw.LineStyle, points ...r2.Vec) { s.stroke(style, polyline(points)) }

func (s *sheet) block(colour color.Color, b r2.Box) { s.fill(colour, rectangle(b).Path()) }

func circle(centre r2.Vec, radius float64) (path vg.Path) {
	path.Move(point(xy(centre.X+radius, centre.Y)))
	path.Arc(point(centre), vg.Length(radius), 0, 2*math.Pi)
	path.Close()
	return path
}

// whisker draws an interval, with a cap at each end.
func (s *sheet) whisker(colour color.Color, from, to r2.Vec) {
	if along := r2.Sub(to, from); r2.Norm(along) > 0.5 {
		across := r2.Scale(3.5, r2.Unit(xy(-along.Y, along.X)))
		s.stroke(solid(colour, 1.2), slices.Concat(polyline([]r2.Vec{from, to}),
			polyline([]r2.Vec{r2.Sub(from, across), r2.Add(from, across)}), polyline([]r2.Vec{r2.Sub(to, across), r2.Add(to, across)})))
	}
}

// key is an entry of a legend. Without a width it is a heading.
type key struct {
	name string
	line draw.LineStyle
}

// legend lists keys in as many lines as they need.
func (s *sheet) legend(keys []key) {
	const sample, gap, leading = 24, 16, 18
	x := 0.0
	for _, k := range keys {
		name, indent := body.clip(k.name, s.width-sample), 0.0
		if k.line.Width > 0 {
			indent = sample
		}
		if x > 0 && x+indent+body.width(name) > s.width {
			x, s.y = 0, s.y+leading
		}
		s.line(k.line, xy(x, s.y+leading/2), xy(x+sample-6, s.y+leading/2))
		s.text(body, xy(x+indent, s.y+leading/2), left, name)
		x += indent + body.width(name) + gap
	}
	if len(keys) > 0 {
		s.y += leading + 8
	}
}

// A crowd finds room for labels among what is already drawn.
type crowd struct {
	within r2.Box
	solids []r2.Box // No label may touch these.
	lines  []r2.Vec // A label should cover few of these.
}

func (c *crowd) addLine(points ...r2.Vec) {
	for i := 1; i < len(points); i++ {
		along := r2.Sub(points[i], points[i-1])
		for at, length := 0.0, r2.Norm(along); at < length; at += 4 {
			c.lines = append(c.lines, r2.Add(points[i-1], r2.Scale(at/length, along)))
		}
	}
}

// place takes the best of the candidates that is free, preferring early ones.
func (c *crowd) place(candidates []r2.Box) (best r2.Box, found bool) {
	least := math.Inf(1)
	for i, b := range candidates {
		if !c.within.Contains(b.Min) || !c.within.Contains(b.Max) || slices.ContainsFunc(c.solids, func(solid r2.Box) bool { return overlap(b, solid) }) {
			continue
		}
		cost := float64(i) / 4
		for _, p := range c.lines {
			if b.Contains(p) {
				cost++
			}
		}
		if cost < least {
			best, least, found = b, cost, true
		}
	}
	if found {
		c.solids = append(c.solids, best)
	}
	return best, found
}
