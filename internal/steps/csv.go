package steps

import (
	"bytes"
	"encoding/csv"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/space"
)

// cell returns the user's text as a CSV field. A spreadsheet would run text that
// starts like a formula, so that gets an apostrophe in front.
func cell(text string) []byte {
	_, notNumber := strconv.ParseFloat(text, 64)
	if start := strings.TrimLeft(text, " \t\r\n"); start != "" && strings.ContainsAny(start[:1], "=+-@") && notNumber != nil {
		text = "'" + text
	}
	var out bytes.Buffer
	_ = csv.NewWriter(&out).WriteAll([][]string{{text}}) // A buffer never fails.
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// WriteCSVHeader writes the line of column names.
func WriteCSVHeader(out io.Writer, schema Schema) error {
	var names [][]byte
	for _, c := range schema.columns(0) {
		names = append(names, cell(c.elements[0].Name))
	}
	_, err := out.Write(append(bytes.Join(names, []byte(",")), '\n'))
	return err
}

type csvField struct {
	field
	choices [][]byte // Each with its comma in front.
}

func csvFields(fields []field) []csvField {
	prepared := make([]csvField, len(fields))
	for i, f := range fields {
		prepared[i].field = f
		for choice := range f.channel.Choices() {
			prepared[i].choices = append(prepared[i].choices, slices.Concat([]byte(","), cell(f.channel.Choice(choice))))
		}
	}
	return prepared
}

func (f *csvField) append(line []byte, rows *Rows, row, step int) []byte {
	c, column := &f.channel, rows.Columns[f.column]
	switch {
	case step == 0 && f.afterAction:
		return append(line, ',')
	case f.choices != nil:
		return append(line, f.choices[c.Index(column, row)]...)
	case len(c.Shape) == 0 && math.IsNaN(c.Float(column, row)):
		return append(line, ',')
	case len(c.Shape) == 0:
		return appendNumber(append(line, ','), c, column, row)
	}
	line = append(line, `,"[`...)
	elements := c.Elements()
	for e := range elements {
		line = append(appendNumber(line, c, column, row*elements+e), ',')
	}
	return append(line[:len(line)-1], `]"`...)
}

// appendNumber writes the shortest text that reads back as the same number.
func appendNumber(line []byte, c *space.Channel, column []byte, i int) []byte {
	if c.Type == space.Int64 {
		return strconv.AppendInt(line, space.View[int64](column)[i], 10)
	}
	v, notation, bits := c.Float(column, i), byte('f'), 64
	if size := math.Abs(v); v != 0 && (size < 1e-6 || size >= 1e21) {
		notation = 'e'
	}
	if c.Type == space.Float32 {
		bits = 32
	}
	return strconv.AppendFloat(line, v, notation, -1, bits)
}

// WriteCSV writes a trial's rows, without a header.
func WriteCSV(out io.Writer, schema Schema, trial int, stream Stream) error {
	const flushBytes = 1 << 16
	plainChannels, plainExtras := schema.fields()
	channels, extras := csvFields(plainChannels), csvFields(plainExtras)
	var text, keys []byte
	for rows, err := range stream {
		if err != nil {
			return err
		}
		row, states := 0, space.View[uint16](rows.Columns[schema.StateColumn()])
		for _, piece := range rows.Pieces {
			keys = keys[:0]
			for _, key := range []int{trial, piece.Round, piece.Episode} {
				keys = append(strconv.AppendInt(keys, int64(key), 10), ',')
			}
			for i := range piece.Rows {
				step := piece.FirstStep + i
				text = strconv.AppendInt(append(text, keys...), int64(step), 10)
				for k := range channels {
					text = channels[k].append(text, rows, row, step)
				}
				if text = append(text, ','); states != nil && states[row] != agent.NoState {
					text = strconv.AppendInt(text, int64(states[row]), 10)
				}
				if text = append(text, ','); i == piece.Rows-1 && piece.Ending != space.Ongoing {
					text = append(text, piece.Ending.String()...)
				}
				for k := range extras {
					text = extras[k].append(text, rows, row, step)
				}
				if text, row = append(text, '\n'), row+1; len(text) >= flushBytes {
					if _, err := out.Write(text); err != nil {
						return err
					}
					text = text[:0]
				}
			}
		}
	}
	_, err := out.Write(text)
	return err
}
