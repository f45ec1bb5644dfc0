package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// ErrNotModel is wrapped by the error for a document that does not claim to be
// a model file, such as the model of someone else's agent.
var ErrNotModel = errors.New("not a perturb model file")

// Parse reads and validates a model file. Unknown keys are refused, because in
// an edited file they are slips.
func Parse(data []byte) (*File, error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	var f File
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&f)
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	line := func(offset int64) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
	// After a syntax error nothing has been decoded, so the mark is sought in the text.
	damaged := err != nil && f.Format == "" && !json.Valid(data) && bytes.Contains(data, []byte(`"`+Format+`"`))
	switch {
	case f.Format != Format && !damaged:
		return nil, fmt.Errorf(`%w: it lacks "format": %q`, ErrNotModel, Format)
	case f.Version > Version:
		return nil, fmt.Errorf("the model file has version %d, and this release reads up to version %d", f.Version, Version)
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("line %d of the model file: %w", line(syntax.Offset), err)
	case errors.As(err, &mismatch):
		return nil, fmt.Errorf("line %d of the model file: %s is a JSON %s, want %v", line(mismatch.Offset), mismatch.Field, mismatch.Value, mismatch.Type)
	case err != nil:
		return nil, fmt.Errorf("the model file cannot be read: %w", err)
	case len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0:
		return nil, fmt.Errorf("line %d of the model file: text follows the closing brace", line(decoder.InputOffset()))
	}
	if err := f.Validate(); err != nil {
		return nil, fmt.Errorf("in the model file, %w", err)
	}
	return &f, nil
}

// Marshal returns the file as JSON with one state, transition or history to a
// line, which is easier to read and far smaller than one number to a line.
func (f *File) Marshal() ([]byte, error) {
	var compact bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(f); err != nil {
		return nil, err
	}
	return layOut(compact.Bytes()), nil
}

// layOut breaks compact JSON into lines. A list of objects gets a line for each
// and is not broken further; other lists stay on one line.
func layOut(in []byte) []byte {
	out := make([]byte, 0, len(in)+len(in)/16)
	var open []byte // The brackets around the present place that are broken into lines.
	flat, copied := 0, 0
	breakAt := func(i int) {
		out = append(append(out, in[copied:i]...), '\n')
		for range open {
			out = append(out, ' ', ' ')
		}
		copied = i
	}
	for i := 0; i < len(in); i++ {
		switch c := in[i]; c {
		case '"':
			for i++; in[i] != '"'; i++ {
				if in[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			inList := len(open) > 0 && open[len(open)-1] == '['
			if flat > 0 || inList || c == '[' && in[i+1] != '{' {
				flat++
				break
			}
			open = append(open, c)
			breakAt(i + 1)
		case '}', ']':
			if flat > 0 {
				flat--
				break
			}
			open = open[:len(open)-1]
			breakAt(i)
		case ',':
			if flat == 0 {
				breakAt(i + 1)
			}
		case ':':
			if flat == 0 {
				out, copied = append(append(out, in[copied:i+1]...), ' '), i+1
			}
		}
	}
	return append(out, in[copied:]...)
}
