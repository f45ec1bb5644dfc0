package cluster

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/perturb/perturb/internal/cluster/clustertest"
	"github.com/perturb/perturb/internal/rundir"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// bounded returns a context that ends only if a test hangs.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func connect(t *testing.T, server *clustertest.Broker) *Broker {
	b := must(Connect(bounded(t), rundir.Cluster{URL: server.URL}))(t)
	t.Cleanup(b.Close)
	return b
}

func startBroker(t *testing.T) (*clustertest.Broker, *Broker) {
	server := must(clustertest.Start(clustertest.JetStream(t.TempDir())))(t)
	t.Cleanup(server.Stop)
	return server, connect(t, server)
}

// offerRun puts a run of one trial in the broker, as any client could.
func offerRun(t *testing.T, b *Broker, id runID, version, experiment string) *queue {
	t.Helper()
	o := offer{terms: terms{Version: version}, Trials: 1, Reproducible: true, Lease: time.Minute}
	if err := createQueue(bounded(t), b, id, o, rundir.Bytes([]byte(experiment))); err != nil {
		t.Fatal(err)
	}
	return must(openQueue(bounded(t), b, id, resultConsumer))(t)
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "experiment.yaml")
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}
