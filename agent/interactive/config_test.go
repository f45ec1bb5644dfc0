package interactive_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/agent/interactive"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/space"
	"github.com/perturb/perturb/transport"
)

func TestConfigRoundTrips(t *testing.T) {
	for _, text := range []string{
		"{}",
		"{lambda: auto, mu: 0, states: 3, past_observations: 0, past_actions: 2, future: 2, recursive: false}",
		"{policy: Constant, constant_action: -0.4, bins: 3, edges: 2.5, levels: 5}",
		"{policy: constant, constant_action: {a: 01, b: 'null', c: yes}, bins: {x: auto, y: 2}, edges: {z: [1, 2]}, levels: {a: [3], b: 4, c: auto}}",
		"{policy: boltzmann, temperature: 1e-7, levels: [1, 0]}",
	} {
		want := parseConfig(t, text)
		for _, written := range [][]byte{must(yaml.Marshal(want))(t), must(json.Marshal(must(settings.From(want))(t)))(t)} {
			if diff := cmp.Diff(want, parseConfig(t, string(written))); diff != "" {
				t.Errorf("%s changes by way of %s:\n%s", text, written, diff)
			}
		}
	}
}

func TestOpenNamesTheKey(t *testing.T) {
	observations := space.Space{{Name: "x"}, {Name: "side", Labels: []string{"up", "dn"}}}
	actions := space.Space{{Name: "volts", Low: space.Bounds{0}, High: space.Bounds{5}}, {Name: "gate", Labels: []string{"on", "off"}}}
	for config, want := range map[string]string{
		"{lambda: -1}":                 "lambda is -1, want at least 0",
		"{mu: .nan}":                   "mu is \".nan\", want a finite number",
		"{states: 0}":                  "states is 0",
		"{policy: optimum}":            `did you mean "optimal"`,
		"{policy: boltzmann}":          "temperature is missing",
		"{policy: constant}":           "constant_action is missing",
		"{past_observations: 64}":      "past_observations is 64, a window too large to hold",
		"{past_actions: 9}":            "past_actions is 9, a window too large to hold: the record would have 1.00777e+07 histories",
		"{future: 9}":                  "future is 9",
		"{bins: 1}":                    "bins is 1, want at least 2",
		"{bins: 1000}":                 "bins leaves 2000 joint values",
		"{bins: {side: 2}}":            "bins.side is a channel of labels",
		"{edges: {z: [1]}}":            "edges.z is not a channel",
		"{edges: [2, 1]}":              "edges has 1 after 2",
		"{levels: [0, 6]}":             `levels is refused: volts cannot be set to "6"`,
		"{levels: {volts: [1, 2, 1]}}": "levels.volts lists a value twice",
		"{policy: constant, constant_action: {volts: 1}}":             "constant_action says nothing of gate",
		"{policy: constant, constant_action: {volts: 9, gate: on}}":   `constant_action is refused: volts cannot be set to "9"`,
		"{policy: constant, constant_action: {volts: 1, gate: ajar}}": `constant_action.gate is "ajar", which is not an action; the values of gate are on, off`,
	} {
		_, err := interactive.Open(t.Context(), agent.Setup{Config: []byte(config), Observations: observations, Actions: actions})
		if _, ok := errors.AsType[*settings.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want a settings error with %q", config, err, want)
		}
	}
}

func TestRefusesSnapshotsThatDoNotFit(t *testing.T) {
	spec := demo.start(t, 1).Spec()
	learned := experiment{world: demo, agent: demoMemory, rounds: 1, episodes: 1, steps: 100}.run(t).learned
	two := space.Space{{Name: "a", Levels: []float64{-1, 1}}, {Name: "b", Levels: []float64{-1, 1}}}
	for _, c := range []struct {
		snapshot              []byte
		observations, actions space.Space
		want                  string
	}{
		{[]byte(`{"weights": [1]}`), spec.Observations, spec.Actions, "not a perturb model file"},
		{learned.Snapshot[:len(learned.Snapshot)/2], spec.Observations, spec.Actions, "the snapshot is damaged"},
		{bytes.Replace(learned.Snapshot, []byte(`"future":1`), []byte(`"future":2`), 1), spec.Observations, spec.Actions, "the snapshot is damaged"},
		{bytes.Replace(learned.Snapshot, []byte(`"version":1`), []byte(`"version":9`), 1), spec.Observations, spec.Actions, "version 9"},
		{learned.Model, two, spec.Actions, `the model has the channel "spin", and the channels here are ["a" "b"]`},
		{learned.Model, space.Space{{Name: "spin", Labels: []string{"up", "dn"}}}, spec.Actions, "knows none of the values"},
		{learned.Model, spec.Observations, space.Space{{Name: "field", Levels: []float64{-0.4, 0}}}, `field cannot be set to "0.8"`},
		{learned.Model, spec.Observations, space.Space{{Name: "field", High: space.Bounds{0.5}}}, `field cannot be set to "0.8"`},
		{learned.Model, spec.Observations, append(two[:1:1], spec.Actions...), `does not say how to set the action "a"`},
	} {
		_, err := open(t, "{}", c.observations, c.actions).Act(t.Context(), agent.Play{Snapshot: c.snapshot, Lanes: 1})
		if !errors.Is(err, transport.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an invalid request with %q", err, c.want)
		}
	}
}
