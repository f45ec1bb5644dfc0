package chart

// Bars compares the same rows in one or more panels.
type Bars struct {
	Rows   []string
	Panels []BarPanel
	// Reference names the dashed marks in the legend.
	Reference string
}

// BarPanel has a bar for each row.
type BarPanel struct {
	Title string
	Bars  []Bar
}

// Bar is a value and its interval, which has no length if there is none.
type Bar struct {
	Value, Low, High float64
	Colour           int      // The series, or Grey.
	Reference        *float64 // A value to mark, or nil.
}

func (c *Bars) draw(s *sheet) {
	const gap, leastPanel = 14, 200
	referenced := false
	for _, panel := range c.Panels {
		for _, bar := range panel.Bars {
			referenced = referenced || bar.Reference != nil
		}
	}
	if referenced {
		s.legend([]key{{c.Reference, dashed(ink, 1.4)}})
	}
	rows := body.clipAll(c.Rows, s.width)
	indent, pitch := body.width(rows...)+gap, 26.0
	if s.width-indent < leastPanel { // The labels go above their bars.
		indent, pitch = 0, 40
	}
	across := len(c.Panels)
	if indent == 0 || s.width-indent < float64(across)*leastPanel {
		across = 1
	}
	width, height := (s.width-indent+gap)/float64(across)-gap, pitch*float64(len(rows))
	for i, panel := range c.Panels {
		column := i % across
		f := &frame{Box: box(indent+float64(column)*(width+gap), s.y, width, height), x: newAxis(0, 0.01), y: newAxis(0, 1)}
		bottom := panel.draw(s, f, pitch)
		for row, name := range rows {
			if top := s.y + float64(row)*pitch; indent == 0 {
				s.block(paper, box(-1, top+3, body.width(name)+4, 15))
				s.text(body, xy(0, top+10), left, name)
			} else if column == 0 {
				s.text(body, xy(indent-gap, top+pitch/2), right, name)
			}
		}
		if column == across-1 {
			s.y = bottom + gap
		}
	}
	s.y -= gap
}

func (p *BarPanel) draw(s *sheet, f *frame, pitch float64) (bottom float64) {
	const thickness, valueRoom = 14, 46
	for _, bar := range p.Bars {
		if f.x.cover(bar.Value, bar.Low, bar.High); bar.Reference != nil {
			f.x.cover(*bar.Reference)
		}
	}
	end := f.Max.X
	f.Min.X, f.Max.X = f.Min.X+8, end-valueRoom
	f.x.high += (f.x.high - f.x.low) / 40
	f.x.spread(f.Size().X, false)
	s.axes(f)
	for row, bar := range p.Bars {
		y := f.Min.Y + float64(row+1)*pitch - 13
		x := func(value float64) float64 { return f.at(value, 0).X }
		s.block(faded(hue(bar.Colour), 0.8), box(x(0), y-thickness/2, x(bar.Value)-x(0), thickness))
		s.whisker(ink, xy(x(bar.Low), y), xy(x(bar.High), y))
		if bar.Reference != nil {
			s.line(dashed(ink, 1.4), xy(x(*bar.Reference), y-11.5), xy(x(*bar.Reference), y+11.5))
		}
		s.text(body, xy(end, y), right, body.clip(Fixed(bar.Value, 3), valueRoom))
	}
	return s.xTitle(f, p.Title)
}
