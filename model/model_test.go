package model_test

import (
	"bytes"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/perturb/perturb/model"
)

// sample is a stored file, which every later release must read.
//
//go:embed testdata/version1.json
var sample []byte

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func parseSample(t *testing.T) *model.File {
	f, err := model.Parse(sample)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestWritesWhatItRead(t *testing.T) {
	written, err := parseSample(t).Marshal()
	if diff := cmp.Diff(strings.ReplaceAll(string(sample), "\r", ""), string(written)); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if _, err := model.Parse(append([]byte("\uFEFF"), bytes.ReplaceAll(sample, []byte("\n"), []byte("\r\n"))...)); err != nil {
		t.Errorf("as Notepad saves it: %v", err)
	}
}

func TestTellsOtherDocumentsApart(t *testing.T) {
	for _, text := range []string{"", "null", "[1]", "3", `{"states": "x"}`, `{"format": 3}`, `{"format": "other", "version": 7}`, "a: b", `{"about": "perturb-model"}`} {
		if _, err := model.Parse([]byte(text)); !errors.Is(err, model.ErrNotModel) {
			t.Errorf("%q gives %v, want ErrNotModel", text, err)
		}
	}
}

func TestNamesTheFault(t *testing.T) {
	for _, c := range [][3]string{
		{`"version": 1`, `"version": 2, "new": 1`, "version 2"},
		{`"future": 1,`, `"future": 1`, "line 23"},
		{`"future": 1`, `"future": "one"`, "line 22 of the model file: future is a JSON string"},
		{`"future": 1`, `"futur": 1`, `unknown field "futur"`},
		{`"future": 1`, `"future": 2`, "states[0].futures has 0 entries, want 2"},
		{`"future": 1`, `"future": 13`, "future is 13"},
		{`"edges":[300]`, `"edges":[300,300]`, "observations.variables[0].edges is [300 300], want ascending"},
		{`"labels":["off","on"]`, `"labels":["off","on","half"]`, "actions.symbols has 2 entries, want 3"},
		{`"observation_lags": [1]`, `"observation_lags": [0]`, "record.observation_lags is [0]"},
		{`"recursive": false`, `"machine": {}`, "record.machine stands beside lags"},
		{`"policy":[0.5,0.5]`, `"policy":[0.5,0.4]`, "histories[0].policy sums to 0.9, want 1"},
		{`"policy":[0.5,0.5]`, `"policy":[1.5,-0.5]`, "histories[0].policy holds 1.5"},
		{`"model":[0,1]`, `"model":[1]`, "histories[1].model has 1 entries, want 2"},
		{`"observations":[1]`, `"observations":[2]`, "histories[1].observations holds 2, want 0 to 1"},
		{`"observations":[1]`, `"observations":[0]`, "histories[1] is the same history as histories[0]"},
		{`[[45,5]`, `[[45,-5]`, "histories[0].counts holds [45 -5]"},
		{`"to":1`, `"to":2`, "transitions[1].to holds 2"},
		{`"history":1`, `"history":5`, "proposal.unknown[0].history holds 5"},
		{"  }\n}", "  }\n}}", "text follows"},
		{"  }\n}", "", "cannot be read"},
	} {
		_, err := model.Parse([]byte(strings.Replace(strings.ReplaceAll(string(sample), "\r", ""), c[0], c[1], 1)))
		if err == nil || errors.Is(err, model.ErrNotModel) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s gives %v, want %q", c[1], err, c[2])
		}
	}
}

func TestWhateverParsesCanBeShown(t *testing.T) {
	values := regexp.MustCompile(`\[[^\[\]{}]*\]|[\d.]+|true|false|"\w+":[^,{}\[\]]+,`).FindAllIndex(sample, -1)
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			at := rapid.SampledFrom(values).Draw(t, "place")
			edit := rapid.SampledFrom([]string{"", "0", "1", "-1", "2", "1e9", "[]", "[0]", "[0,0]", "null", "true"}).Draw(t, "edit")
			if f, err := model.Parse(slices.Concat(sample[:at[0]], []byte(edit), sample[at[1]:])); err == nil {
				if f.Brief(); !strings.HasPrefix(f.Describe(), "Model: ") || len(f.Graphviz()) == 0 {
					t.Fatal("nothing is shown")
				}
			}
		}
	})
}

