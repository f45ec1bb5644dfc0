// Package settings reads YAML and JSON into Go structs, strictly, and reports
// each fault with its file, line and key. Start with [Decode] or [Read].
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Limits on a document.
const (
	MaxBytes  = 16 << 20
	MaxDepth  = 64
	MaxValues = 4 << 20 // With every alias written out.
)

// Read parses the named file.
func Read(path string) (Section, error) {
	file, err := os.Open(path)
	if err != nil {
		return Section{}, &Error{Problem: err.Error()}
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return Section{}, &Error{Problem: err.Error()}
	}
	return Parse(path, data)
}

// Parse parses a document. Errors call it by name.
func Parse(name string, data []byte) (Section, error) {
	if len(data) > MaxBytes {
		return Section{}, &Error{Place: name, Problem: fmt.Sprintf("is larger than the limit of %d MiB", MaxBytes>>20)}
	}
	root := Section{file: name}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return Section{}, syntaxError(name, data, err)
		}
		next := Section{file: name, node: document.Content[0], line: document.Content[0].Line}
		if !next.Given() {
			continue
		}
		if root.Given() {
			return Section{}, next.errorf("a second document starts here, want one")
		}
		budget := MaxValues
		node, err := expand(next.node, MaxDepth, &budget)
		if err != nil {
			return Section{}, next.Locate(err)
		}
		root = next
		root.node = node
	}
}

// expand returns a copy of node without aliases, merge keys or comments, so
// that a change to one value never shows in another.
func expand(node *yaml.Node, depth int, budget *int) (*yaml.Node, error) {
	if *budget--; *budget < 0 {
		return nil, fmt.Errorf("the document has more than the limit of %d values", MaxValues)
	}
	if depth == 0 {
		return nil, fmt.Errorf("the document is nested deeper than the limit of %d levels", MaxDepth)
	}
	if node.Kind == yaml.AliasNode {
		return expand(node.Alias, depth-1, budget)
	}
	plain := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: node.Line}
	for _, child := range node.Content {
		expanded, err := expand(child, depth-1, budget)
		if err != nil {
			return nil, err
		}
		plain.Content = append(plain.Content, expanded)
	}
	if plain.Kind == yaml.MappingNode {
		merge(plain)
	}
	return plain, nil
}

// merge replaces a mapping's "<<" key with the entries that it stands for.
func merge(mapping *yaml.Node) {
	at := position(mapping, "<<")
	if at < 0 {
		return
	}
	sources := []*yaml.Node{mapping.Content[at]}
	if sources[0].Kind == yaml.SequenceNode {
		sources = sources[0].Content
	}
	if slices.ContainsFunc(sources, func(n *yaml.Node) bool { return n.Kind != yaml.MappingNode }) {
		return
	}
	mapping.Content = slices.Delete(mapping.Content, at-1, at+1)
	for _, source := range sources {
		for entry := range slices.Chunk(source.Content, 2) {
			if exactPosition(mapping, entry[0].Value) < 0 {
				mapping.Content = append(mapping.Content, entry...)
			}
		}
	}
}

// ParseFlag parses a value given on the command line. Errors in it name --set
// in place of a line.
func ParseFlag(text string) (Section, error) {
	value, err := Parse(flagPlace, []byte(text))
	if err != nil {
		return Section{}, err
	}
	if !value.Given() {
		value.node = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
	}
	markAsFlag(value.node)
	return value, nil
}

const (
	flagPlace = "--set"
	flagLine  = -1
)

func markAsFlag(node *yaml.Node) {
	node.Line = flagLine
	for _, child := range node.Content {
		markAsFlag(child)
	}
}
