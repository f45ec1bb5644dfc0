package transport

import (
	"cmp"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	perturbv1 "github.com/perturb/perturb/gen/perturb/v1"
	"github.com/perturb/perturb/space"
)

var elementTypes = map[perturbv1.ElementType]space.Type{
	perturbv1.ElementType_ELEMENT_TYPE_UNSPECIFIED: space.Float64,
	perturbv1.ElementType_ELEMENT_TYPE_FLOAT64:     space.Float64,
	perturbv1.ElementType_ELEMENT_TYPE_FLOAT32:     space.Float32,
	perturbv1.ElementType_ELEMENT_TYPE_UINT8:       space.Uint8,
	perturbv1.ElementType_ELEMENT_TYPE_INT32:       space.Int32,
	perturbv1.ElementType_ELEMENT_TYPE_INT64:       space.Int64,
}

// EncodeSpace returns a valid space as it travels.
func EncodeSpace(s space.Space) []*perturbv1.Channel {
	channels := make([]*perturbv1.Channel, len(s))
	for i, c := range s {
		channels[i] = &perturbv1.Channel{Name: c.Name, Unit: c.Unit}
		if c.Discrete() {
			channels[i].Kind = &perturbv1.Channel_Discrete{Discrete: &perturbv1.Discrete{Levels: c.Levels, Labels: c.Labels}}
			continue
		}
		continuous := &perturbv1.Continuous{Low: c.Low, High: c.High}
		for code, name := range elementTypes {
			if name == cmp.Or(c.Type, space.Float64) {
				continuous.Type = max(continuous.Type, code)
			}
		}
		for _, d := range c.Shape {
			continuous.Shape = append(continuous.Shape, uint32(d))
		}
		channels[i].Kind = &perturbv1.Channel_Continuous{Continuous: continuous}
	}
	return channels
}

// DecodeSpace is the inverse of EncodeSpace. Validate what it returns.
func DecodeSpace(channels []*perturbv1.Channel) space.Space {
	var s space.Space
	for _, channel := range channels {
		discrete, continuous := channel.GetDiscrete(), channel.GetContinuous()
		c := space.Channel{
			Name: channel.GetName(), Unit: channel.GetUnit(),
			Levels: discrete.GetLevels(), Labels: discrete.GetLabels(),
			Low: continuous.GetLow(), High: continuous.GetHigh(),
		}
		if continuous != nil {
			c.Type = cmp.Or(elementTypes[continuous.GetType()], space.Type(continuous.GetType().String()))
		} else if !c.Discrete() {
			c.Type = "discrete, without choices"
		}
		for _, d := range continuous.GetShape() {
			c.Shape = append(c.Shape, int(d))
		}
		s = append(s, c)
	}
	return s
}

// DecodeEnding returns an ending as it travelled. One that is unknown comes out
// above [space.Interrupted].
func DecodeEnding(ending perturbv1.Ending) space.Ending {
	return space.Ending(min(uint32(ending), 255))
}

// Timeout returns a declared duration, or the default if none is.
func Timeout(declared *durationpb.Duration, otherwise time.Duration) time.Duration {
	if d := declared.AsDuration(); d > 0 {
		return d
	}
	return otherwise
}

// Text makes s fit to travel. Protobuf refuses a whole message for one byte that
// is not UTF-8, and devices do send such bytes.
func Text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
