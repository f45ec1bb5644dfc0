package chart

import (
	"encoding/xml"
	"flag"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r2"
	"pgregory.net/rapid"
)

var (
	anyText   = rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", "</text><b>", "$x^2$", "\x00\uffff\xff", "温度", strings.Repeat("long ", 200)}))
	anyNumber = rapid.OneOf(rapid.Float64Range(-3, 3), rapid.Float64Range(-1e300, 1e300), rapid.SampledFrom([]float64{0, 1, 1 + 1e-15, 1e-320}))
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func several[T any](t *rapid.T, n int, of *rapid.Generator[T]) []T {
	return rapid.SliceOfN(of, n, n).Draw(t, "items")
}

func anyChart(t *rapid.T) Chart {
	n, text := rapid.IntRange(1, 12).Draw(t, "n"), anyText.Draw(t, "text")
	names, values := several(t, n, anyText), several(t, n, anyNumber)
	bars, series, graph := BarPanel{Title: text}, Series{Name: text, Joined: true, Reference: &values[0]}, &Graph{Title: text, Colours: names}
	tracks := &Tracks{X: text, Breaks: []int{n / 2}, Tracks: []Track{
		{Title: text, Lines: [][]float64{values}, Guides: values},
		{Held: true, Lines: [][]float64{several(t, n, rapid.SampledFrom([]float64{0, math.NaN(), math.Inf(1)}))}, Marks: []Mark{{0, text}}},
	}}
	for i, v := range values {
		bars.Bars = append(bars.Bars, Bar{Value: v, Low: v - 1, High: v, Colour: i - 1, Reference: &values[0]})
		series.Points = append(series.Points, Point{X: values[n-1-i], Y: v, Low: v, High: v + 1, Label: names[i]})
		graph.Nodes, tracks.Times = append(graph.Nodes, Node{Name: names[i]}), append(tracks.Times, float64(i))
		graph.Edges = append(graph.Edges, Edge{From: i, To: rapid.IntRange(0, n-1).Draw(t, "to"), Weight: 1, Label: names[i:][:1]})
	}
	heat := &Heat{Title: text, Labels: []Labels{{text, names}}, Panels: slices.Repeat([]Panel{
		{Title: text, Columns: names, Values: slices.Repeat([][]float64{values}, n), Scale: Linear(1, 0, func(v float64) string { return Rounded(v, 3) })},
	}, 2)}
	return rapid.SampledFrom([]Chart{
		&Bars{Rows: names, Panels: []BarPanel{bars, bars}}, &Curves{X: text, Y: text, Series: []Series{series}}, graph, tracks, heat,
	}).Draw(t, "chart")
}

func TestAnyChartIsWellFormedAndRepeatable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, width := anyChart(t), rapid.SampledFrom([]float64{Wide, Narrow}).Draw(t, "width")
		image := Render(c, width)
		svg := image.SVG("</svg>\x01\"")
		if err := xml.Unmarshal([]byte(svg), new(struct{})); err != nil {
			t.Fatalf("%v in:\n%s", err, svg)
		}
		if bad := regexp.MustCompile(`<b>| [dxy]="[^"<>]*(NaN|Inf)`).FindString(svg); bad != "" || !(image.Width < 2*Wide && image.Height < 4*Wide) {
			t.Fatalf("%q in an image of %v by %v", bad, image.Width, image.Height)
		}
		if Render(c, width) != image {
			t.Fatal("a second drawing differs")
		}
	})
}

func TestStatesNeverTouch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 40).Draw(t, "n")
		g := &Graph{Nodes: make([]Node, n)}
		for from, to := range several(t, n, rapid.IntRange(0, n-1)) {
			g.Edges = append(g.Edges, Edge{From: from, To: to, Weight: 0.5})
		}
		whole, area := g.extent(&sheet{width: rapid.SampledFrom([]float64{Wide, Narrow}).Draw(t, "width") - 2*margin})
		places := g.place(area)
		for i, p := range places {
			if !whole.Contains(p) || slices.ContainsFunc(places[:i], func(q r2.Vec) bool { return r2.Norm(r2.Sub(p, q)) < 2*nodeRadius+4 }) {
				t.Fatalf("node %d of %v, in %v", i, places, whole)
			}
		}
	})
}

