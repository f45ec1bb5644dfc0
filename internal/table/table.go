// Package table reads recorded data: delimited text, Parquet, run directories
// and files of one-character symbols. Start with [Read] or [ReadSymbols]; then
// [Recording.Declare] and [Recording.Episodes] give what an agent learns from.
//
// What can be read in two ways is refused, with the line, the value and the fix.
// Time and memory are linear in the rows.
package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/perturb/perturb/space"
)

// Limits of size.
const (
	MaxFileBytes = 2<<30 - 1   // Of text.
	MaxRows      = 200_000_000 // Of one recording.
	MaxLabels    = 1024        // Of one column.
	MaxPreamble  = 1000        // Lines above a table's first row.
)

// Options says what to read. A column is chosen by its name, whatever the letter
// case, or by its number from 1.
type Options struct {
	Observations []string // May be empty for a table of one column.
	Actions      []string
	Episodes     []string // Rows that agree in these columns are one recording.
	Labels       []string // Columns whose cells are symbols just as they are written.
	Missing      []string // Further spellings of a missing reading.
	Separator    string   // One of Separators, or empty to find it.
	Decimal      string   // "point" or "comma", or empty to find it.
	Trial        *int     // Of a run directory, from 0. May be nil if there is only one.
}

// Recording is the chosen columns, with the rows of each episode together and in
// order. A row's action came before that row's observation.
type Recording struct {
	Observations, Actions []Column
	Starts                []int // The first row of each episode.
	Rows                  int
	// Terminated says of each episode whether its world reached a final state.
	// It is empty if that is not known.
	Terminated []bool
}

// Column holds either numbers or labels.
type Column struct {
	Name, Unit string
	Numbers    []float64 // NaN marks a missing reading. A Declared shape gives a row several.
	Labels     []string
	Codes      []int32 // Positions in Labels, or noCode.
	// Declared is the column's channel, if that is known without looking at its
	// values. It is continuous for Numbers, and has the choices that Labels
	// spells for Codes.
	Declared *space.Channel
}

// noCode marks a missing label.
const noCode = -1

// Read reads a run directory, delimited text or Parquet, telling them apart by
// content.
func Read(path string, options Options) (*Recording, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return readRun(path, &options)
	}
	if options.Trial != nil {
		return nil, fmt.Errorf("--trial is for a run directory, and %s is none", path)
	}
	recording, err := read(path, &options)
	return recording, locate(path, err)
}

func read(path string, options *Options) (*Recording, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if isParquet(file) {
		return readParquet(file, options)
	}
	text, err := readAll(file)
	if err != nil {
		return nil, err
	}
	return readDelimited(text, options)
}

// readAll reads a file, or a pipe, of at most MaxFileBytes.
func readAll(file *os.File) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	tooLarge := fmt.Errorf("it is larger than the limit of %d GiB for text; save it as Parquet", (MaxFileBytes+1)>>30)
	if info.Size() > MaxFileBytes {
		return nil, tooLarge
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(file, MaxFileBytes+1)); err != nil {
		return nil, err
	}
	if content.Len() > MaxFileBytes {
		return nil, tooLarge
	}
	return decode(content.Bytes())
}

var (
	errNoRows      = errors.New("it holds no rows")
	errTooManyRows = fmt.Errorf("it has more than the limit of %d rows", MaxRows)
)

// lineError is a fault on one line of a text, or in one row of a Parquet file.
type lineError struct {
	line    int
	problem string
}

func (e *lineError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.problem) }

func errorAt(line int, format string, args ...any) error {
	return &lineError{line, fmt.Sprintf(format, args...)}
}

// locate puts the file's name before an error that lacks it.
func locate(path string, err error) error {
	if _, named := errors.AsType[*os.PathError](err); named || err == nil {
		return err
	}
	if _, onLine := errors.AsType[*lineError](err); onLine {
		return fmt.Errorf("%s:%w", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}
