package instrument

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/perturb/perturb/settings"
)

const bath = `connect: {tcp: "127.0.0.1:5025", write_end: "\r", read_end: "\r\n", timeout: 2s}
identify: {query: VERSION, expect: JULABO}
period: 10s
actions:
  setpoint:
    write: "OUT_SP_00 {value}"
    decimals: 1
    reply: ""
    readback: IN_SP_00
    levels: [22, 26, 30]
    limits: [20, 35]
    max_rate: 1
    safe: 24
    unit: C
observations:
  temperature:
    query: IN_PV_00
    abort_outside: [15, 40]
    unit: C
  external: {query: IN_PV_01}
on_start: ["OUT_MODE_05 1"]
on_stop: ["OUT_MODE_05 0"]
`

func decode(text string) (config Config, err error) {
	root, err := settings.Parse("bath.yaml", []byte(text))
	if err == nil {
		err = root.Decode(&config)
	}
	return config, err
}

func TestConfigSurvivesBeingSaved(t *testing.T) {
	serial := strings.Replace(bath, `tcp: "127.0.0.1:5025", write_end: "\r"`, `serial: COM3, prompt: "> "`, 1)
	for _, text := range []string{bath, serial} {
		config, err := decode(text)
		if err != nil {
			t.Fatal(err)
		}
		saved, err := yaml.Marshal(config)
		if err != nil {
			t.Fatal(err)
		}
		again, err := decode(string(saved))
		if diff := cmp.Diff(config, again); err != nil || diff != "" {
			t.Fatalf("%v\n%s\n%s", err, diff, saved)
		}
		spec := again.Spec()
		if diff := cmp.Diff([]string{"temperature", "external"}, spec.Observations.Names()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBadFilesAreRefusedByLineAndKey(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"    limits: [20, 35]\n", "", "bath.yaml:5: actions.setpoint.limits is missing"},
		{"    safe: 24\n", "", "actions.setpoint.safe is missing"},
		{"[22, 26, 30]", "[22, 26, 36]", "bath.yaml:10: actions.setpoint.levels.2 is 36, outside the limits [20, 35]"},
		{"[22, 26, 30]", "[22, 26.25]", "would be written as 26.3"},
		{"[22, 26, 30]", "[22, 22]", `lists "22" twice`},
		{"[22, 26, 30]", "[]", "levels is empty"},
		{"safe: 24", "safe: 19", "safe is 19, outside the limits"},
		{"[20, 35]", "[35, 20]", "want [low, high]"},
		{"[15, 40]", "[15]", "bath.yaml:18: observations.temperature.abort_outside is [15]"},
		{"max_rate: 1", "max_rat: 1", `bath.yaml:12: actions.setpoint.max_rat is not a known key; did you mean "max_rate"?`},
		{"max_rate: 1", "max_rate: 0", "want more than 0"},
		{"    readback: IN_SP_00\n", "", "give its present value as start"},
		{"OUT_SP_00 {value}", "OUT_SP_00", "want {value}"},
		{"OUT_SP_00 {value}", `OUT_SP_00 {value}\rOUT_SP_00 99`, "bath.yaml:6: actions.setpoint.write"},
		{"OUT_MODE_05 1", `A\nB`, "two commands"},
		{"OUT_SP_00 {value}", "OUT_SP_00\u00a0{value}", "typeset character U+00A0"},
		{"period: 10s", "period: 10", "a time with its unit"},
		{"127.0.0.1:5025", "127.0.0.1", "want HOST:PORT"},
		{`write_end: "\r"`, "write_end: CR", "could be part of a line"},
		{"query: IN_PV_01", "query: IN_PV_01, field: 0", "the first field is 1"},
	} {
		if _, err := decode(strings.Replace(bath, c.old, c.new, 1)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q for %q: got %v, want %q", c.new, c.old, err, c.want)
		}
	}
}
