package guard

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// output is an [Output] and where it stands.
type output struct {
	Output
	index int

	at        float64
	known     bool
	writtenAt time.Time // When the last write was surely done.
	target    float64
}

func (o *Output) agrees(a, b float64) bool {
	return math.Abs(a-b) <= o.Tolerance+o.quantum()/1024
}

// next returns the next value on the way to the target, and when it may be
// written. Counting from the end of the last write keeps the rate at the device,
// however long commands take to get there.
func (o *output) next() (float64, time.Time) {
	value := o.toward(o.at, o.target)
	return value, o.writtenAt.Add(o.travel(value - o.at))
}

// soonest returns the position of the output that may move first.
func soonest(outputs []*output) int {
	return slices.Index(outputs, slices.MinFunc(outputs, func(a, b *output) int {
		_, dueA := a.next()
		_, dueB := b.next()
		return dueA.Compare(dueB)
	}))
}

// move ramps all outputs to their targets together. Each is written at least once.
func (s *session) move(ctx context.Context) error {
	moving := make([]*output, len(s.outputs))
	for i := range s.outputs {
		moving[i] = &s.outputs[i]
		// Somebody may have turned the knob since the last step.
		if moving[i].MaxRate != nil {
			if err := s.locateWithinLimits(moving[i]); err != nil {
				return err
			}
		}
	}
	for len(moving) > 0 {
		i := soonest(moving)
		o := moving[i]
		value, due := o.next()
		if err := s.wait(ctx, due, true); err != nil {
			return err
		}
		if err := s.write(o, value); err != nil {
			return err
		}
		if value == o.target {
			moving = slices.Delete(moving, i, i+1)
		}
	}
	return nil
}

// write sets an output and reads it back.
func (s *session) write(o *output, value float64) error {
	defer func() { o.writtenAt = later(o.writtenAt, s.now()) }()
	from := o.at
	if err := s.set(o, value); err != nil || o.Start != nil {
		return err
	}
	read, err := s.get(o)
	if err == nil && !o.agrees(read, value) {
		o.at = from
		return fmt.Errorf("%s was set to %s but reads back as %s, so the device ignored or changed the value (the tolerance is %s)",
			o.Name, o.Format(value), plain(read), plain(o.Tolerance))
	}
	return err
}

func (s *session) set(o *output, value float64) error {
	err := s.driver.Set(o.index, value)
	if errors.Is(err, ErrNotSent) {
		return err
	}
	o.writtenAt = s.now()
	if err != nil {
		// The output may be at either value, so allow for the way between them.
		o.writtenAt = o.writtenAt.Add(o.travel(value - o.at))
	}
	if o.at = value; o.Start != nil {
		s.note()
	}
	return err
}

func (s *session) get(o *output) (float64, error) {
	read, err := s.driver.Get(o.index)
	if err == nil {
		err = checkNumber("the read-back of "+o.Name, read)
	}
	return read, err
}

// locate learns where an output stands, if it can be read back.
func (s *session) locate(o *output) error {
	if o.Start != nil {
		return nil
	}
	read, err := s.get(o)
	if err != nil || o.known && o.agrees(read, o.at) {
		return err
	}
	// A ramp from a false start is a jump, or passes the limits. So a surprise,
	// which may be another query's late reply, is read twice.
	within := o.agrees(read, o.nearest(read))
	if o.known || !within {
		if again, err := s.get(o); err != nil {
			return err
		} else if !o.agrees(read, again) {
			return fmt.Errorf("%s reads back as %s and then as %s", o.Name, plain(read), plain(again))
		}
	}
	if within {
		read = o.nearest(read)
	}
	o.at, o.known, o.writtenAt = read, true, s.now()
	return nil
}

func (s *session) locateWithinLimits(o *output) error {
	if err := s.locate(o); err != nil {
		return err
	}
	return o.CheckPosition(o.at)
}

// CheckPosition reports whether a run may start from a value that was read back.
func (o *Output) CheckPosition(at float64) error {
	if !o.agrees(at, o.nearest(at)) {
		return fmt.Errorf("%s stands at %v, outside its limits %v; `envd safe FILE` brings it to its safe value", o.Name, at, o.Limits)
	}
	return nil
}

// nearest returns the value within the limits that is nearest to v.
func (o *Output) nearest(v float64) float64 { return min(max(v, o.Limits[0]), o.Limits[1]) }
