package chart

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/graph/layout"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/spatial/r2"
)

// mostOnRing is the most nodes that stand in a ring, where no arrow has to pass
// a node and every loop has room outside.
const mostOnRing = 8

// embed places the nodes so that distances in the plane resemble those in the
// graph, where a likely step is a short one. The scale is arbitrary.
func (g *Graph) embed() []r2.Vec {
	n := len(g.Nodes)
	// A matrix lists its nodes in order, so the result is always the same. Joining
	// every pair by a long way keeps a graph of several parts together.
	ways := simple.NewUndirectedMatrix(n, float64(n)+2, 0, math.Inf(1))
	for _, e := range g.Edges {
		if known, _ := ways.Weight(int64(e.From), int64(e.To)); e.From != e.To {
			ways.SetWeightedEdge(simple.WeightedEdge{F: simple.Node(e.From), T: simple.Node(e.To), W: min(known, 2-e.Weight)})
		}
	}
	isomap := layout.NewOptimizerR2(ways, layout.IsomapR2{}.Update)
	if n > 3 {
		isomap.Update()
	}
	places := make([]r2.Vec, n)
	for i := range places {
		// The nudge parts nodes with the same neighbours, and is all there is
		// for a graph that fits on a line.
		sin, cos := math.Sincos(math.Pi + 2*math.Pi*float64(i)/float64(n))
		places[i] = r2.Add(isomap.Coord2(int64(i)), xy(0.05*cos, 0.05*sin))
	}
	return places
}

// place returns the centres of the nodes within an area.
func (g *Graph) place(area r2.Box) []r2.Vec {
	places := g.embed()
	if len(places) <= mostOnRing {
		return g.ring(places, area)
	}
	fitInto(places, area)
	size := area.Size()
	apart := math.Sqrt(size.X * size.Y / float64(len(places)))
	for range 200 {
		for i := range places {
			for j := range i {
				between := r2.Sub(places[i], places[j])
				if distance := r2.Norm(between); distance < apart {
					push := r2.Scale((apart-distance)/4, r2.Unit(r2.Add(between, xy(0.01, 0.02))))
					places[i], places[j] = inside(r2.Add(places[i], push), area), inside(r2.Sub(places[j], push), area)
				}
			}
		}
	}
	return places
}

// ring spaces the nodes evenly on an ellipse, in the order of their bearings,
// and exchanges pairs while that shortens the arrows.
func (g *Graph) ring(places []r2.Vec, area r2.Box) []r2.Vec {
	n := len(places)
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	bearing := func(i int) float64 { return math.Atan2(places[i].Y, places[i].X) }
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(bearing(i), bearing(j)) })
	length := func() (sum float64) {
		for _, e := range g.Edges {
			apart := (slices.Index(order, e.From) - slices.Index(order, e.To) + n) % n
			sum += (0.5 + e.Weight) * float64(min(apart, n-apart))
		}
		return sum
	}
	for k := range n * n * n {
		before, i, j := length(), k%n, k/n%n
		if order[i], order[j] = order[j], order[i]; length() > before-1e-9 {
			order[i], order[j] = order[j], order[i]
		}
	}
	first, start := slices.Index(order, 0), math.Pi
	if n > 2 {
		start = 1.5*math.Pi - math.Pi/float64(n) // Two nodes share the top.
	}
	placed := make([]r2.Vec, n)
	for k := range order {
		sin, cos := math.Sincos(start + 2*math.Pi*float64(k)/float64(n))
		placed[order[(first+k)%n]] = xy(cos, sin)
	}
	fitInto(placed, area)
	return placed
}

// fitInto stretches points to fill an area.
func fitInto(points []r2.Vec, area r2.Box) {
	f := &frame{Box: area, x: newAxis(), y: newAxis()}
	for _, p := range points {
		f.x.cover(p.X-1e-6, p.X+1e-6)
		f.y.cover(-p.Y-1e-6, -p.Y+1e-6)
	}
	for i, p := range points {
		points[i] = f.at(p.X, -p.Y)
	}
}

func inside(p r2.Vec, area r2.Box) r2.Vec {
	return xy(min(max(p.X, area.Min.X), area.Max.X), min(max(p.Y, area.Min.Y), area.Max.Y))
}
