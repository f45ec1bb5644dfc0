package chart

import (
	"image/color"
	"math"
	"slices"
)

// Heat is several heat maps over the same rows. They stand side by side as far
// as the width allows.
type Heat struct {
	Title  string   // It says what the columns and the values are.
	Labels []Labels // They stand to the left of the rows.
	// Keys are panels that name the rows too, and so are repeated with the labels.
	Keys   []Panel
	Panels []Panel
	// Breaks are the rows before which there is a gap.
	Breaks []int
}

// Labels is a column of text, with an entry for each row.
type Labels struct {
	Title string
	Texts []string
}

// Panel is one heat map.
type Panel struct {
	Title   string
	Columns []string
	Values  [][]float64 // By row and column.
	Scale   *Scale
	// Faint marks the rows that hardly matter. It may be nil.
	Faint []bool
}

// Scale turns values into colours and text.
type Scale struct {
	// Shade is from −1 to 1. Its sign picks the colour, and its size the depth.
	Shade func(value float64) float64
	Text  func(value float64) string
	// Colours are the series for positive and for negative shades.
	Colours [2]int
	// Ends are the values between which a key runs, where cells have no room for text.
	Ends [2]float64
}

// Linear returns a scale that is clear at zero and deepest at ±most.
func Linear(most float64, colour int, text func(float64) string) *Scale {
	return &Scale{Shade: func(v float64) float64 { return v / most }, Text: text, Colours: [2]int{colour, 1}, Ends: [2]float64{0, most}}
}

func (c *Scale) colour(value, strength float64) color.NRGBA {
	shade, series := c.Shade(value), c.Colours[0]
	if shade < 0 {
		series = c.Colours[1]
	}
	return faded(hue(series), strength*(0.05+0.72*min(math.Abs(shade), 1)))
}

// The measures of a heat map.
const (
	rowHeight  = 19
	rowGap     = 5
	panelGap   = 12
	labelGap   = 9
	leastCell  = 5
	leastRoom  = 110 // For the panels of a band.
	keyRoom    = 22
	titleLines = 18
)

// laidPanel is a panel with its measures.
type laidPanel struct {
	*Panel
	cell     float64
	numbered bool
}

func (p *laidPanel) width() float64 { return p.cell * float64(len(p.Columns)) }

// lay gives a panel the least width in which it reads well, within room if it can.
func (p *Panel) lay(room float64) laidPanel {
	columns, text := float64(len(p.Columns)), 0.0
	for _, row := range p.Values {
		longest := ""
		for _, value := range row {
			if t := p.Scale.Text(value); len(t) > len(longest) {
				longest = t
			}
		}
		text = max(text, small.width(longest)+6)
	}
	if text*columns > room {
		return laidPanel{p, max(min(room/columns, 16), leastCell), false}
	}
	wanted := max(heading.width(p.Title)/columns, min(small.width(p.Columns...)+6, 76))
	return laidPanel{p, max(text, min(wanted, room/columns)), true}
}

func (c *Heat) draw(s *sheet) {
	labels, indent := slices.Clone(c.Labels), 0.0
	for i, column := range labels {
		labels[i] = Labels{aside.clip(column.Title, 110), small.clipAll(column.Texts, 230)}
		indent += labels[i].width() + labelGap
	}
	var keys []laidPanel
	for i := range c.Keys {
		keys = append(keys, c.Keys[i].lay(math.Inf(1)))
		indent += keys[i].width() + panelGap
	}
	room := s.width - indent
	if room < leastRoom { // It has to scroll in any case, and need not be long as well.
		room = max(Wide-2*margin-indent, leastRoom)
	}
	var bands [][]laidPanel
	used := math.Inf(1)
	for i := range c.Panels {
		panel := c.Panels[i].lay(room)
		if used += panelGap + panel.width(); used > room {
			bands, used = append(bands, nil), panel.width()
		}
		bands[len(bands)-1] = append(bands[len(bands)-1], panel)
	}
	stretch := 1.7
	title := body.clip(c.Title, s.width)
	s.text(body, xy(0, s.y+6), left, title)
	s.y += 24
	for _, band := range bands {
		gaps, cells := panelGap*float64(len(band)-1), 0.0
		for _, panel := range band {
			cells += panel.width()
		}
		stretch = min(stretch, max(1, (room-gaps)/cells))
	}
	s.width = body.width(title) // The bands widen it to what they take.
	for i, band := range bands {
		if i > 0 {
			s.y += 16
		}
		for k := range band {
			band[k].cell *= stretch
		}
		c.drawBand(s, labels, slices.Concat(keys, band))
	}
}

