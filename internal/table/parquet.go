package table

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

func isParquet(file *os.File) bool {
	magic := make([]byte, 4)
	_, _ = file.ReadAt(magic, 0) // What cannot be read this way, such as a pipe, is text.
	return string(magic) == "PAR1"
}

func readParquet(file *os.File, options *Options) (recording *Recording, err error) {
	// The library trusts a file's own offsets and sizes.
	defer func() {
		if cause := recover(); cause != nil {
			recording, err = nil, fmt.Errorf("the Parquet file is damaged: %v", cause)
		}
	}()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	table, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("the Parquet file is damaged or unfinished: %w", err)
	}
	if table.NumRows() > MaxRows {
		return nil, errTooManyRows
	}
	rows, columns := int(table.NumRows()), table.Root().Columns()
	var names []string
	for _, column := range columns {
		names = append(names, column.Name())
	}
	chosen, err := options.choose(names)
	if err != nil {
		return nil, err
	}
	return chosen.assemble(rows, nil, func(position int, key bool) (Column, error) {
		column := columns[position]
		name, unit := title(names, position)
		if !column.Leaf() || column.Repeated() {
			return Column{}, fmt.Errorf("column %q holds lists or records; save each element as a column of its own", name)
		}
		number, asWritten := numberOf(column.Type()), slices.Contains(chosen.labels, position)
		if number == nil && !key && column.Type().Kind() == parquet.FixedLenByteArray {
			return Column{}, fmt.Errorf("column %q has the type %v; save it as float32, float64 or text", name, column.Type())
		}
		if number != nil && !asWritten && !key {
			var numbers []float64
			err := eachValue(column, rows, func(v parquet.Value) {
				if v.IsNull() {
					numbers = append(numbers, math.NaN())
				} else {
					numbers = append(numbers, reading(number(v)))
				}
			})
			options.dropMissing(numbers)
			return Column{Name: name, Unit: unit, Numbers: numbers}, err
		}
		c := &cells{name: name, unit: unit, line: func(row int) int { return row + 1 }}
		if err := eachValue(column, rows, func(v parquet.Value) { c.add(textOf(v, number)) }); err != nil {
			return Column{}, err
		}
		if len(c.text) > MaxFileBytes {
			return Column{}, fmt.Errorf("column %q holds more than the limit of %d GiB of text", name, (MaxFileBytes+1)>>30)
		}
		if key {
			return c.keys()
		}
		return c.interpret(options, 0, asWritten)
	})
}

// eachValue visits a flat column's value in every row.
func eachValue(column *parquet.Column, rows int, visit func(parquet.Value)) error {
	pages := column.Pages()
	defer pages.Close()
	values := make([]parquet.Value, 1024)
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) && rows == 0 {
			return nil
		} else if err != nil {
			return fmt.Errorf("column %q is damaged: %w", column.Name(), err)
		}
		for reader := page.Values(); err == nil; {
			var n int
			n, err = reader.ReadValues(values)
			if rows -= n; rows < 0 {
				return fmt.Errorf("column %q is damaged: it has more values than the file has rows", column.Name())
			}
			for _, v := range values[:n] {
				visit(v)
			}
		}
		parquet.Release(page)
		if !errors.Is(err, io.EOF) {
			return fmt.Errorf("column %q is damaged: %w", column.Name(), err)
		}
	}
}

// numberOf returns how to read a type's values as numbers, or nil if they are not.
func numberOf(t parquet.Type) func(parquet.Value) float64 {
	unsigned := false
	if logical := t.LogicalType(); logical != nil {
		switch logical := logical.Value.(type) {
		case *format.IntType:
			unsigned = !logical.IsSigned
		case *format.DecimalType:
			scale := math.Pow10(int(logical.Scale))
			return func(v parquet.Value) float64 { return unscaled(v) / scale }
		}
	}
	switch kind := t.Kind(); {
	case kind == parquet.Int32 && unsigned:
		return func(v parquet.Value) float64 { return float64(v.Uint32()) }
	case kind == parquet.Int64 && unsigned:
		return func(v parquet.Value) float64 { return float64(v.Uint64()) }
	case kind == parquet.Int32 || kind == parquet.Int64:
		return unscaled
	case kind == parquet.Float:
		return func(v parquet.Value) float64 { return widen(v.Float()) }
	case kind == parquet.Double:
		return parquet.Value.Double
	}
	return nil
}

// unscaled returns an integer, which a decimal may store as big-endian two's
// complement.
func unscaled(v parquet.Value) float64 {
	switch v.Kind() {
	case parquet.Int32:
		return float64(v.Int32())
	case parquet.Int64:
		return float64(v.Int64())
	}
	stored := v.ByteArray()
	whole := new(big.Int).SetBytes(stored)
	if len(stored) > 0 && stored[0] >= 0x80 {
		whole.Sub(whole, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	}
	f, _ := whole.Float64()
	return f
}

// widen returns the number that a float32 prints as, so that a stored 0.7 lies
// on an edge at 0.7 and not just below it.
func widen(v float32) float64 {
	wide, _ := strconv.ParseFloat(string(strconv.AppendFloat(make([]byte, 0, 24), float64(v), 'g', -1, 32)), 64)
	return wide
}

func textOf(v parquet.Value, number func(parquet.Value) float64) string {
	switch {
	case v.IsNull():
		return ""
	case number == nil || v.Kind() == parquet.Int64: // A float64 would join large identifiers.
		return strings.TrimSpace(v.String())
	case math.IsNaN(number(v)):
		return ""
	}
	return strconv.FormatFloat(number(v), 'g', -1, 64)
}
