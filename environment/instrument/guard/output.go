package guard

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
)

const (
	maxDecimals         = 15
	defaultRampInterval = 100 * time.Millisecond
)

// Output is a quantity that the agent sets, and the bounds kept on it.
type Output struct {
	Name string `yaml:"-"`
	Unit string `yaml:"unit,omitempty"`

	// Levels are the agent's choices. Without them it may ask for any value
	// within the limits.
	Levels []float64 `yaml:"levels,omitempty,flow"`
	Limits Range     `yaml:"limits,flow" required:"true"`
	Safe   float64   `yaml:"safe" required:"true"`
	// Start is where an output stands that cannot be read back. It is nil for
	// one that can.
	Start *float64 `yaml:"start,omitempty"`

	// Decimals is the precision of what is written. The default is 3, or as
	// many more as the other values need.
	Decimals *int `yaml:"decimals"`
	// Tolerance is how far a read-back may lie from what was written. The
	// default is half of the last decimal place.
	Tolerance float64 `yaml:"tolerance"`

	// MaxRate is in units per second. Without it a move is a single write.
	MaxRate *float64 `yaml:"max_rate,omitempty"`
	// RampInterval is the time between the writes of a ramp; 100 ms by default.
	RampInterval time.Duration `yaml:"ramp_interval,omitempty"`
}

// Range is a lowest and a highest value, both included.
type Range []float64

// Validate implements [settings.Validator].
func (r Range) Validate() error {
	if r != nil && (len(r) != 2 || !(r[0] < r[1]) || math.IsInf(r[1]-r[0], 0)) {
		return settings.Errorf("", "is %v, want [low, high] with low below high", []float64(r))
	}
	return nil
}

func (r Range) contains(v float64) bool { return r[0] <= v && v <= r[1] }

func (r Range) String() string { return "[" + plain(r[0]) + ", " + plain(r[1]) + "]" }

func plain(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// Validate fills in the defaults and reports the first fault.
func (o *Output) Validate() error {
	if o.Limits == nil || o.Limits.Validate() != nil {
		return settings.Errorf("limits", "is %v, want [low, high] with low below high", []float64(o.Limits))
	}
	if o.Decimals == nil {
		o.Decimals = new(o.decimalsNeeded())
	}
	if err := settings.Within("decimals", *o.Decimals, 0, maxDecimals); err != nil {
		return err
	}
	if largest := max(-o.Limits[0], o.Limits[1]); largest/o.quantum() > 1e15 {
		return settings.Errorf("decimals", "is %d, which with the limits %v makes more than 15 digits", *o.Decimals, o.Limits)
	}
	if err := o.validateValue("safe", o.Safe); err != nil {
		return err
	}
	if o.Start != nil && !o.Limits.contains(*o.Start) {
		return settings.Errorf("start", "is %s, outside the limits %v", plain(*o.Start), o.Limits)
	}
	for i, level := range o.Levels {
		if err := o.validateValue("levels."+strconv.Itoa(i), level); err != nil {
			return err
		}
	}
	if o.Levels != nil && len(o.Levels) == 0 {
		return settings.Errorf("levels", "is empty; leave it out to allow any value within the limits")
	}
	if o.Tolerance == 0 {
		o.Tolerance = o.quantum() / 2
	}
	if err := settings.Within("tolerance", o.Tolerance, 0, (o.Limits[1]-o.Limits[0])/2); err != nil {
		return err
	}
	return o.validateRamp()
}

func (o *Output) validateValue(key string, v float64) error {
	if !o.Limits.contains(v) {
		return settings.Errorf(key, "is %s, outside the limits %v", plain(v), o.Limits)
	}
	if o.round(v) != v {
		return settings.Errorf(key, "is %s, but would be written as %s; raise decimals", plain(v), o.Format(v))
	}
	return nil
}

func (o *Output) validateRamp() error {
	if o.MaxRate == nil {
		if o.RampInterval != 0 {
			return settings.Errorf("ramp_interval", "has no effect without max_rate")
		}
		return nil
	}
	if !(*o.MaxRate > 0) {
		return settings.Errorf("max_rate", "is %v, want more than 0; leave it out to move in one write", *o.MaxRate)
	}
	if (o.Limits[1]-o.Limits[0]) / *o.MaxRate > longest.Seconds() {
		return settings.Errorf("max_rate", "is %v, so crossing the limits would take more than %v", *o.MaxRate, longest)
	}
	if o.RampInterval == 0 {
		o.RampInterval = defaultRampInterval
	}
	return settings.Within("ramp_interval", o.RampInterval, time.Millisecond, time.Hour)
}

// decimalsNeeded resolves a thousandth of the range, and every stated value.
func (o *Output) decimalsNeeded() int {
	needed := max(3, int(math.Ceil(3-math.Log10(o.Limits[1]-o.Limits[0]))))
	for _, v := range append(slices.Clone(o.Levels), o.Safe) {
		for needed < maxDecimals && roundTo(v, needed) != v {
			needed++
		}
	}
	return min(needed, maxDecimals)
}

// Format returns a value as it is written: fixed point, since devices reject
// exponents in silence.
func (o *Output) Format(v float64) string {
	return strconv.FormatFloat(o.round(v), 'f', *o.Decimals, 64)
}

func (o *Output) round(v float64) float64 { return roundTo(v, *o.Decimals) }

func roundTo(v float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return math.Round(v*scale)/scale + 0 // Adding zero turns −0 into 0.
}

// quantum returns the smallest change that can be written.
func (o *Output) quantum() float64 { return math.Pow10(-*o.Decimals) }

// stride returns the largest change in one write: what max_rate allows in one
// ramp interval, but at least what can be written.
func (o *Output) stride() float64 {
	if o.MaxRate == nil {
		return math.Inf(1)
	}
	const slack = 1e-9 // So that 0.3/0.1 counts as 3.
	return max(1, math.Floor(*o.MaxRate*o.RampInterval.Seconds()/o.quantum()+slack)) * o.quantum()
}

// toward returns the next value to write on the way from one value to another.
func (o *Output) toward(from, to float64) float64 {
	if math.Abs(to-from) <= o.stride()+o.quantum()/1024 {
		return to
	}
	return o.round(from + math.Copysign(o.stride(), to-from))
}

// travel returns the least time that a change may take.
func (o *Output) travel(change float64) time.Duration {
	if o.MaxRate == nil {
		return 0
	}
	return seconds(math.Abs(change) / *o.MaxRate)
}

// channel declares only values that are still within the limits once rounded.
func (o *Output) channel() space.Channel {
	if len(o.Levels) > 0 {
		return space.Channel{Name: o.Name, Unit: o.Unit, Levels: o.Levels}
	}
	low, high := o.round(o.Limits[0]), o.round(o.Limits[1])
	if low < o.Limits[0] {
		low = o.round(low + o.quantum())
	}
	if high > o.Limits[1] {
		high = o.round(high - o.quantum())
	}
	return space.Channel{Name: o.Name, Unit: o.Unit, Low: space.Bounds{low}, High: space.Bounds{high}}
}
