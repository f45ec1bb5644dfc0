package experiment

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/perturb/perturb/settings"
)

func splitKey(key string) []string { return strings.Split(strings.TrimSpace(key), ".") }

// ownKeys returns how many keys of a path are ours. The rest lie under a config,
// and belong to a program that may tell T from t.
func ownKeys(path []string) int {
	if len(path) > 2 && settings.SameKey(path[1], "config") {
		return 2
	}
	return len(path)
}

func samePath(a, b []string) bool {
	n := ownKeys(a)
	return len(a) == len(b) && slices.EqualFunc(a[:n], b[:n], settings.SameKey) && slices.Equal(a[n:], b[n:])
}

// within reports whether a path leads to outer, or to a part of it.
func within(path, outer []string) bool {
	return len(path) >= len(outer) && samePath(path[:len(outer)], outer)
}

// put returns a copy of a section with value at path. The section itself stands
// at the first depth keys of that path.
func put(section settings.Section, path []string, depth int, value settings.Section) (settings.Section, error) {
	n := max(ownKeys(path), depth)
	ours := path[depth:n]
	value, err := section.Get(ours...).WithExact(path[n:], value)
	if err != nil {
		return value, err
	}
	return section.With(ours, value)
}

// fileKeys are the keys whose values name a file or a directory.
var fileKeys = [][]string{{"agent", "from"}, {"agent", "tls"}, {"environment", "tls"}}

// anchored returns a value that --set gives at path, with the files that it names
// made absolute. The stored experiment does not know the working directory.
func anchored(path []string, value settings.Section) (settings.Section, error) {
	if len(path) > 0 && settings.SameKey(path[0], "sweep") {
		path = path[1:]
	}
	var file string
	if slices.ContainsFunc(fileKeys, func(key []string) bool { return samePath(key, path) }) && value.Decode(&file) == nil && file != "" {
		absolute, err := filepath.Abs(file)
		if err != nil {
			return value, err
		}
		quoted, _ := json.Marshal(absolute) // A string always encodes.
		return settings.ParseFlag(string(quoted))
	}
	for key, part := range value.Entries() {
		inner := path // The items of a sweep's list stand where the list does.
		if value.IsMap() {
			inner = slices.Concat(path, splitKey(key))
		}
		if !slices.ContainsFunc(fileKeys, func(key []string) bool { return within(key, inner) }) {
			continue
		}
		part, err := anchored(inner, part)
		if err == nil {
			value, err = value.WithExact([]string{key}, part)
		}
		if err != nil {
			return value, err
		}
	}
	return value, nil
}