func TestLabelsStayText(t *testing.T) {
	const label = "</script><b>\"]; x\\\x1b[2J\n\t&lt;%d\u202e"
	f := parseSample(t)
	f.Actions = model.NewAlphabet(model.Variable{Channel: label, Labels: []string{label, "on"}})
	f.States[0].Name, f.Histories[1].Name, f.Settings.Policy = label, label, label
	for _, text := range []string{f.Describe(), string(f.Graphviz())} {
		if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) || strings.Contains(text, "%!") {
			t.Errorf("a control character or a verb gets through:\n%q", text)
		}
	}
	quoted := regexp.MustCompile(`"(\\.|[^"\\\n])*"`)
	if bare := quoted.ReplaceAll(f.Graphviz(), nil); bytes.ContainsAny(bare, `<"&x`) || bytes.Contains(f.Graphviz(), []byte("&lt;")) {
		t.Errorf("a label leaves its quotes, or holds an entity:\n%s", f.Graphviz())
	}
	written, _ := f.Marshal()
	if again, err := model.Parse(written); err != nil || !cmp.Equal(again, f) {
		t.Errorf("the file does not survive writing: %v", err)
	}
}

func TestLargeModelsAreDescribedBriefly(t *testing.T) {
	const n = 100
	f, uniform := parseSample(t), slices.Repeat([]float64{1. / n}, n)
	variable := model.Variable{Channel: "x"}
	for i := range n {
		variable.Labels = append(variable.Labels, fmt.Sprint("value ", i))
	}
	f.Observations, f.Actions, f.Proposal, f.Converged = model.NewAlphabet(variable), model.NewAlphabet(variable), nil, false
	f.ActionProbabilities, f.Histories = uniform, nil
	f.States = slices.Repeat([]model.State{{Name: "S", Actions: uniform, Next: slices.Repeat([][]float64{uniform}, n)}}, n)
	for v := range n {
		f.Histories = append(f.Histories, model.History{Name: variable.Labels[v], Observations: []int{v}, Probability: 1. / n, Model: uniform, Policy: uniform})
	}
	if err := f.Validate(); err != nil {
		t.Fatal(err)
	}
	if text := f.Describe(); strings.Count(text, "\n") > 40 || !strings.Contains(text, "did not converge") || !strings.Contains(text, "more states") {
		t.Error(text)
	}
}

func TestValuesAreToldApart(t *testing.T) {
	v := model.Variable{Edges: []float64{0.1 + 0.2, 1000.01, 1000.02}}
	if got, want := v.Values(), []string{"<0.3", "0.3..1000.01", "1000.01..1000.02", "≥1000.02"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func ExampleFile_Describe() {
	f, err := model.Parse(sample)
	if err != nil {
		panic(err)
	}
	fmt.Print(f.Describe())
	// Output:
	// Model: 2 states, from 200 steps.
	// Memory, as the data suggest: the last value of temperature.
	//
	// What each state predicts of the next temperature (K):
	//   state  share  heater      P(<300)  P(≥300)  after (newest first)
	//   S0     50%    off (50%)   0.900    0.100    [<300]
	//                 on (50%)    0.500    0.500
	//   S1     50%    off (100%)  0.100    0.900    [≥300]
	//
	// Policy (recorded): sets heater by the history.
	//   off  75% of steps  after [≥300] [<300]
	//   on   25% of steps  after [<300]
	//
	// The model's own figures, from the data it was made of
	//   predictive information  0.368 bits  about the next observation
	//   model complexity        1.000 bits  that the state keeps of the history, priced at lambda = 0
	//   policy complexity       0.311 bits  that the action takes from the history, priced at mu = 0.01
	//   objective               0.365 bits  the information less the prices
	//   statistical complexity  1.000 bits  the entropy of the state
	//   entropy rate            0.603 bits  of each observation, left unpredicted
	//
	// Proposal for the next experiment (optimal): holds heater at off.
	// It should give 0.531 bits of predictive information with 2 states. That is a forecast: no data were taken under it.
	// The search for it did not converge.
	//
	// The data cannot speak for 1 pair of history and action, which the policy meets in 0% of its steps.
	//   on after [≥300]
}