func (l *Labels) width() float64 { return max(aside.width(l.Title), small.width(l.Texts...)) }

func (c *Heat) drawBand(s *sheet, labels []Labels, band []laidPanel) {
	head := 16.0
	for _, panel := range band {
		if panel.turned() {
			head = max(head, small.width(panel.turnedColumns()...)+8)
		}
	}
	tops := make([]float64, len(labels[0].Texts))
	bottom := s.y + titleLines + head
	for row := range tops {
		if slices.Contains(c.Breaks, row) {
			bottom += rowGap
		}
		tops[row], bottom = bottom, bottom+rowHeight
	}
	x := 0.0
	for _, column := range labels {
		x += column.width()
		s.text(aside, xy(x, tops[0]-8), right, column.Title)
		for row, text := range column.Texts {
			s.text(small, xy(x, tops[row]+rowHeight/2), right, text)
		}
		x += labelGap
	}
	top, end := s.y, bottom
	for _, panel := range band {
		s.text(heading, xy(x+panel.width()/2, top+7), centre, heading.clip(panel.Title, panel.width()+panelGap/2))
		panel.drawColumns(s, x, tops[0])
		panel.drawCells(s, x, tops)
		if !panel.numbered {
			panel.drawKey(s, x, bottom)
			end = bottom + keyRoom
		}
		x += panel.width() + panelGap
	}
	s.width, s.y = max(s.width, x-panelGap), end
}

// turned reports whether the columns' names are too wide to stand level.
func (p *laidPanel) turned() bool { return small.width(p.Columns...)+4 > p.cell }

func (p *laidPanel) turnedColumns() []string { return small.clipAll(p.Columns, 110) }

func (p *laidPanel) drawColumns(s *sheet, x, top float64) {
	if !p.turned() {
		for i, name := range p.Columns {
			s.text(small, xy(x+(float64(i)+0.5)*p.cell, top-8), centre, name)
		}
		return
	}
	every := int(math.Ceil((small.size + 2) / p.cell))
	for i, name := range p.turnedColumns() {
		if i%every == 0 {
			s.upright(small, xy(x+(float64(i)+0.5)*p.cell, top-4), name)
		}
	}
}

func (p *laidPanel) drawCells(s *sheet, x float64, tops []float64) {
	for row, values := range p.Values {
		strength, lettering := 1.0, small
		if p.Faint != nil && p.Faint[row] {
			strength, lettering = 0.2, aside
		}
		for i, value := range values {
			cell := box(x+float64(i)*p.cell, tops[row], p.cell-1, rowHeight-1)
			if s.block(p.Scale.colour(value, strength), cell); p.numbered {
				s.text(lettering, cell.Center(), centre, p.Scale.Text(value))
			}
		}
	}
}

func (p *laidPanel) drawKey(s *sheet, x, top float64) {
	const swatches, swatch = 6, 8
	low, high := p.Scale.Ends[0], p.Scale.Ends[1]
	from, to, y := p.Scale.Text(low), p.Scale.Text(high), top+keyRoom/2+2
	if aside.width(from)+aside.width(to)+swatches*swatch+8 > p.width()+panelGap/2 {
		return
	}
	s.text(aside, xy(x, y), left, from)
	x += aside.width(from) + 4
	for i := range swatches {
		s.block(p.Scale.colour(low+(high-low)*float64(i)/(swatches-1), 1), box(x, y-5, swatch, 10))
		x += swatch
	}
	s.text(aside, xy(x+4, y), left, to)
}
