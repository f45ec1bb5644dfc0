package progress

import (
	"testing"
	"time"
)

func TestWorkFoundDoneIsNotTakenForSpeed(t *testing.T) {
	var p pace
	for _, c := range []struct {
		elapsed time.Duration
		share   float64
		want    string
	}{{0, 0, ""}, {2 * time.Second, 0.5, ""}, {62 * time.Second, 0.625, ", about 3m0s left"}, {63 * time.Second, 0.25, ""}} {
		if got := p.estimate(c.elapsed, c.share); got != c.want {
			t.Errorf("%v done after %v gives %q, want %q", c.share, c.elapsed, got, c.want)
		}
	}
}

func TestTheStatusStaysOnOneLine(t *testing.T) {
	for columns, want := range map[int]string{80: "bath 21 °C, lid open, about 5s left", 41: "bath 21 °C, about 5s left", 10: ""} {
		if got := fit("bath 21 °C,\nlid open", ", about 5s left", columns); got != want {
			t.Errorf("in %d columns: %q, want %q", columns, got, want)
		}
	}
}
