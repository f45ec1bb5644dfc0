package e2e

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/model"
)

// brief makes a run of the spin example short.
var brief = []string{"rounds=2", "episodes=8", "steps=200"}

// reported runs a command that writes a report, and returns the directory.
func reported(t *testing.T, args ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "out")
	orchestrate(t, append(args, "--out", dir)...)
	return dir
}

func reportOn(t *testing.T, command, file string, pairs ...string) string {
	t.Helper()
	return reported(t, append([]string{command, file}, overrides(pairs...)...)...)
}

// wantInReport checks the words of a report, as a reader sees them.
func wantInReport(t *testing.T, dir string, phrases ...string) {
	t.Helper()
	text := regexp.MustCompile(`(?s)<style>.*?</style>|<[^>]*>`).ReplaceAllString(string(readFile(t, dir, rundir.ReportFile)), " ")
	text = strings.Join(strings.Fields(html.UnescapeString(text)), " ")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("want %q in the report:\n%s", phrase, text)
		}
	}
}

// figuresOf returns the texts in each saved figure, which must be well formed
// and hold nothing but shapes and text.
func figuresOf(t *testing.T, dir string) map[string][]string {
	t.Helper()
	entries, _ := os.ReadDir(filepath.Join(dir, "figures"))
	figures := map[string][]string{}
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".svg")
		decoder := xml.NewDecoder(strings.NewReader(string(readFile(t, dir, "figures", entry.Name()))))
		for token, err := decoder.Token(); !errors.Is(err, io.EOF); token, err = decoder.Token() {
			if err != nil {
				t.Fatalf("%s: %v", entry.Name(), err)
			}
			if start, is := token.(xml.StartElement); is && !slices.Contains([]string{"svg", "g", "rect", "path", "text"}, start.Name.Local) {
				t.Errorf("%s has the element %s", entry.Name(), start.Name.Local)
			}
			if text, is := token.(xml.CharData); is && strings.TrimSpace(string(text)) != "" {
				figures[name] = append(figures[name], string(text))
			}
		}
	}
	return figures
}

func wantFigures(t *testing.T, dir string, names ...string) map[string][]string {
	t.Helper()
	figures := figuresOf(t, dir)
	for _, name := range names {
		if figures[name] == nil {
			t.Errorf("the figure %s is missing", name)
		}
	}
	return figures
}

func TestTheReportGivesTheResultAndIsRebuiltTheSame(t *testing.T) {
	dir := reportOn(t, "run", example("spin.yaml"), brief...)
	outcome, exact := readResult(t, dir).Trials[0], solved(t, "spin.yaml")
	e := outcome.Evaluation
	wantInReport(t, dir,
		fmt.Sprintf("A model with %s predicts %.3f bits about the next value of spin", model.Count(outcome.Model.States, "state"), e.PredictiveInformation),
		fmt.Sprintf("interval %.3f to %.3f", e.Interval[0], e.Interval[1]),
		fmt.Sprintf("%.3f bits more than the first-order Markov baseline", e.Baselines["markov"]-e.LogLoss),
		fmt.Sprintf("the same settings give %.3f bits", exact.PredictiveInformation),
		"The baselines are not told the action", "No fault, retry or interrupted episode", "couplings: [0.7, -0.5, 0.3, 0.2]")
	figures := wantFigures(t, dir, "baselines", "states", "predictions", "policy", "learning", "time-series", "coverage")
	for name, text := range map[string]string{"predictions": "field = 0.8", "policy": "look-ahead", "learning": "exact solution", "time-series": "state"} {
		if !slices.Contains(figures[name], text) {
			t.Errorf("the figure %s lacks %q: %q", name, text, figures[name])
		}
	}

	first := readFile(t, dir, rundir.ReportFile)
	if err := os.Remove(filepath.Join(dir, rundir.ReportFile)); err != nil {
		t.Fatal(err)
	}
	orchestrate(t, "report", dir)
	if diff := cmp.Diff(string(first), string(readFile(t, dir, rundir.ReportFile))); diff != "" {
		t.Errorf("the second report differs:\n%.2000s", diff)
	}
}

func TestASweepsReportComparesItsSettings(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes many searches")
	}
	dir := reportOn(t, "run", example("policies.yaml"), "sweep.seed=[1, 2]", "sweep.agent.policy=[random, optimal]", "rounds=2", "episodes=8")
	trials := readResult(t, dir).Trials
	wantInReport(t, dir, fmt.Sprintf("the one that predicts most is policy = optimal: %.3f bits on held-out data (95%% interval over 2 seeds",
		(trials[1].Evaluation.PredictiveInformation+trials[3].Evaluation.PredictiveInformation)/2), "Trial 1")
	wantFigures(t, dir, "comparison", "trade-off", "learning-sweep", "states")

	orchestrate(t, "report", dir, "--trial", "2")
	wantInReport(t, dir, "Trial 2", "The random policy draws field whatever the history")
	start(t, "orchestrator", "report", dir, "--trial", "4").expect(2)
	start(t, "orchestrator", "report", t.TempDir()).expect(2)
}

