package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/cluster/clustertest"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/rundir"
)

const (
	spinWorld = "environment: {kind: spin, couplings: [0.5], fields: [0, 1]}\n"
	bath      = `
environment:
  kind: instrument
  connect: {tcp: "%s"}
  actions:
    heat: {write: "SET {value}", levels: [0, 1], limits: [0, %d], start: 0, safe: 0, max_rate: 10}
  observations:
    kelvin: {query: "T?"}
agent: {kind: random}
`
)

// startWorker serves in this process, so it can refuse trials but not play them.
func startWorker(t *testing.T, server *clustertest.Broker) {
	t.Setenv("TMPDIR", t.TempDir())
	w := &Worker{Broker: connect(t, server), Slots: 1}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- w.Run(ctx) }()
	t.Cleanup(func() {
		if stop(); <-ended != nil {
			t.Error("the worker did not end well")
		}
	})
}

func TestAWorkerTrustsNoOffer(t *testing.T) {
	server, b := startBroker(t)
	startWorker(t, server)
	ctx, marker := bounded(t), filepath.Join(t.TempDir(), "started")
	// Every section that names an address names this test's own broker.
	address := strings.TrimPrefix(server.URL, "nats://")
	alien := offerRun(t, b, "ALIEN", "0.0.1", spinWorld)
	must(b.js.Publish(ctx, alien.id.stored("trial", 0), encode(task{})))(t)
	worker := must((&Submitter{Broker: b, Wait: time.Minute}).awaitWorker(ctx, terms{Version: thisVersion()}))(t)

	// None of these offers admits to a need.
	for k, c := range []struct{ experiment, want string }{
		{fmt.Sprintf("environment: {command: [touch, %q]}", marker), "does not allow the environment command"},
		{spinWorld + fmt.Sprintf("sweep: {agent.command: [[touch, %q]]}", marker), "does not allow the agent command"},
		{fmt.Sprintf("environment: {address: %q}", address), "does not allow the environment address"},
		{fmt.Sprintf(bath, address, 1), "does not allow the instrument"},
		{spinWorld + "steps: -1", "steps is -1"},
		{"[", "not valid YAML"},
	} {
		q := offerRun(t, b, runID(fmt.Sprint("RUN", k)), thisVersion(), c.experiment)
		for _, bad := range []string{"{", `{"trial": 1}`, `{"trial": -1}`} {
			must(b.js.Publish(ctx, q.id.stored("trial", 1), []byte(bad)))(t)
		}
		must(b.js.Publish(ctx, q.id.stored("trial", 0), encode(task{})))(t)
		b.tell(changeSubject, nil)
		var r result
		if err := json.Unmarshal(must(q.consumer.Next(jetstream.FetchContext(ctx)))(t).Data(), &r); err != nil ||
			r.Status != rundir.Failed || !strings.Contains(r.Error, c.want) {
			t.Errorf("%s\ngave %+v, %v; want a failure with %q", c.experiment, r, err, c.want)
		}
		if err := ask(ctx, b, worker.Inbox, c.experiment, time.Minute, func(v verdict) bool {
			if v.Spec != nil || v.Error != "" && (!v.Invalid || !strings.Contains(v.Error, c.want)) {
				t.Errorf("%s\ngot the verdict %+v, want %q", c.experiment, v, c.want)
			}
			return v.Spec == nil && v.Error == ""
		}); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := os.Stat(marker); err == nil {
		t.Error("a command was started")
	}

	if info := must(must(alien.stream.Consumer(ctx, trialConsumer))(t).Info(ctx))(t); info.Delivered.Consumer > 0 {
		t.Error("a trial of another version was taken")
	}
	_, err := (&Submitter{Broker: b, Wait: time.Minute}).awaitWorker(ctx, terms{Version: "0.0.1"})
	if want := fmt.Sprintf("it is perturb %s, and the run comes from perturb 0.0.1", thisVersion()); cli.Status(err) != cli.BadInput || !strings.Contains(err.Error(), want) {
		t.Errorf("another version's roll call gave %v, want %q", err, want)
	}
}

// asQueued returns an experiment's first trial as a worker comes to see it.
func asQueued(t *testing.T, text string) *experiment.Trial {
	t.Helper()
	filled := must(must(experiment.Load(writeFile(t, text), nil))(t).YAML())(t)
	return must(must(experiment.ParseUnchecked("queued", filled))(t).Trial(0))(t)
}

// Nothing is started or dialled here: trials are only admitted or refused.
func TestOnlyTheVerySameIsAllowed(t *testing.T) {
	const address, other = "127.0.0.1:7001", "127.0.0.1:7002"
	command := "environment: {command: [sim, --fast, a b]}\n"
	sized := "environment: {command: [sim], config: {size: 3, note: " + strings.Repeat("long", 30) + "}}\n"
	secure := "environment: {address: '" + address + "', tls: certs}\n"
	for _, c := range []struct {
		allowed, queued string
		want            bool
	}{
		{command, command + "seed: 5", true},
		{command, "environment: {command: [sim, --fast, a b], config: {resource: elsewhere}}", false},
		{command, "environment: {command: [sim, --fast, a b], kind: module}", false},
		{sized + "sweep: {environment.config.size: [3, 4]}", strings.Replace(sized, "3", "4", 1), true},
		{sized, strings.Replace(sized, "3", "4", 1), false},
		{spinWorld + "agent: {command: [a], kind: interactive}", spinWorld + "agent: {command: [a], kind: interactive, mu: 0.5}", true},
		{command, "environment: {command: [sim, --fast, a, b]}", false},
		{command, "environment: {command: [sim, --fast]}", false},
		{command, spinWorld + "agent: {command: [sim, --fast, a b]}", false},
		{command, command + "agent: {address: '" + address + "'}", false},
		{command + "sweep: {environment.command: [[one], [two]]}", "environment: {command: [two]}", true},
		{secure, secure, true},
		{secure, "environment: {address: '" + address + "'}", false},
		{secure, "environment: {address: '" + other + "', tls: certs}", false},
		{fmt.Sprintf(bath, address, 1), fmt.Sprintf(bath, address, 1), true},
		{fmt.Sprintf(bath, address, 1), fmt.Sprintf(bath, address, 2), false},
		{fmt.Sprintf(bath, address, 1), fmt.Sprintf(bath, other, 1), false},
	} {
		if err := must(Allow(writeFile(t, c.allowed)))(t).admit(asQueued(t, c.queued)); (err == nil) != c.want {
			t.Errorf("allowing\n%s\nand given\n%s\nthe refusal is %v", c.allowed, c.queued, err)
		}
	}

	own := writeFile(t, secure)
	trial := asQueued(t, secure+"agent: {from: model.json}")
	if err := must(Allow(own))(t).admit(trial); err != nil || trial.Environment.TLS != filepath.Join(filepath.Dir(own), "certs") || trial.Agent.From != "" {
		t.Errorf("the trial reads %q and %q (%v), want the worker's own certificates and no model", trial.Environment.TLS, trial.Agent.From, err)
	}
	trial = asQueued(t, fmt.Sprintf(bath, address, 1)+"lease: 10m")
	if err := must(Allow(writeFile(t, fmt.Sprintf(bath, address, 1)+"lease: 2s")))(t).admit(trial); err != nil || trial.Lease != 2*time.Second {
		t.Errorf("the instrument's lease is %v (%v), want the worker's own", trial.Lease, err)
	}
}

func TestOnlyAbandonedScratchIsRemoved(t *testing.T) {
	for _, variable := range []string{"TMPDIR", "TMP"} {
		t.Setenv(variable, t.TempDir())
	}
	living, killed := must(newScratch())(t), must(newScratch())(t)
	defer living.close()
	users := must(os.MkdirTemp("", scratchPrefix))(t)
	if err := killed.lock.Close(); err != nil {
		t.Fatal(err)
	}
	removeAbandonedScratch()
	for path, wantGone := range map[string]bool{living.path: false, killed.path: true, users: false} {
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) != wantGone {
			t.Errorf("%s: %v, want gone to be %v", path, err, wantGone)
		}
	}
}
