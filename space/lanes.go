package space

import "fmt"

// MaxLanes is the most lanes that one stream may have.
const MaxLanes = 1 << 16

// AllLanes returns 0, 1, …, n−1.
func AllLanes(n int) []uint32 {
	lanes := make([]uint32, n)
	for i := range lanes {
		lanes[i] = uint32(i)
	}
	return lanes
}

// Lanes tracks which lanes of a stream are in an episode.
type Lanes struct {
	all  []uint32
	live []bool
	idle int
}

// NewLanes returns n lanes, none of them in an episode.
func NewLanes(n int) *Lanes {
	return &Lanes{all: AllLanes(n), live: make([]bool, n), idle: n}
}

// Check reports whether lanes is an ascending list of lanes that exist.
func (l *Lanes) Check(lanes []uint32) error {
	if len(lanes) == len(l.all) && string(Column(lanes)) == string(Column(l.all)) {
		return nil
	}
	for i, lane := range lanes {
		if int(lane) >= len(l.all) {
			return fmt.Errorf("lane %d is outside the stream's %d lanes", lane, len(l.all))
		}
		if i > 0 && lane <= lanes[i-1] {
			return fmt.Errorf("lane %d follows lane %d, want ascending lanes", lane, lanes[i-1])
		}
	}
	return nil
}

// CheckLive is like Check, but wants at least one lane, and each in an episode.
func (l *Lanes) CheckLive(lanes []uint32) error {
	if len(lanes) == 0 {
		return fmt.Errorf("no lane is named")
	}
	if err := l.Check(lanes); err != nil || l.idle == 0 {
		return err
	}
	for _, lane := range lanes {
		if !l.live[lane] {
			return fmt.Errorf("lane %d is not in an episode", lane)
		}
	}
	return nil
}

// Start checks that lanes has a seed each, and puts them in an episode.
func (l *Lanes) Start(lanes []uint32, seeds []uint64) error {
	if len(seeds) != len(lanes) {
		return fmt.Errorf("there are %d seeds for %d lanes", len(seeds), len(lanes))
	}
	if err := l.Check(lanes); err != nil {
		return err
	}
	for _, lane := range lanes {
		if !l.live[lane] {
			l.live[lane] = true
			l.idle--
		}
	}
	return nil
}

// End takes a lane out of its episode.
func (l *Lanes) End(lane uint32) {
	if l.live[lane] {
		l.live[lane] = false
		l.idle++
	}
}

// Abbreviate returns a checked list as the protocol sends it: empty if it names
// all n lanes of the stream.
func Abbreviate(lanes []uint32, n int) []uint32 {
	if len(lanes) == n {
		return nil
	}
	return lanes
}

// Expand is the inverse of [Abbreviate].
func (l *Lanes) Expand(lanes []uint32) []uint32 {
	if len(lanes) == 0 {
		return l.all
	}
	return lanes
}

// Len returns the number of lanes.
func (l *Lanes) Len() int { return len(l.all) }
