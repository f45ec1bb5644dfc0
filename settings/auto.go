package settings

import "strings"

// Auto is a setting that the user either gives or leaves to the program, by
// writing "auto". The zero Auto is left to the program.
type Auto[T any] struct {
	Value T
	Given bool
}

// Fixed returns a setting that is given.
func Fixed[T any](value T) Auto[T] { return Auto[T]{Value: value, Given: true} }

// DecodeSection implements [Decoder].
func (a *Auto[T]) DecodeSection(s Section) error {
	switch {
	case !s.Given():
		return nil
	case strings.EqualFold(s.node.Value, "auto"):
		*a = Auto[T]{}
		return nil
	}
	a.Given = true
	return s.Decode(&a.Value)
}

// MarshalYAML writes the value, or "auto".
func (a Auto[T]) MarshalYAML() (any, error) {
	if !a.Given {
		return "auto", nil
	}
	return a.Value, nil
}