func TestALargeWorldIsSolvedOnlyOnRequest(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes a large search")
	}
	dir := reportOn(t, "run", example("spin.yaml"), slices.Concat(brief,
		[]string{"environment.couplings=[0.7, -0.5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0.1]", "agent.past_observations=1", "agent.states=2", "agent.policy=random"})...)
	wantInReport(t, dir, "orchestrator report --exact")
	if slices.Contains(figuresOf(t, dir)["learning"], "exact solution") {
		t.Error("the world was solved unasked")
	}
	orchestrate(t, "report", dir, "--exact")
	wantInReport(t, dir, "Solved from the world's equations")
}

func TestAnAgentWithoutOurModelIsReported(t *testing.T) {
	dir := reportOn(t, "run", example("spin.yaml"), append([]string{"agent.kind=random"}, brief...)...)
	wantInReport(t, dir, "The agent took 4,800 steps in 3 rounds")
	if figures := wantFigures(t, dir, "time-series"); len(figures) != 1 {
		t.Errorf("got the figures %q", figures)
	}
}

func TestAReportThatFailsLosesNothing(t *testing.T) {
	dir := perform(t, "run", example("spin.yaml"), brief...)
	blocker := filepath.Join(dir, "figures")
	if err := os.WriteFile(blocker, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	resumed := start(t, "orchestrator", "resume", dir).expect(1)
	if !strings.Contains(resumed.stdout.String(), "predictive information") || !strings.Contains(resumed.stderr.String(), "the results are kept") ||
		readResult(t, dir).Trials[0].Status != rundir.Complete {
		t.Errorf("resume said:\n%s%s", resumed.stdout, resumed.stderr)
	}

	// Damaged steps cost their figure, old copy included, and no more.
	if err := os.Remove(blocker); err != nil {
		t.Fatal(err)
	}
	orchestrate(t, "report", dir)
	if err := os.Truncate(filepath.Join(dir, rundir.PartPath(0, 0)), 100); err != nil {
		t.Fatal(err)
	}
	start(t, "orchestrator", "report", dir).expect(1)
	wantInReport(t, dir, "The steps could not be read")
	if figures := wantFigures(t, dir, "states", "policy"); figures["time-series"] != nil {
		t.Error("the old time series is still there")
	}
}

// awkwardLabels are texts that some program would take for more than text.
var awkwardLabels = []string{"</script><b>", "=1+1", "$x^2$", `"a' \N&lt;`, "\x01\x1b[2J\n\u202e", "]]>{{.}}%s"}

// awkwardRun learns a world whose observations and actions are the awkward labels.
func awkwardRun(t *testing.T) string {
	type row map[string]any
	var rows []row
	for i, action := range awkwardLabels {
		for from := range 2 {
			rows = append(rows, row{"from": from, "action": action, "observation": awkwardLabels[from*3+i%3], "to": 1 - from, "probability": 1})
		}
	}
	text, err := json.Marshal(row{
		"environment": row{"kind": "machine", "transitions": rows}, "rounds": 2, "episodes": 4, "steps": 300,
		"agent": row{"policy": "constant", "past_observations": 1, "past_actions": 0, "recursive": false, "states": 4},
		"sweep": row{"agent.constant_action": awkwardLabels[:2]},
	})
	if err != nil {
		t.Fatal(err)
	}
	file := writeFile(t, "a&lt;'.yaml", string(text))
	return reportOn(t, "run", file, "sweep.agent.policy=[random, constant]")
}

func TestLabelsStayText(t *testing.T) {
	dir := awkwardRun(t)
	page := string(readFile(t, dir, rundir.ReportFile))
	if found := regexp.MustCompile("</?script|<b>|[\x01\x1b\u202e]").FindString(page); found != "" {
		t.Errorf("the page holds %q", found)
	}
	figures := wantFigures(t, dir, "comparison", "states", "predictions", "policy", "time-series")
	graph := string(readFile(t, dir, rundir.TrialPath(0, rundir.GraphFile)))
	// With its strings taken out, a graph has only the words that we write.
	var quoted string
	bare := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllStringFunc(graph, func(text string) string {
		quoted += html.UnescapeString(regexp.MustCompile(`\\(["\\])`).ReplaceAllString(text, "$1"))
		return ""
	})
	if !regexp.MustCompile(`^[\w\s{}\[\];=,>-]*$`).MatchString(bare) || strings.Contains(bare, "script") || regexp.MustCompile(`[^\\]\\N`).MatchString(graph) {
		t.Errorf("a label escapes from its string in:\n%s", graph)
	}
	records, err := csv.NewReader(strings.NewReader(orchestrate(t, "export", dir))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	cells := slices.Concat(records...)
	for _, label := range awkwardLabels {
		shown := model.Harmless(label)
		wantInReport(t, dir, shown)
		if !slices.Contains(figures["states"], shown) {
			t.Errorf("the state diagram lacks %q: %q", shown, figures["states"])
		}
		if !strings.Contains(quoted, shown) {
			t.Errorf("the graph lacks %q:\n%s", shown, graph)
		}
		if cell := strings.Replace(label, "=", "'=", 1); !slices.Contains(cells, cell) {
			t.Errorf("the CSV lacks the cell %q", cell)
		}
	}
	if slices.Contains(cells, "=1+1") {
		t.Error("the CSV holds a formula")
	}
}
