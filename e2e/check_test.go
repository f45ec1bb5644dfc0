package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perturb/perturb/environment/instrument/devicetest"
	"github.com/perturb/perturb/environment/instrument/guard"
	"github.com/perturb/perturb/internal/check"
	"github.com/perturb/perturb/transport/conformance"
)

func TestCheckStartsAnExperimentsPeers(t *testing.T) {
	t.Parallel()
	var report check.Report
	if err := json.Unmarshal([]byte(orchestrate(t, "check", example("controlled-even.yaml"), "--json")), &report); err != nil {
		t.Fatal(err)
	}
	passed := map[string]int{}
	for _, result := range append(report.Environment, report.Agent...) {
		if result.Verdict == conformance.Passed {
			passed[result.Rule]++
		}
	}
	if passed["token"] != 2 || passed["any lane"] != 2 || passed["learn"] != 1 {
		t.Errorf("these rules passed: %v; want those of both peers", passed)
	}
}

func TestCheckOverTLS(t *testing.T) {
	t.Parallel()
	ours, theirs := filepath.Join(t.TempDir(), "ours"), filepath.Join(t.TempDir(), "theirs")
	orchestrate(t, "certs", ours, "--host", "lab-pc")
	orchestrate(t, "certs", theirs)
	start(t, "orchestrator", "certs", ours).expect(2)
	world, learner := start(t, "envd", "--tls", ours).address(), start(t, "agentd", "--tls", ours).address()

	// Our daemons need a kind, and are given a sample one.
	printed := orchestrate(t, "check", "--environment", world, "--agent", learner, "--tls", ours)
	if !strings.Contains(printed, "kind spin") || !strings.Contains(printed, "kind interactive") || strings.Count(printed, " 0 failed") != 2 {
		t.Errorf("check printed:\n%s", printed)
	}
	for _, flags := range [][]string{{}, {"--tls", theirs}, {"--tls", ours, "--kind", "spin", "--config", "{couplings: []}"}} {
		refused := start(t, "orchestrator", append([]string{"check", "--environment", world}, flags...)...).expect(1)
		refused.await(refused.stdout, `FAIL +open`)
	}
	start(t, "orchestrator", "check").expect(2)

	file := writeFile(t, "remote.yaml", fmt.Sprintf("environment: {address: %q, tls: %q}\n", world, theirs))
	refused := start(t, "orchestrator", "run", file).expect(1)
	refused.await(refused.stderr, "`tls:` must name the certificates")
}

func TestCheckMovesAnInstrumentOnlyWhenTold(t *testing.T) {
	t.Setenv(guard.StateVariable, t.TempDir())
	device := devicetest.New(24, nil)
	defer device.Close()
	address, err := device.Listen()
	if err != nil {
		t.Fatal(err)
	}
	world := start(t, "envd", writeFile(t, "bath.yaml", fmt.Sprintf(`
kind: instrument
connect: {tcp: %q, timeout: 1m}
identify: {query: "*IDN?", expect: ACME}
period: 10ms
actions:
  setpoint: {write: "SET {value}", readback: "SET?", levels: [22, 26], limits: [20, 30], safe: 24}
observations:
  temperature: {query: "READ?"}
on_start: ["OUT 1"]
on_stop: ["OUT 0"]
`, address))).address()

	orchestrate(t, "check", "--environment", world)
	if writes := device.Writes(); len(writes) > 0 {
		t.Fatalf("without --move the device was sent %q", writes)
	}
	printed := orchestrate(t, "check", "--environment", world, "--move")
	if !strings.Contains(printed, "ok     outcomes") || len(device.Calls("SET")) == 0 || device.Output("SET") != 24 {
		t.Errorf("with --move the device was sent %q, want steps and then its safe value; check printed:\n%s", device.Writes(), printed)
	}
}
