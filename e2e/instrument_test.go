package e2e

import (
	"context"
	"encoding/csv"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/environment/instrument/devicetest"
	"github.com/perturb/perturb/environment/instrument/guard"
	"github.com/perturb/perturb/internal/rundir"
)

// scriptedExperiment drives the scripted device. A ramp moves by 0.5 every 5 ms.
const scriptedExperiment = `environment:
  kind: instrument
  connect: {tcp: "ADDRESS", timeout: 2m}
  identify: {query: "*IDN?", expect: ACME}
  error_query: ERR?
  watch: 1h
  actions:
    drive: {write: "SET {value}", readback: "SET?", decimals: 1, levels: [2, 5], limits: [0, 5], safe: 0, max_rate: 100, ramp_interval: 5ms}
  observations:
    response: {query: "READ?", abort_outside: [-1, 9]}
  on_start: [OUT 1]
  on_stop: [OUT 0]
agent: {kind: random}
rounds: 0
episodes: 2
steps: 20
lease: 2m
`

// deviceRun is a scripted device that stands at 1.0, and an experiment on it.
type deviceRun struct {
	*devicetest.Device
	t         *testing.T
	file, out string
}

// ownState keeps a test's locks and halts apart from the machine's.
func ownState(t *testing.T) { t.Setenv(guard.StateVariable, t.TempDir()) }

func obedient(_ *deviceRun, _ devicetest.Call, obey func() string) string { return obey() }

func newDeviceRun(t *testing.T, script func(*deviceRun, devicetest.Call, func() string) string) *deviceRun {
	b := &deviceRun{t: t, out: filepath.Join(t.TempDir(), "out")}
	b.Device = devicetest.New(1, func(call devicetest.Call, obey func() string) string { return script(b, call, obey) })
	address, err := b.Listen()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	b.file = writeFile(t, "experiment.yaml", strings.Replace(scriptedExperiment, "ADDRESS", address, 1))
	return b
}

func (b *deviceRun) run(pairs ...string) *process {
	return start(b.t, "orchestrator", append([]string{"run", b.file, "--out", b.out, "--no-report"}, overrides(pairs...)...)...)
}

func (b *deviceRun) awaitCall(text string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), patience)
	defer cancel()
	if err := b.Await(ctx, func(c devicetest.Call) bool { return c.Text == text }); err != nil {
		b.t.Fatalf("%s: %v; the device got %v", text, err, b.Writes())
	}
}

// wantSafe checks that the device was stopped last, that it stood at its safe
// value whenever it was stopped, and that it never moved too fast.
func (b *deviceRun) wantSafe() {
	b.t.Helper()
	writes := b.Writes()
	all := strings.Join(writes, ", ")
	if !strings.HasSuffix(all, "OUT 0") || strings.Count(all, "OUT 0") != strings.Count(all, "SET 0.0, OUT 0") {
		b.t.Errorf("the device got %s", all)
	}
	if err := b.CheckRamp(1, 0.5, 100); err != nil {
		b.t.Error(err)
	}
}

// rows returns the log, with the columns trial, round, episode, step, action,
// reading, state and ending.
func (b *deviceRun) rows() [][]string {
	b.t.Helper()
	rows, err := csv.NewReader(strings.NewReader(orchestrate(b.t, "export", b.out))).ReadAll()
	if err != nil {
		b.t.Fatal(err)
	}
	return rows[1:]
}

func (b *deviceRun) said(p *process, status int, phrase string) {
	b.t.Helper()
	if text := p.expect(status).stdout.String() + p.stderr.String(); !strings.Contains(text, phrase) {
		b.t.Errorf("want %q in:\n%s", phrase, text)
	}
}

func wantBetterThanMemoryless(t *testing.T, dir string) {
	t.Helper()
	trial := readResult(t, dir).Trials[0]
	if trial.Status != rundir.Complete || trial.Faults > 0 {
		t.Fatalf("the trial is %+v", trial)
	}
	loss, memoryless := trial.Evaluation.LogLoss, trial.Evaluation.Baselines[agent.MemorylessBaseline]
	t.Logf("the log loss is %.3f bits, and the memoryless baseline's %.3f", loss, memoryless)
	if loss >= memoryless {
		t.Error("the model is no better than the baseline")
	}
}

