package estimate

import "math/bits"

// Tracker follows several live episodes, one per lane, through a record. It
// gives the same values as [Record.Follow]. Symbols must lie within the
// alphabet. Different lanes may be used concurrently.
type Tracker struct {
	record Record
	warmUp int
	lanes  []lane
	mask   int      // A lane's ring holds mask+1 steps.
	rings  []moment // Only for lags.
}

type lane struct {
	steps int
	state int32 // Only for a machine.
}

type moment struct{ action, observation Symbol }

// NewTracker returns a tracker with so many lanes. Each must be reset first.
func (r Record) NewTracker(lanes int) *Tracker {
	t := &Tracker{record: r, warmUp: r.WarmUp(), lanes: make([]lane, lanes)}
	if r.Machine == nil {
		t.mask = 1<<bits.Len(uint(t.warmUp)) - 1
		t.rings = make([]moment, lanes*(t.mask+1))
	}
	return t
}

// Reset starts an episode in a lane, and returns its record or [NoRecord].
func (t *Tracker) Reset(lane int, observation Symbol) int32 {
	t.lanes[lane].steps = -1
	return t.Step(lane, 0, observation)
}

// Step takes in an action and the observation that answered it, and returns
// the lane's record or [NoRecord].
func (t *Tracker) Step(lane int, action, observation Symbol) int32 {
	r, l := &t.record, &t.lanes[lane]
	l.steps++
	now := l.steps
	if m := r.Machine; m != nil {
		if now == 0 {
			l.state = m.Start[observation]
		} else {
			l.state = m.Next[(int(l.state)*r.Alphabet.Actions+int(action))*r.Alphabet.Observations+int(observation)]
		}
		if now < t.warmUp {
			return NoRecord
		}
		return l.state
	}
	ring := t.rings[lane*(t.mask+1):]
	ring[now&t.mask] = moment{action, observation}
	if now < t.warmUp {
		return NoRecord
	}
	v, scale := 0, 1
	for _, lag := range r.ObservationLags {
		v += scale * int(ring[(now+1-lag)&t.mask].observation)
		scale *= r.Alphabet.Observations
	}
	for _, lag := range r.ActionLags {
		v += scale * int(ring[(now+1-lag)&t.mask].action)
		scale *= r.Alphabet.Actions
	}
	return int32(v)
}
