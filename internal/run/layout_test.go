package run

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
)

func TestALayoutKeepsEveryLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		trial := &experiment.Trial{Schedule: experiment.Schedule{
			Episodes: rapid.IntRange(1, experiment.MaxEpisodes).Draw(t, "episodes"),
			Steps:    rapid.IntRange(1, experiment.MaxSteps).Draw(t, "steps"),
			Lanes:    settings.Auto[int]{Value: rapid.IntRange(1, space.MaxLanes).Draw(t, "lanes"), Given: rapid.Bool().Draw(t, "given")},
		}}
		trial.Environment.Command = rapid.SliceOfN(rapid.Just("python"), 0, 1).Draw(t, "command")
		spec := environment.Spec{
			Observations: space.Space{{Name: "x", Type: space.Uint8, Shape: []int{rapid.IntRange(1, space.MaxRowBytes).Draw(t, "bytes")}}},
			Capacity:     rapid.IntRange(0, 100).Draw(t, "capacity"), Reproducible: rapid.Bool().Draw(t, "reproducible"),
		}
		sharers := rapid.IntRange(1, max(1, min(spec.Capacity, 8))).Draw(t, "sharers")
		l := chooseLayout(trial, spec, sharers)
		switch {
		case l.processes < 1 || l.streams < l.processes || l.lanes < 1 || l.batch < l.lanes:
			t.Fatalf("%+v cannot play", l)
		case l.lanes > spec.MaxLanes() || trial.Lanes.Given && l.lanes > trial.Lanes.Value:
			t.Fatalf("%+v has too many lanes", l)
		case spec.Capacity > 0 && l.streams*l.lanes*sharers > spec.Capacity:
			t.Fatalf("%+v passes the capacity", l)
		case !spec.Reproducible && l.processes > 1:
			t.Fatalf("%+v copies what may be a device", l)
		}
	})
}
