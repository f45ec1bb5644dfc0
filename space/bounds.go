package space

import (
	"encoding/json"
	"math"
	"strconv"
)

// Bounds is one side of a continuous channel's range: nothing, one number for
// all elements, or one for each. JSON has no infinity, so there an infinite
// bound is the string "+Inf" or "-Inf".
type Bounds []float64

func (b Bounds) at(element int, absent float64) float64 {
	if len(b) == 0 {
		return absent
	}
	return b[min(element, len(b)-1)]
}

// MarshalJSON implements [json.Marshaler].
func (b Bounds) MarshalJSON() ([]byte, error) {
	values := make([]any, len(b))
	for i, v := range b {
		values[i] = v
		if math.IsInf(v, 0) {
			values[i] = strconv.FormatFloat(v, 'g', -1, 64)
		}
	}
	return json.Marshal(values)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (b *Bounds) UnmarshalJSON(data []byte) error {
	var values []json.RawMessage
	if err := json.Unmarshal(data, &values); err != nil {
		return err
	}
	*b = make(Bounds, len(values))
	for i, raw := range values {
		text := string(raw)
		if unquoted, err := strconv.Unquote(text); err == nil {
			text = unquoted
		}
		v, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return err
		}
		(*b)[i] = v
	}
	return nil
}