func TestACycleGoesRoundTheRing(t *testing.T) {
	cycle := []int{0, 3, 5, 1, 6, 2, 4}
	g := &Graph{Nodes: make([]Node, len(cycle))}
	for i, from := range cycle {
		g.Edges = append(g.Edges, Edge{From: from, To: cycle[(i+1)%len(cycle)], Weight: 1})
	}
	places := g.place(box(0, 0, 100, 100))
	for _, e := range g.Edges {
		if length := r2.Norm(r2.Sub(places[e.From], places[e.To])); length > 50 {
			t.Errorf("the arrow from %d to %d is %.0f long, and skips a neighbour", e.From, e.To, length)
		}
	}
}

// The axes are gonum/plot's and the data are ours, so the two must agree.
func TestAPointLiesOnItsGridLine(t *testing.T) {
	svg := Render(&Curves{Series: []Series{{Points: []Point{{X: 10, Y: 0, Low: 0, High: 0}, {X: 4, Y: 2000, Low: 2000, High: 2000}}}}}, Wide).SVG("")
	number := func(text string) float64 {
		v, _ := strconv.ParseFloat(text, 64)
		return v
	}
	dots := regexp.MustCompile(`d="M([\d.]+),(-[\d.]+)(L[^A"]*)?A3\.6`).FindAllStringSubmatch(svg, -1)
	lines := regexp.MustCompile(`d="M([\d.]+),(-[\d.]+)L([\d.]+),(-[\d.]+)" style="[^"]*stroke-width:0\.7"`).FindAllStringSubmatch(svg, -1)
	if len(dots) != 2 {
		t.Fatalf("found %d dots in:\n%s", len(dots), svg)
	}
	for _, dot := range dots {
		for axis, at := range []float64{number(dot[1]) - 3.6, number(dot[2])} {
			if !slices.ContainsFunc(lines, func(line []string) bool {
				return line[1+axis] == line[3+axis] && math.Abs(number(line[1+axis])-at) < 0.1
			}) {
				t.Errorf("no line along axis %d is at %v:\n%s", axis, at, svg)
			}
		}
	}
}

func TestANarrowSheetKeepsTheNewestRowsIfAsked(t *testing.T) {
	times := floats.Span(make([]float64, 201), 0, 200)
	for _, newest := range []bool{false, true} {
		svg := Render(&Tracks{Times: times, Counts: true, Newest: newest, Tracks: []Track{{Lines: [][]float64{make([]float64, len(times))}}}}, Narrow).SVG("")
		if strings.Contains(svg, ">200<") != newest {
			t.Errorf("with Newest %v, got:\n%s", newest, svg)
		}
	}
}

func TestTicksAreRoundAndDistinct(t *testing.T) {
	for _, c := range []struct {
		low, high float64
		counts    bool
		want      string
	}{
		{-0.12, 0.33, false, "[−0.1 0.0 0.1 0.2 0.3]"},
		{0.531, 0.572, false, "[0.54 0.55 0.56 0.57]"},
		{0, 9e5, true, "[0 200k 400k 600k 800k]"},
		{0, 2, true, "[0 1 2]"},
		{123400, 123640, true, "[123400 123450 123500 123550 123600]"},
		{0, 4.2e-9, false, "[0 1e−09 2e−09 3e−09 4e−09]"},
	} {
		a := newAxis(c.low, c.high)
		a.graduate(5, c.counts)
		var labels []string
		for _, tick := range a.ticks {
			labels = append(labels, tick.Label)
		}
		if got := fmt.Sprint(labels); got != c.want {
			t.Errorf("from %v to %v: got %s, want %s", c.low, c.high, got, c.want)
		}
	}
}
