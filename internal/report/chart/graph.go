package chart

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/plot/vg"
)

// Graph is a state diagram.
type Graph struct {
	Nodes []Node
	Edges []Edge // At most one for each ordered pair of nodes.
	// Title and Colours make the legend, which names the edges' colours.
	Title   string
	Colours []string
}

// Node is a state.
type Node struct {
	Name, Note string
	Weight     float64 // From 0 to 1; it deepens the colour.
}

// Edge is an arrow.
type Edge struct {
	From, To int
	Weight   float64  // From 0 to 1; it thickens the line.
	Colour   int      // The series, or Grey.
	Label    []string // Its lines. A label that has no room is left out.
}

const (
	nodeRadius = 22
	loopReach  = 36 // How far a loop stands out from its node.
	labelLine  = 13
)

// arrow is an edge as a cubic Bézier curve.
type arrow [4]r2.Vec

func (a arrow) at(t float64) r2.Vec {
	u := 1 - t
	return r2.Add(r2.Add(r2.Scale(u*u*u, a[0]), r2.Scale(3*u*u*t, a[1])), r2.Add(r2.Scale(3*u*t*t, a[2]), r2.Scale(t*t*t, a[3])))
}

func (a arrow) points() []r2.Vec {
	points := make([]r2.Vec, 25)
	for i := range points {
		points[i] = a.at(float64(i) / 24)
	}
	return points
}

func toward(from, to r2.Vec, distance float64) r2.Vec {
	return r2.Add(from, r2.Scale(distance, r2.Unit(r2.Sub(to, from))))
}

func (g *Graph) draw(s *sheet) {
	if len(g.Colours) > 0 {
		keys := []key{{name: g.Title}}
		for i, name := range g.Colours {
			keys = append(keys, key{name, solid(hue(i), 3)})
		}
		s.legend(keys)
	}
	whole, area := g.extent(s)
	places := g.place(area)
	room := &crowd{within: whole}
	for _, p := range places {
		room.solids = append(room.solids, around(p, 2*nodeRadius+4, 2*nodeRadius+4))
	}
	edges := slices.Clone(g.Edges)
	slices.SortStableFunc(edges, func(a, b Edge) int { return cmp.Compare(a.Weight, b.Weight) })
	arrows := make([]arrow, len(edges))
	for i, e := range edges {
		if e.From != e.To {
			arrows[i] = route(places, e.From, e.To, whole)
			room.addLine(arrows[i].points()...)
		}
	}
	for i, e := range edges {
		if e.From == e.To {
			arrows[i] = loop(places, e.From, area.Center(), room)
		}
		e.draw(s, arrows[i])
	}
	for i, node := range g.Nodes {
		node.draw(s, places[i])
	}
	for i, e := range slices.Backward(edges) {
		e.drawLabel(s, arrows[i], room)
	}
	s.y = whole.Max.Y
}

// extent returns the whole picture, and the part that holds the nodes' centres.
// It widens the sheet for a graph that needs it.
func (g *Graph) extent(s *sheet) (whole, area r2.Box) {
	n, lines, loops := len(g.Nodes), 0, false
	for _, e := range g.Edges {
		lines, loops = max(lines, len(e.Label)), loops || e.From == e.To
	}
	if n > 12 || n > 4 && lines > 1 {
		s.width = max(s.width, 540)
	}
	if n > 20 {
		s.width = max(s.width, Wide-2*margin)
	}
	edge := xy(nodeRadius+10, nodeRadius+14+labelLine*float64(lines))
	if loops {
		edge = r2.Add(edge, xy(loopReach-8, loopReach-12))
	}
	size := xy(min(s.width-2*edge.X, 460), min(60*float64(n), 380))
	switch {
	case n <= 2:
		size = xy(min(size.X, 260), 1)
	case n > mostOnRing:
		size.X = s.width - 2*edge.X
		size.Y = max(300, 11000*float64(n)/size.X)
	}
	whole = box(0, s.y, s.width, size.Y+2*edge.Y)
	return whole, around(whole.Center(), size.X, size.Y)
}

