package steps

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/space"
)

// ReadParquet yields the rows of a file that [WriteParquet] wrote with schema,
// from a round on.
func ReadParquet(path string, schema Schema, firstRound int) Stream {
	return func(yield func(*Rows, error) bool) {
		if err := readParquet(path, schema, firstRound, func(rows *Rows) bool { return yield(rows, nil) }); err != nil {
			yield(nil, fmt.Errorf("%s: %w", path, err))
		}
	}
}

var errRewritten = errors.New("the file is not as perturb wrote it")

func readParquet(path string, schema Schema, firstRound int, yield func(*Rows) bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	table, err := parquet.OpenFile(file, info.Size())
	if err != nil {
		return err
	}
	// Indices mean our choices only in a file that no other program has saved again.
	var stored Schema
	text, _ := table.Lookup(schemaKey)
	if table.Metadata().CreatedBy != creator || json.Unmarshal([]byte(text), &stored) != nil || stored.Signature() != schema.Signature() {
		return errRewritten
	}
	var rows Rows
	for i, group := range table.RowGroups() {
		const roundColumn = 1
		last := space.View[int32](table.Metadata().RowGroups[i].Columns[roundColumn].MetaData.Statistics.MaxValue)
		if len(last) == 1 && int(last[0]) < firstRound {
			continue
		}
		if err := readGroup(group, &schema, &rows); err != nil {
			return err
		}
		rows.dropBefore(firstRound)
		if !yield(&rows) {
			break
		}
	}
	return nil
}

func readGroup(group parquet.RowGroup, schema *Schema, rows *Rows) error {
	var pages []parquet.Page
	for _, chunk := range group.ColumnChunks() {
		reader := chunk.Pages()
		defer reader.Close()
		page, err := reader.ReadPage()
		if err != nil {
			return err
		}
		defer parquet.Release(page)
		if page.NumRows() != group.NumRows() {
			return errRewritten
		}
		pages = append(pages, page)
	}
	channels, extras := schema.fields()
	keys, values := pages[:4], pages[4:]
	states, endings := values[len(channels)], values[len(channels)+1]
	values = slices.Delete(values, len(channels), len(channels)+2)

	rows.Pieces = readPieces(rows.Pieces[:0], keys[1], keys[2], keys[3], endings)
	n := int(group.NumRows())
	rows.Resize(schema.Widths(), n, states.NumNulls() < int64(n))
	for i, f := range slices.Concat(channels, extras) {
		column, width := rows.Columns[f.column], f.channel.Width()
		readField(&f.channel, values[i], column)
		for _, piece := range rows.Pieces {
			if f.afterAction && piece.FirstStep == 0 {
				clear(column[:width])
			}
			column = column[piece.Rows*width:]
		}
	}
	column, indices := space.View[uint16](rows.Columns[schema.StateColumn()]), int32s(states)
	for row, level := range states.DefinitionLevels()[:len(column)] {
		if column[row] = agent.NoState; level > 0 {
			column[row], indices = uint16(indices[0]), indices[1:]
		}
	}
	return nil
}

// int32s returns a page's numbers, or its indices if it has a dictionary.
func int32s(page parquet.Page) []int32 {
	data := page.Data()
	return data.Int32()
}

func readPieces(pieces []space.Piece, rounds, episodes, steps, endings parquet.Page) []space.Piece {
	roundAt, episodeAt, endingAt := int32s(rounds), int32s(episodes), int32s(endings)
	ended := endings.DefinitionLevels()
	for row, step := range int32s(steps) {
		if row == 0 || roundAt[row] != roundAt[row-1] || episodeAt[row] != episodeAt[row-1] {
			pieces = append(pieces, space.Piece{
				Round:     int(rounds.Dictionary().Index(roundAt[row]).Int32()),
				Episode:   int(episodes.Dictionary().Index(episodeAt[row]).Int32()),
				FirstStep: int(step),
			})
		}
		piece := &pieces[len(pieces)-1]
		piece.Rows++
		if ended[row] > 0 {
			piece.Ending, endingAt = space.Terminated+space.Ending(endingAt[0]), endingAt[1:]
		}
	}
	return pieces
}

// readField undoes [page.setField]. A null becomes NaN where the type has one.
func readField(c *space.Channel, page parquet.Page, column []byte) {
	data := page.Data()
	stored, _ := data.Data()
	size, storedSize := c.Width()/c.Elements(), c.Width()/c.Elements()
	if page.Dictionary() != nil {
		storedSize = 4 // The low bytes of each index are the value.
	}
	at := 0
	for _, level := range page.DefinitionLevels() {
		switch {
		case level == 0:
			if !c.Discrete() {
				c.SetFloat(column, at/size, math.NaN())
			}
			at += c.Width()
			continue
		case size == 1:
			column[at] = stored[0]
		default:
			copy(column[at:at+size], stored)
		}
		at, stored = at+size, stored[storedSize:]
	}
}

func (r *Rows) dropBefore(round int) {
	before := r.Len()
	r.Pieces = slices.DeleteFunc(r.Pieces, func(p space.Piece) bool { return p.Round < round })
	dropped := before - r.Len()
	for i, column := range r.Columns {
		r.Columns[i] = column[dropped*(len(column)/before):]
	}
}
