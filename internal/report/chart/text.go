package chart

import (
	"cmp"
	"image/color"
	"math"
	"sort"
	"strconv"
	"strings"

	imagefont "golang.org/x/image/font"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"

	"github.com/perturb/perturb/model"
)

// A style is a kind of lettering. Liberation Sans, which gonum/plot measures
// with, has the widths of Arial and Helvetica.
type style struct {
	size   float64
	colour color.Color
	weight imagefont.Weight
}

var (
	heading = style{12, ink, imagefont.WeightBold}
	body    = style{12, ink, imagefont.WeightNormal}
	small   = style{11, ink, imagefont.WeightNormal}
	aside   = style{11, muted, imagefont.WeightNormal}
)

// Which part of a text stands at its position.
const (
	left   = 0.0
	centre = 0.5
	right  = 1.0
)

func (t style) font() font.Font {
	return font.Font{Typeface: plot.DefaultFont.Typeface, Variant: "Sans", Weight: t.weight, Size: vg.Length(t.size)}
}

func (t style) face() font.Face { return font.DefaultCache.Lookup(t.font(), vg.Length(t.size)) }

// width returns the width of the widest text.
func (t style) width(texts ...string) float64 {
	face, widest := t.face(), 0.0
	for _, text := range texts {
		widest = max(widest, measure(face, model.Harmless(text)))
	}
	return widest
}

func measure(face font.Face, text string) float64 {
	width := face.Width(text)
	for _, r := range text {
		if r >= '\u2E80' { // East Asian letters and emoji come from a wider font.
			width += face.Font.Size / 4
		}
	}
	return float64(width)
}

// clip shortens a text to fit. It keeps both ends, since labels that begin
// alike often differ in their last letters.
func (t style) clip(text string, room float64) string {
	letters := []rune(text)
	most := int(room/2) + 1 // No letter is narrower.
	if len(letters) <= most && t.width(text) <= room {
		return text
	}
	keeping := func(n int) string { return string(letters[:n-n/3]) + "…" + string(letters[len(letters)-n/3:]) }
	return keeping(sort.Search(min(len(letters), most), func(n int) bool { return t.width(keeping(n+1)) > room }))
}

func (t style) clipAll(texts []string, room float64) []string {
	clipped := make([]string, len(texts))
	for i, text := range texts {
		clipped[i] = t.clip(text, room)
	}
	return clipped
}

// text writes a line whose middle is at the height of at.
func (s *sheet) text(t style, at r2.Vec, align float64, text string) {
	if text == "" {
		return
	}
	if align != left {
		at.X -= align * t.width(text)
	}
	s.canvas.SetColor(t.colour)
	s.canvas.FillString(t.face(), point(xy(at.X, at.Y+0.35*t.size)), model.Harmless(text))
}

// upright writes a line that runs upwards from at.
func (s *sheet) upright(t style, at r2.Vec, text string) {
	s.canvas.Push()
	defer s.canvas.Pop()
	s.canvas.Translate(point(at))
	s.canvas.Rotate(math.Pi / 2)
	s.text(t, r2.Vec{}, left, text)
}

// Fixed writes a number with some decimals and a true minus sign, which zero
// never has.
func Fixed(value float64, decimals int) string {
	text := strconv.FormatFloat(math.Abs(value), 'f', decimals, 64)
	if value < 0 && strings.Trim(text, "0.") != "" {
		return "−" + text
	}
	return text
}

// Rounded writes a number with at most some significant digits.
func Rounded(value float64, digits int) string {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	if size := math.Abs(value); size != 0 && (size < 1e-4 || size >= 1e7) {
		return strings.ReplaceAll(strconv.FormatFloat(value, 'g', -1, 64), "-", "−")
	}
	return Fixed(value, -1)
}

// Tally writes a count in few letters, as in 850, 1.5k and 20M.
func Tally(value float64) string {
	suffixes := []string{"", "k", "M", "G"}
	for ; value >= 999.5 && len(suffixes) > 1; suffixes = suffixes[1:] {
		value /= 1000
	}
	return Rounded(value, 3) + suffixes[0]
}

// tickName prepares a user's text for gonum/plot, which draws ticks itself and
// takes one without a label for a minor one.
func tickName(name string, room float64) string {
	return cmp.Or(model.Harmless(aside.clip(name, room)), " ")
}