func TestTheLearnerPredictsLewissJulaboBath(t *testing.T) {
	if testing.Short() {
		t.Skip("the bath takes 20 seconds")
	}
	python := testPython(t)
	ownState(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	free.Close()
	// Any pace will do: after a quick step the last reading predicts the next,
	// and after a slow one the setpoint does.
	lewis := start(t, python, "-m", "lewis", "julabo", "-e", "600", "-c", "0.002",
		"-p", "julabo-version-1: {bind_address: 127.0.0.1, port: "+port+"}")
	lewis.await(lewis.stderr, "Listening on "+address)

	dir := perform(t, "run", example("instrument/julabo.yaml"), "environment.connect.tcp="+address, "environment.connect.timeout=2m",
		"environment.period=0s", "environment.actions.setpoint.max_rate=800", "rounds=1", "steps=120", "lease=2m")
	wantBetterThanMemoryless(t, dir)
	if manifest := string(readFile(t, dir, "manifest.json")); !strings.Contains(manifest, "JULABO FP50_MH") {
		t.Errorf("the manifest lacks the identity:\n%s", manifest)
	}
	lewis.await(lewis.stderr, `(?s)OUT_SP_00 24\.0.*OUT_MODE_05 0`)
}

func TestTheSimulatedHeaterFromProbeToModel(t *testing.T) {
	ownState(t)
	program := filepath.Join(t.TempDir(), "heater.exe")
	if out, err := exec.Command("go", "build", "-o", program, example("instrument")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	heater := start(t, program, "-port", "0")
	address := heater.await(heater.stdout, `listening on (\S+)\n`)[1]
	file := writeFile(t, "heater.yaml", strings.NewReplacer("127.0.0.1:5025", address, "timeout: 2s", "timeout: 2m").
		Replace(string(readFile(t, example("instrument/heater.yaml")))))
	probe := start(t, "envd", "probe", file).expect(0)
	probe.await(probe.stdout, `(?s)Simulated heater.*0 W.*\d C`)
	wantBetterThanMemoryless(t, perform(t, "run", file, "rounds=1", "steps=100", "lease=2m"))
}

func TestABadInstrumentFileIsRefusedBeforeAnythingIsOpened(t *testing.T) {
	ownState(t)
	b := newDeviceRun(t, obedient)
	for _, c := range [][3]string{
		{"limits: [0, 5], ", "", "drive.limits is missing"},
		{"safe: 0, ", "", "drive.safe is missing"},
		{"levels: [2, 5]", "levels: [2, 6]", "is 6, outside the limits [0, 5]"},
		{"max_rate", "maxrate", `did you mean "max_rate"?`},
	} {
		file := writeFile(t, "bad.yaml", strings.Replace(string(readFile(t, b.file)), c[0], c[1], 1))
		for _, command := range [][]string{{"orchestrator", "run"}, {"envd"}, {"envd", "probe"}, {"envd", "dry-run"}, {"envd", "safe"}} {
			b.said(start(t, command[0], append(command[1:], file)...), 2, c[2])
		}
	}
	b.said(start(t, "envd", "dry-run", b.file), 0, `"SET 5.0\n"`)
	if calls := b.Calls(); len(calls) > 0 {
		t.Errorf("the device got %v", calls)
	}
}

func TestAnInstrumentsFaultsAreLoggedAndNotLearnedFrom(t *testing.T) {
	ownState(t)
	ignored := false
	b := newDeviceRun(t, func(b *deviceRun, call devicetest.Call, obey func() string) string {
		switch reads := len(b.Calls("READ?")); {
		case call.Verb == "READ?" && call.N == 11:
			return "+9.9E37\n"
		case call.Verb == "READ?" && call.N == 22:
			b.Complain(`-222,"Data out of range"`)
		case call.Verb == "SET" && reads >= 30 && call.Value != b.Output("SET") && !ignored:
			ignored = true
			return ""
		}
		return obey()
	})
	run := b.run("agent.kind=interactive", "rounds=1", "episodes=4")
	for _, cause := range []string{"which means overload", `error queue holds -222,"Data out of range"`, "ignored or changed the value"} {
		b.said(run, 0, cause)
	}
	b.wantSafe()
	interrupted, sound := 0, 0
	for _, row := range b.rows() {
		round, step, reading, ended := row[1], row[3], row[5], row[7]
		if strings.Contains(reading, "e+37") {
			t.Errorf("an overload is logged as data: %v", row)
		}
		if ended == "interrupted" {
			interrupted++
		} else if round == "1" && step != "0" {
			sound++
		}
	}
	faults := readResult(t, b.out).Trials[0].Faults
	learned, _ := strconv.Atoi(run.await(run.stdout, `from (\d+) steps`)[1])
	if interrupted != 3 || faults != 3 || learned > sound {
		t.Errorf("%d rows are interrupted and %d faults noted, want 3; the model is from %d steps, of %d sound ones", interrupted, faults, learned, sound)
	}
}

func TestAnAbortHaltsTheInstrumentUntilResume(t *testing.T) {
	ownState(t)
	for name, reading := range map[string]int{"in the first episode": 5, "in the last episode": 30} {
		t.Run(name, func(t *testing.T) {
			b := newDeviceRun(t, func(b *deviceRun, call devicetest.Call, obey func() string) string {
				if call.Verb == "READ?" && call.N == reading {
					return "9.5\n"
				}
				return obey()
			})
			b.said(b.run(), 1, "response is 9.5, outside abort_outside [-1, 9]")
			b.wantSafe()
			before := len(b.Writes())
			b.said(start(t, "orchestrator", "run", b.file), 1, "orchestrator resume")
			b.said(start(t, "envd", "probe", b.file), 1, "is halted")
			if after := b.Writes()[before:]; len(after) > 0 {
				t.Errorf("the halted device got %v", after)
			}
			orchestrate(t, "resume", b.out)
			b.wantSafe()
			start(t, "envd", "probe", b.file).expect(0)
		})
	}
}

func TestEnvdExitsLoudlyIfGoingSafeFails(t *testing.T) {
	ownState(t)
	b := newDeviceRun(t, func(b *deviceRun, call devicetest.Call, obey func() string) string {
		if call.Verb == "SET" && call.Value < 1 {
			return ""
		}
		return obey()
	})
	envd := start(t, "envd", b.file)
	remote := "environment={kind: instrument, address: '" + envd.address() + "'}"
	b.said(b.run(remote, "steps=2"), 1, "MAY NOT BE SAFE")
	b.said(envd, 1, "MAY NOT BE SAFE")
	b.said(start(t, "envd", "safe", b.file), 1, "MAY NOT BE SAFE")
}
