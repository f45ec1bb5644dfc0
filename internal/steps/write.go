package steps

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/perturb/perturb/space"
)

const (
	parquetMagic = "PAR1"
	creator      = "perturb"
	// schemaKey is where a file's metadata keeps its Schema, as JSON.
	schemaKey = "perturb.schema"
)

// column is a leaf of the Parquet schema, and how its pages are filled.
type column struct {
	elements []format.SchemaElement // From the table's field down to the leaf.
	fill     func(*page, *Rows) error
}

func leaf(name string, kind format.Type, repetition format.FieldRepetitionType) format.SchemaElement {
	element := format.SchemaElement{Name: name, Type: thrift.New(kind), RepetitionType: thrift.New(repetition)}
	if kind == format.ByteArray {
		element.ConvertedType = thrift.New(deprecated.UTF8)
	}
	return element
}

func fieldColumn(f field) column {
	kind := format.Double
	switch c := f.channel; {
	case len(c.Labels) > 0:
		kind = format.ByteArray
	case c.Discrete():
	case c.Type == space.Float32:
		kind = format.Float
	case c.Type == space.Int64:
		kind = format.Int64
	case c.Type == space.Int32 || c.Type == space.Uint8:
		kind = format.Int32
	}
	elements := []format.SchemaElement{leaf(f.name, kind, format.Optional)}
	if len(f.channel.Shape) > 0 {
		one := thrift.New[int32](1)
		elements = []format.SchemaElement{
			{Name: f.name, RepetitionType: thrift.New(format.Optional), NumChildren: one, ConvertedType: thrift.New(deprecated.List)},
			{Name: "list", RepetitionType: thrift.New(format.Repeated), NumChildren: one},
			leaf("element", kind, format.Required),
		}
	}
	return column{elements, func(p *page, rows *Rows) error { return p.setField(&f, rows) }}
}

func (s *Schema) columns(trial int) []column {
	plain := func(name string, kind format.Type, repetition format.FieldRepetitionType, fill func(*page, *Rows) error) column {
		return column{[]format.SchemaElement{leaf(name, kind, repetition)}, fill}
	}
	key := func(name string, of func(space.Piece) int) column {
		return plain(name, format.Int32, format.Required, func(p *page, rows *Rows) error { return p.setKey(rows.Pieces, of) })
	}
	columns := []column{
		key("trial", func(space.Piece) int { return trial }),
		key("round", func(p space.Piece) int { return p.Round }),
		key("episode", func(p space.Piece) int { return p.Episode }),
		plain("step", format.Int32, format.Required, (*page).setSteps),
	}
	channels, extras := s.fields()
	for _, f := range channels {
		columns = append(columns, fieldColumn(f))
	}
	columns = append(columns,
		plain("state", format.Int32, format.Optional, func(p *page, rows *Rows) error { return p.setStates(rows.Columns[s.StateColumn()]) }),
		plain("ended", format.ByteArray, format.Optional, (*page).setEndings))
	for _, f := range extras {
		columns = append(columns, fieldColumn(f))
	}
	return columns
}

type writer struct {
	page                         page
	group                        []byte // The row group being built.
	body, levels, compressedBody []byte
}

var writers = sync.Pool{New: func() any { return new(writer) }}

// WriteParquet writes a trial's rows as a file, with one row group for each
// item of the stream.
func WriteParquet(out io.Writer, schema Schema, trial int, stream Stream) error {
	w := writers.Get().(*writer)
	defer writers.Put(w)
	schemaJSON, err := json.Marshal(schema)
	if err != nil {
		return err
	}
	columns := schema.columns(trial)
	footer := format.FileMetaData{
		Version: 1, CreatedBy: creator,
		Schema:           []format.SchemaElement{{Name: "steps", NumChildren: thrift.New(int32(len(columns)))}},
		KeyValueMetadata: []format.KeyValue{{Key: schemaKey, Value: string(schemaJSON)}},
	}
	for _, c := range columns {
		footer.Schema = append(footer.Schema, c.elements...)
		footer.ColumnOrders = append(footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}

	w.group = append(w.group[:0], parquetMagic...)
	var offset int64 // Of w.group in the file.
	for rows, err := range stream {
		if err != nil {
			return err
		}
		group := format.RowGroup{NumRows: int64(rows.Len())}
		for _, c := range columns {
			w.page.reset(int(group.NumRows))
			if err := c.fill(&w.page, rows); err != nil {
				return err
			}
			chunk, err := w.appendChunk(c, offset)
			if err != nil {
				return err
			}
			group.Columns = append(group.Columns, format.ColumnChunk{MetaData: chunk})
			group.TotalByteSize += chunk.TotalUncompressedSize
		}
		footer.RowGroups, footer.NumRows = append(footer.RowGroups, group), footer.NumRows+group.NumRows
		if _, err := out.Write(w.group); err != nil {
			return err
		}
		offset, w.group = offset+int64(len(w.group)), w.group[:0]
	}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	if err != nil {
		return err
	}
	_, err = out.Write(slices.Concat(w.group, encoded, space.Column([]uint32{uint32(len(encoded))}), []byte(parquetMagic)))
	return err
}

// appendChunk adds w.page to the row group, after its dictionary if it has one.
func (w *writer) appendChunk(c column, groupOffset int64) (format.ColumnMetaData, error) {
	p := &w.page
	statistics := format.Statistics{NullCount: int64(p.nulls), MinValue: p.least, MaxValue: p.most}
	chunk := format.ColumnMetaData{
		Type: c.elements[len(c.elements)-1].Type.V, Codec: format.Snappy, NumValues: int64(p.count),
		Encoding: []format.Encoding{format.RLE, p.encoding}, Statistics: statistics,
	}
	for _, element := range c.elements {
		chunk.PathInSchema = append(chunk.PathInSchema, element.Name)
	}
	if p.encoding == format.RLEDictionary {
		chunk.Encoding = append(chunk.Encoding, format.Plain)
		chunk.DictionaryPageOffset = groupOffset + int64(len(w.group))
		header := format.PageHeader{
			Type:                 format.DictionaryPage,
			DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(p.entries), Encoding: format.Plain}),
		}
		if err := w.appendPage(&chunk, header, p.dictionary); err != nil {
			return chunk, err
		}
	}

	w.body = w.body[:0]
	definitionBits := min(len(c.elements), 2)
	for i, levels := range [][]byte{p.repetitions, p.definitions} {
		if len(levels) == 0 {
			continue
		}
		var err error
		if w.levels, err = (&rle.Encoding{BitWidth: []int{1, definitionBits}[i]}).EncodeLevels(w.levels, levels); err != nil {
			return chunk, err
		}
		w.body = append(binary.LittleEndian.AppendUint32(w.body, uint32(len(w.levels))), w.levels...)
	}
	w.body = append(w.body, p.values...)
	chunk.DataPageOffset = groupOffset + int64(len(w.group))
	header := format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(p.count), Encoding: p.encoding, Statistics: statistics,
		DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	})}
	err := w.appendPage(&chunk, header, w.body)
	return chunk, err
}

func (w *writer) appendPage(chunk *format.ColumnMetaData, header format.PageHeader, body []byte) (err error) {
	if w.compressedBody, err = parquet.Snappy.Encode(w.compressedBody, body); err != nil {
		return err
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(w.compressedBody))
	header.CRC = int32(crc32.ChecksumIEEE(w.compressedBody))
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	w.group = append(append(w.group, encoded...), w.compressedBody...)
	chunk.TotalUncompressedSize += int64(len(encoded) + len(body))
	chunk.TotalCompressedSize += int64(len(encoded) + len(w.compressedBody))
	return err
}