// route returns the gentlest arc between two nodes that clears the others. Arcs
// bend to the left by choice, so those of opposite directions stay apart.
func route(places []r2.Vec, from, to int, within r2.Box) (best arrow) {
	start, end := places[from], places[to]
	along := r2.Sub(end, start)
	side, least := r2.Unit(xy(along.Y, -along.X)), math.Inf(1)
	gentle := min(18+r2.Norm(along)/9, 60)
	for i, bend := range []float64{gentle, gentle + 30, gentle + 60, -gentle - 15, gentle + 100, -gentle - 45, -gentle - 80} {
		control := r2.Add(r2.Add(start, r2.Scale(0.5, along)), r2.Scale(bend, side))
		p, q := toward(start, control, nodeRadius), toward(end, control, nodeRadius+1)
		a := arrow{p, r2.Add(p, r2.Scale(2.0/3, r2.Sub(control, p))), r2.Add(q, r2.Scale(2.0/3, r2.Sub(control, q))), q}
		cost := float64(i)
		for _, at := range a.points() {
			cost += 10 * r2.Norm(r2.Sub(at, inside(at, within)))
			for k, node := range places {
				if d := r2.Norm2(r2.Sub(at, node)); k != from && k != to && d < (nodeRadius+9)*(nodeRadius+9) {
					cost += nodeRadius + 9 - math.Sqrt(d)
				}
			}
		}
		if cost < least {
			best, least = a, cost
		}
		if least <= float64(i) {
			break
		}
	}
	return best
}

// loop returns a node's arrow to itself, on its emptiest side and by choice
// facing outwards.
func loop(places []r2.Vec, node int, middle r2.Vec, room *crowd) arrow {
	at, best, least := places[node], 0.0, math.Inf(1)
	outward := math.Atan2(at.Y-middle.Y, at.X-middle.X)
	if len(places) <= 2 {
		outward = -math.Pi / 2
	}
	polar := func(angle, distance float64) r2.Vec {
		return r2.Add(at, xy(distance*math.Cos(angle), distance*math.Sin(angle)))
	}
	for turn := -5.0; turn <= 6; turn++ {
		angle, cost := outward+turn*math.Pi/6, math.Abs(turn)/2
		reach := around(polar(angle, nodeRadius+loopReach/2), loopReach-6, loopReach-6)
		for _, p := range room.lines {
			if reach.Contains(p) {
				cost++
			}
		}
		for k, solid := range room.solids {
			if k != node && overlap(reach, solid) {
				cost += 100
			}
		}
		if cost < least {
			best, least = angle, cost
		}
	}
	const far = nodeRadius + 1.55*loopReach
	a := arrow{polar(best-0.4, nodeRadius), polar(best-0.5, far), polar(best+0.5, far), polar(best+0.4, nodeRadius+1)}
	room.addLine(a.points()...)
	return a
}

func (e *Edge) draw(s *sheet, a arrow) {
	width := 0.7 + 2.5*e.Weight
	tip, base := a[3], toward(a[3], a[2], 6+1.5*width)
	var path vg.Path
	path.Move(point(a[0]))
	path.CubeTo(point(a[1]), point(a[2]), point(base))
	s.stroke(solid(hue(e.Colour), width), path)
	back := r2.Scale(0.42, r2.Sub(base, tip))
	s.fill(hue(e.Colour), polyline([]r2.Vec{tip, r2.Add(base, xy(back.Y, -back.X)), r2.Add(base, xy(-back.Y, back.X))}))
}

func (e *Edge) drawLabel(s *sheet, a arrow, room *crowd) {
	if len(e.Label) == 0 {
		return
	}
	lines := small.clipAll(e.Label, min(150, s.width/3))
	width, height := small.width(lines...)+8, labelLine*float64(len(lines))+4
	var candidates []r2.Box
	for _, t := range []float64{0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74, 0.18} {
		at := a.at(t)
		if e.From == e.To { // A label on a loop would hide it.
			out := r2.Unit(r2.Sub(at, r2.Scale(0.5, r2.Add(a[0], a[3]))))
			at = r2.Add(at, r2.Scale(min(width/2/math.Abs(out.X), height/2/math.Abs(out.Y))+3, out))
		}
		at.X = min(max(at.X, width/2+1), s.width-width/2-1)
		candidates = append(candidates, around(at, width, height))
	}
	b, found := room.place(candidates)
	if !found {
		return
	}
	s.block(paper, b)
	s.stroke(solid(hue(e.Colour), 0.7), rectangle(b).Path())
	for i, line := range lines {
		s.text(small, xy(b.Center().X, b.Min.Y+2+(float64(i)+0.5)*labelLine), centre, line)
	}
}

func (n *Node) draw(s *sheet, at r2.Vec) {
	outline := circle(at, nodeRadius)
	s.fill(paper, outline)
	s.fill(faded(hue(Grey), 0.08+0.35*n.Weight), outline)
	s.stroke(solid(muted, 1.2), outline)
	s.text(heading, xy(at.X, at.Y-7), centre, heading.clip(n.Name, 2*nodeRadius-8))
	s.text(small, xy(at.X, at.Y+7), centre, n.Note)
}
