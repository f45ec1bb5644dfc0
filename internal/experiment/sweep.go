package experiment

import (
	"slices"
	"strings"

	"github.com/perturb/perturb/settings"
)

// MaxTrials is the most trials that a sweep may have.
const MaxTrials = 100_000

// axis is one swept key.
type axis struct {
	path   []string
	list   settings.Section
	values []settings.Section
}

func (a *axis) key() string { return strings.Join(a.path, ".") }

type sweep []axis

func parseSweep(section settings.Section) (sweep, error) {
	var s sweep
	if section.Given() && !section.IsMap() {
		return nil, section.Locate(settings.Errorf("", "wants keys with lists, as in `agent.mu: [0.01, 0.1]`"))
	}
	return s, s.add(nil, section)
}

// add takes a key's list, or a mapping of keys beneath it.
func (s *sweep) add(path []string, section settings.Section) error {
	if section.IsMap() || path == nil {
		for key, value := range section.Entries() {
			if err := s.add(slices.Concat(path, splitKey(key)), value); err != nil {
				return err
			}
		}
		return nil
	}
	for _, earlier := range *s {
		if samePath(earlier.path, path) {
			return section.Locate(settings.Errorf("", "is swept twice"))
		} else if within(earlier.path, path) {
			return section.Locate(settings.Errorf("", "would replace every value of %s, and so must be swept before it", earlier.key()))
		}
	}
	a := axis{path: path, list: section}
	seen := map[string]bool{}
	for _, value := range section.Entries() {
		text, err := value.MarshalJSON()
		if err != nil {
			return err
		}
		if seen[string(text)] {
			return value.Locate(settings.Errorf("", "repeats the value %.60s, which would count one trial twice", text))
		}
		seen[string(text)], a.values = true, append(a.values, value)
	}
	if len(a.values) == 0 {
		return section.Locate(settings.Errorf("", "wants a list of the values to sweep, such as [1, 2, 3]"))
	}
	*s = append(*s, a)
	return nil
}

func (s sweep) without(path []string) sweep {
	return slices.DeleteFunc(slices.Clone(s), func(a axis) bool { return samePath(a.path, path) })
}

// fixing returns the sweep in whose every trial path has one value. That path is
// no longer swept, and each swept section around it takes the value.
func (s sweep) fixing(path []string, value settings.Section) (fixed sweep, _ error) {
	for _, a := range s.without(path) {
		list := a.list
		for position, item := range a.list.Entries() {
			if !within(path, a.path) {
				break
			}
			item, err := put(item, path, len(a.path), value)
			if err == nil {
				list, err = list.With([]string{position}, item)
			}
			if err != nil {
				return nil, err
			}
		}
		if err := fixed.add(a.path, list); err != nil {
			return nil, err
		}
	}
	return fixed, nil
}

// touches reports whether the sweep changes the value at path, or a part of it.
func (s sweep) touches(path ...string) bool {
	return slices.ContainsFunc(s, func(a axis) bool { return within(path, a.path) || within(a.path, path) })
}

// size returns the number of trials, or some number above MaxTrials.
func (s sweep) size() int {
	size := 1
	for _, a := range s {
		size = min(size*len(a.values), MaxTrials+1)
	}
	return size
}

func (s sweep) checkSize() error {
	if s.size() > MaxTrials {
		return settings.Errorf("", "has more than the limit of %d trials", MaxTrials)
	}
	return nil
}

// apply returns root with one trial's values in it, and those values by key.
func (s sweep) apply(root settings.Section, trial int) (_, chosen settings.Section, err error) {
	repeats := s.size()
	for _, a := range s {
		repeats /= len(a.values)
		value := a.values[trial/repeats%len(a.values)]
		if root, err = put(root, a.path, 0, value); err != nil {
			break
		}
		if chosen, err = chosen.WithExact([]string{a.key()}, value); err != nil {
			break
		}
	}
	return root, chosen, err
}

func (s sweep) section() (axes settings.Section, err error) {
	for _, a := range s {
		if axes, err = axes.WithExact([]string{a.key()}, a.list); err != nil {
			break
		}
	}
	return axes, err
}
