package settings_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/perturb/perturb/settings"
)

type inner struct {
	Gain float64 `yaml:"gain" required:"true"`
}

func (i *inner) Validate() error { return settings.Within("gain", i.Gain, 0, 10) }

type config struct {
	Count  int                `yaml:"count"`
	Seed   uint64             `yaml:"seed"`
	Wait   time.Duration      `yaml:"wait_for"`
	On     bool               `yaml:"on"`
	Levels []float64          `yaml:"levels"`
	States settings.Auto[int] `yaml:"states"`
	Stages []inner            `yaml:"stages"`
}

func decode(text string) (c config, err error) {
	root, err := settings.Parse("f.yaml", []byte(text))
	if err == nil {
		err = root.Decode(&c)
	}
	return c, err
}

func TestSpellingsThatMeanTheSame(t *testing.T) {
	want := config{1000, 1<<64 - 1, 2 * time.Second, true, []float64{-0.4}, settings.Fixed(3), []inner{{1}, {1}}}
	for _, text := range []string{
		"count: 1000\nseed: 18446744073709551615\nwait_for: 2s\non: true\nlevels: [-0.4]\nstates: 3\nstages: [{gain: 1}, {gain: 1}]",
		"\uFEFF---\r\nCOUNT: 1e3\r\nSeed: '18446744073709551615'\r\nwait-for: 2 s\r\non: Yes\r\nlevels: −0.4\r\nstates: 3.0\r\nstages: [&a {gain: 1}, {<<: *a}]\r\n---\r\n",
		`{"count": 1000, "seed": 18446744073709551615, "wait_for": "2s", "on": true, "levels": [-4e-1], "states": 3, "stages": [{"gain": 1}, {"gain": 1}]}`,
	} {
		got, err := decode(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v %s", text, err, diff)
		}
	}
}

func TestFaultsHaveAPlaceAndACause(t *testing.T) {
	laughs := "a: &a [1,1,1,1,1,1,1,1,1,1]\n"
	for c := 'b'; c < 'm'; c++ {
		laughs += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+",", 10) + "]\n"
	}
	for text, want := range map[string]string{
		"\ncuont: 1":                         `f.yaml:2: cuont is not a known key; did you mean "count"?`,
		"temperature: 1":                     "the choices are count, seed",
		"count: 1\nCount: 2":                 "f.yaml:2: Count is given twice",
		"count: 2.5":                         `count is "2.5", want a whole number`,
		"count: 010":                         "no leading zero",
		"count: 1e30":                        "want a smaller number",
		"seed: -1":                           "want at least 0",
		"wait_for: 2":                        "want a time with its unit",
		"on: maybe":                          "want true or false",
		"levels:\n  - 1\n  - .nan":           `f.yaml:3: levels.1 is ".nan", want a finite number`,
		"levels: [1, ~]":                     "levels.1 is empty",
		"stages:\n  - gain: 1\n  - gain: -2": "f.yaml:3: stages.1.gain is -2, want at least 0",
		"\nstages:\n  - {}":                  "f.yaml:3: stages.0.gain is missing",
		"count: 1\n---\ncount: 2":            "f.yaml:3: a second document",
		"count: [":                           "f.yaml:1: this is not valid YAML: did not find expected node",
		"stages:\n\t- gain: 1":               "f.yaml:2: the line is indented with a tab",
		"count:\u00a01\nseed: 2":             "f.yaml:1: the line has a no-break space",
		"```yaml\ncount: 1\n```":             "f.yaml:1: the line is a Markdown fence",
		"levels: &a [*a]":                    "f.yaml",
		"levels: " + strings.Repeat("[", 70) + strings.Repeat("]", 70): "limit of 64 levels",
		laughs: "more than the limit",
	} {
		if _, err := decode(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestWithChangesACopyAndErrorsNameTheFlag(t *testing.T) {
	root, _ := settings.Parse("f.yaml", []byte("stages: [&a {gain: 1.0}, *a]"))
	value, _ := settings.ParseFlag("11")
	changed, err := root.With([]string{"stages", "1", "gain"}, value)
	if err != nil {
		t.Fatal(err)
	}
	for section, want := range map[*settings.Section]string{
		&root:    `{"stages":[{"gain":1.0},{"gain":1.0}]}`,
		&changed: `{"stages":[{"gain":1.0},{"gain":11}]}`,
	} {
		if got, err := section.MarshalJSON(); string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
	if err, want := changed.Decode(&config{}), "--set: stages.1.gain is 11, want at most 10"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %q", err, want)
	}
}
