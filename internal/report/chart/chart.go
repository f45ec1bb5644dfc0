// Package chart draws the report's figures as SVG, with gonum/plot. Describe a
// figure as [Bars], [Curves], [Graph], [Heat] or [Tracks], and call [Render].
//
// Every chart lays itself out for a given width, measures its labels so that
// none overlap, and treats any string as plain text. Equal charts give equal
// bytes. Lengths are CSS pixels, and y grows downwards.
package chart

import (
	"fmt"
	"html"
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/perturb/perturb/model"
)

// The widths that figures are laid out for.
const (
	Wide   = 720.0 // A page, or two columns of a paper.
	Narrow = 340.0 // A telephone.
)

// The neutral colours. The page's style sheet knows them by their values, and
// exchanges them on a dark screen.
var (
	ink   = rgb(0x1F2328)
	muted = rgb(0x59636E)
	rule  = rgb(0xDDE1E6)
	paper = rgb(0xFFFFFF)
)

// Colours is how many series can be told apart.
const Colours = len(hues)

// hues are of middling lightness, so that they serve on light and on dark.
var hues = [...]uint32{0x2F7ED8, 0xE8762C, 0x2A9D6F, 0xA070E0, 0xD9485F, 0x22AFC2, 0xB8960F, 0x94826F}

// Grey stands in place of a series, for what belongs to none.
const Grey = -1

func hue(series int) color.NRGBA {
	if series == Grey {
		return rgb(0x8B949E)
	}
	return rgb(hues[series%Colours])
}

func rgb(v uint32) color.NRGBA { return color.NRGBA{uint8(v >> 16), uint8(v >> 8), uint8(v), 0xFF} }

func faded(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(max(1, 255*min(opacity, 1)))
	return c
}

// Chart is something that can be drawn.
type Chart interface {
	// draw fills the sheet's width from its top, and leaves s.y at the bottom.
	draw(s *sheet)
}

// Image is a drawn chart.
type Image struct {
	// Width exceeds what was asked for if the chart is not legible in less.
	Width, Height float64
	body          string
}

// margin surrounds every chart.
const margin = 6

// Render draws a chart.
func Render(c Chart, width float64) Image {
	// The size is known only afterwards, so the canvas has a nominal one, with
	// the chart hanging from its lower edge, and the outer element is our own.
	svg := &measuringCanvas{Canvas: vgsvg.New(1, 1)}
	s := &sheet{canvas: draw.NewCanvas(svg, vg.Length(width), 1), width: width - 2*margin}
	c.draw(s)
	var text strings.Builder
	_, _ = svg.WriteTo(&text) // A builder never fails.
	body := text.String()
	body = body[strings.Index(body, "<g "):]
	// The font is named once, with its equivalents, and a viewer that has none of
	// them fits each text into the room that it was given. No label can match
	// this, because quotation marks in labels are escaped.
	var fitted strings.Builder
	for i, part := range strings.Split(body, "\n\t"+`style="font-family:Liberation Sans;font-variant:normal;`) {
		if i > 0 {
			fmt.Fprintf(&fitted, ` textLength="%.1f" lengthAdjust="spacingAndGlyphs" style="`, svg.widths[i-1])
		}
		fitted.WriteString(part)
	}
	return Image{Width: math.Ceil(s.width + 2*margin), Height: math.Ceil(s.y + 2*margin), body: fitted.String()}
}

// A measuringCanvas notes the width of each text that is drawn on it.
type measuringCanvas struct {
	*vgsvg.Canvas
	widths []float64
}

func (c *measuringCanvas) FillString(face font.Face, at vg.Point, text string) {
	c.widths = append(c.widths, measure(face, text))
	c.Canvas.FillString(face, at, text)
}

// SVG returns the image as a file, which may also stand inside an HTML page.
func (i Image) SVG(title string) string {
	box := fmt.Sprintf(`width="%g" height="%g"`, i.Width, i.Height)
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" %s viewBox="%d %d %g %g" role="img" aria-label="%s" `+
		`font-family="'Liberation Sans', Arial, Helvetica, sans-serif" stroke-linejoin="round" style="white-space:pre">`+"\n"+
		`<rect x="%[2]d" y="%[3]d" %[1]s style="fill:#FFFFFF"/>`+"\n%[7]s",
		box, -margin, 1-margin, i.Width, i.Height, html.EscapeString(model.Harmless(title)), i.body)
}
