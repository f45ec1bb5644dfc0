package settings

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Section is a value in a document, and where it stands. It never changes. The
// zero Section is an absent value. A struct field of this type takes any value,
// to be decoded later.
type Section struct {
	file, key string
	line      int // Of the value, or of the nearest one around it that exists.
	node      *yaml.Node
}

// From returns a Go value as a section, by its yaml tags.
func From(value any) (Section, error) {
	node := new(yaml.Node)
	err := node.Encode(value)
	return Section{node: node}, err
}

// Given reports whether the value is present and not null.
func (s Section) Given() bool { return s.node != nil && s.node.ShortTag() != "!!null" }

// IsList reports whether the value is a list.
func (s Section) IsList() bool { return s.node != nil && s.node.Kind == yaml.SequenceNode }

// IsMap reports whether the value is a mapping.
func (s Section) IsMap() bool { return s.node != nil && s.node.Kind == yaml.MappingNode }

// Line returns the value's line in its file, or 0 if it has none.
func (s Section) Line() int { return max(s.line, 0) }

func (s Section) place() string {
	switch {
	case s.line == flagLine:
		return flagPlace
	case s.line == 0 || s.file == "":
		return s.file
	}
	return s.file + ":" + strconv.Itoa(s.line)
}

// fold returns the form in which keys are compared.
func fold(key string) string { return strings.ReplaceAll(strings.ToLower(key), "-", "_") }

// SameKey reports whether two spellings name the same key of a struct.
func SameKey(a, b string) bool { return fold(a) == fold(b) }

// position returns where in parent.Content the value for a key or list index
// stands, or -1.
func position(parent *yaml.Node, key string) int {
	found := -1
	switch {
	case parent == nil:
	case parent.Kind == yaml.SequenceNode:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(parent.Content) {
			return i
		}
	case parent.Kind == yaml.MappingNode:
		for i := 1; i < len(parent.Content); i += 2 {
			if name := parent.Content[i-1].Value; name == key {
				return i
			} else if SameKey(name, key) {
				found = i
			}
		}
	}
	return found
}

// exactPosition is like position, but takes a key only as it is spelled.
func exactPosition(parent *yaml.Node, key string) int {
	at := position(parent, key)
	if at >= 0 && parent.Kind == yaml.MappingNode && parent.Content[at-1].Value != key {
		return -1
	}
	return at
}

func (s Section) child(key string, at int) Section {
	child := Section{file: s.file, key: join(s.key, key), line: s.line}
	if at >= 0 {
		child.node = s.node.Content[at]
		child.line = child.node.Line
		if s.IsMap() && child.node.Kind != yaml.ScalarNode && child.line != flagLine {
			child.line = s.node.Content[at-1].Line // A block starts below its key.
		}
	}
	return child
}

// Get returns the value at a path of keys and list positions.
func (s Section) Get(path ...string) Section {
	for _, key := range path {
		s = s.child(key, position(s.node, key))
	}
	return s
}

// Entries yields a mapping's keys or a list's positions, with their values, in
// the order written.
func (s Section) Entries() iter.Seq2[string, Section] {
	return func(yield func(string, Section) bool) {
		if s.node == nil {
			return
		}
		for at := range s.node.Content {
			key := strconv.Itoa(at)
			if s.IsMap() {
				if at%2 == 0 {
					continue
				}
				key = s.node.Content[at-1].Value
			}
			if !yield(key, s.child(key, at)) {
				return
			}
		}
	}
}

// With returns a copy that has value at path, making mappings on the way.
func (s Section) With(path []string, value Section) (Section, error) {
	return s.with(path, value, position)
}

// WithExact is like With for a free-form mapping, where T and t are two keys.
func (s Section) WithExact(path []string, value Section) (Section, error) {
	return s.with(path, value, exactPosition)
}

func (s Section) with(path []string, value Section, find func(*yaml.Node, string) int) (Section, error) {
	if len(path) == 0 {
		s.node = value.node
		return s, nil
	}
	parent := yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Line: value.node.Line}
	if s.Given() {
		parent = *s.node
		parent.Content = slices.Clone(parent.Content)
	}
	at := find(&parent, path[0])
	if at < 0 && parent.Kind != yaml.MappingNode {
		return Section{}, s.errorf("has no part %q to set", path[0])
	}
	child, err := s.child(path[0], at).with(path[1:], value, find)
	if err != nil {
		return Section{}, err
	}
	if at < 0 {
		key := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: path[0], Line: value.node.Line}
		parent.Content = append(parent.Content, key, child.node)
	} else {
		parent.Content[at] = child.node
	}
	s.node = &parent
	return s, nil
}

// Without returns a copy of a mapping that lacks the given keys.
func (s Section) Without(keys ...string) Section {
	if !s.IsMap() {
		return s
	}
	mapping := *s.node
	mapping.Content = slices.Clone(mapping.Content)
	for _, key := range keys {
		if at := position(&mapping, key); at >= 0 {
			mapping.Content = slices.Delete(mapping.Content, at-1, at+1)
		}
	}
	s.node = &mapping
	return s
}

// IsZero lets an absent section be left out by the tag omitempty.
func (s Section) IsZero() bool { return !s.Given() }

// MarshalYAML implements [yaml.Marshaler].
func (s Section) MarshalYAML() (any, error) {
	if s.node == nil {
		return nil, nil
	}
	return s.node, nil
}

// MarshalJSON implements [json.Marshaler]. Keys keep their order.
func (s Section) MarshalJSON() ([]byte, error) { return s.appendJSON(nil) }

func (s Section) appendJSON(out []byte) ([]byte, error) {
	if !s.Given() {
		return append(out, "null"...), nil
	}
	if s.node.Kind == yaml.ScalarNode {
		var value any = s.node.Value
		if tag := s.node.ShortTag(); tag == "!!int" || tag == "!!float" || tag == "!!bool" {
			if json.Valid([]byte(s.node.Value)) {
				return append(out, s.node.Value...), nil // As written, so 2.0 stays a float.
			}
			if err := s.node.Decode(&value); err != nil {
				return nil, s.Locate(err)
			}
		}
		text, err := json.Marshal(value)
		if err != nil {
			return nil, s.errorf("is %s, want a finite number", s.node.Value)
		}
		return append(out, text...), nil
	}
	brackets := "[]"
	if s.IsMap() {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	separator := ""
	for key, value := range s.Entries() {
		out = append(out, separator...)
		separator = ","
		if s.IsMap() {
			quoted, _ := json.Marshal(key) // A string always encodes.
			out = fmt.Appendf(out, "%s:", quoted)
		}
		var err error
		if out, err = value.appendJSON(out); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}
