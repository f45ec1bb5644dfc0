package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/perturb/perturb/internal/cluster/clustertest"
	"github.com/perturb/perturb/internal/rundir"
)

func TestClusterEndsAsALocalRunDoes(t *testing.T) {
	f := newFarm(t)
	f.worker()
	// A swept path stays relative, so it leads nowhere for a worker.
	model := readFile(t, perform(t, "run", example("spin.yaml"), smallSpin...), rundir.TrialPath(0, rundir.ModelFile))
	file := filepath.Join(filepath.Dir(writeFile(t, "start.json", string(model))), "spin.yaml")
	args := append([]string{"run", file, "--out", "out"}, overrides(append([]string{"sweep.seed=[1, 2]"}, smallSpin...)...)...)
	text := append(readFile(t, example("spin.yaml")), "sweep: {agent.from: [start.json]}\n"...)
	if err := os.WriteFile(file, text, 0o666); err != nil {
		t.Fatal(err)
	}
	here := f.orchestrator(args...).expect(0)
	there := f.orchestrator(slices.Concat(args, f.flags, []string{"--wait", patience.String()})...).expect(0)
	if there.stdout.String() != here.stdout.String() {
		t.Errorf("the cluster's run printed\n%swant\n%s", there.stdout, here.stdout)
	}
	wantSameRun(t, filepath.Join(there.Dir, "out"), filepath.Join(here.Dir, "out"))
	f.wantClean()
}

func TestClusterRunsTakeTurns(t *testing.T) {
	f, world := newFarm(t), newGatedWorld(t, clustertest.Noise{}, 0)
	worker := f.worker("--allow", world.file)
	long, longDir := f.submit(world.file, "sweep.seed=[1, 2, 3, 4, 5, 6]", "lease=1m")
	world.awaitHeld(1)
	short, shortDir := f.submit(example("spin.yaml"), smallSpin...)
	shortID := worker.await(worker.stderr, `run (\w+): joined; it has 1 trials`)[1]
	f.awaitMessages(1 + 6 + 1 + 1 + 1)
	world.open()
	short.expect(0)
	long.expect(0)
	worker.await(worker.stderr, "(?s)"+shortID+", trial 0: complete.*trial 3: complete")
	wantSameRun(t, shortDir, perform(t, "run", example("spin.yaml"), smallSpin...))
	wantSameRun(t, longDir, perform(t, "run", world.file, "sweep.seed=[1, 2, 3, 4, 5, 6]"))
	f.wantClean()
}

func TestClusterSaysWhatIsMissing(t *testing.T) {
	f := newFarm(t)
	refused := func(status int, words string, args ...string) {
		t.Helper()
		p := f.orchestrator(args...).expect(status)
		wantWords(t, p.stderr, words)
		if made, _ := os.ReadDir(p.Dir); len(made) > 0 || strings.Contains(p.stderr.String(), "hunter2") {
			t.Errorf("%v made %v and said: %s", args, made, p.stderr)
		}
	}
	spin := example("spin.yaml")
	refused(1, "no worker is connected", "run", spin, "--cluster", f.URL, "--wait", "100ms")
	refused(2, "wants nats://HOST:PORT", "run", spin, "--cluster", "")
	refused(2, "wants nats://HOST:PORT", "worker", "--cluster", strings.Replace(f.URL, "nats://", "http://me:hunter2@", 1))
	refused(2, "--tls needs --cluster", "run", spin, "--tls", "certs")
	refused(2, "--creds: ", "run", spin, "--cluster", f.URL, "--creds", "missing.creds")
	refused(2, "steps is -1", "run", spin, "--cluster", f.URL, "--set", "steps=-1")
	refused(2, "--slots is 0", "worker", "--cluster", f.URL, "--slots", "0")
	refused(1, "has no JetStream", "worker", "--cluster", farmWith(t, &server.Options{}).URL)
	f.Stop()
	refused(1, "no broker answers at "+f.URL, "run", spin, "--cluster", strings.Replace(f.URL, "//", "//me:hunter2@", 1))
}

func TestClusterWorkersStartOnlyWhatTheyAllow(t *testing.T) {
	f := newFarm(t)
	experiment := func(word string) string {
		return writeFile(t, "command.yaml", fmt.Sprintf(`
environment: {command: [sh, -c, 'echo %s >> started; exec %s/envd'], kind: spin, couplings: [0.5], fields: [0, 1]}
agent: {kind: random}
rounds: 0
episodes: 2
sweep: {seed: [1, 2, 3]}
`, word, binaries))
	}
	allowed, copied, other := experiment("allowed"), experiment("allowed"), experiment("other")
	plain, willing := f.worker(), f.worker("--allow", allowed)
	world := newGatedWorld(t, clustertest.Noise{}, 0)
	for file, words := range map[string]string{other: `the environment command ["sh" "-c" "echo other`, world.file: "the environment address"} {
		run, dir := f.submit(file)
		wantWords(t, run.expect(2).stderr, "every worker refuses", "does not allow "+words, "--allow")
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("a refused run made %s", dir)
		}
	}
	run, _ := f.submit(copied, "environment.fields=[]")
	run.expect(2)
	run, _ = f.submit(copied)
	run.expect(0)
	if said := plain.stderr.String(); strings.Contains(said, "complete") {
		t.Errorf("a worker that allows no command said:\n%s", said)
	}
	willing.await(willing.stderr, "trial 2: complete")
	for file, want := range map[string]bool{allowed: true, copied: false, other: false} {
		if marks, err := os.ReadFile(filepath.Join(filepath.Dir(file), "started")); (err == nil) != want || bytes.Contains(marks, []byte("other")) {
			t.Errorf("beside %s, the commands that started are %q", file, marks)
		}
	}
	f.wantClean()
}

func TestClusterWithTheSecureConfiguration(t *testing.T) {
	const password = "correct-horse-battery"
	t.Chdir(t.TempDir())
	t.Setenv("NATS_PASSWORD", password)
	certs, _ := filepath.Abs("certs")
	strangers := filepath.Join(t.TempDir(), "certs")
	orchestrate(t, "certs", certs, "--host", "127.0.0.1")
	orchestrate(t, "certs", strangers, "--host", "127.0.0.1")
	options, err := server.ProcessConfigFile(example("cluster/nats-server.conf"))
	if err != nil {
		t.Fatal(err)
	}
	f := farmWith(t, options)
	f.variables = append(f.variables, "NATS_USER=perturb")

	// These trust the broker, and bring no certificate or another authority's.
	anonymous := filepath.Dir(writeFile(t, "ca.pem", string(readFile(t, certs, "ca.pem"))))
	if err := os.WriteFile(filepath.Join(strangers, "ca.pem"), readFile(t, certs, "ca.pem"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, flags := range [][]string{nil, {"--tls", anonymous}, {"--tls", strangers}} {
		wantWords(t, f.orchestrator(slices.Concat([]string{"worker"}, f.flags, flags)...).expect(1).stderr, "the broker at")
	}
	wrong := f.orchestrator("worker", "--tls", certs, "--cluster", strings.Replace(f.URL, "//", "//perturb:wrong@", 1))
	wantWords(t, wrong.expect(1).stderr, "refuses the login")

	f.flags = []string{"--tls", certs, "--cluster", strings.Replace(f.URL, "nats://", "tls://perturb:"+password+"@", 1)}
	world := newGatedWorld(t, clustertest.Noise{}, 1)
	worker := f.worker("--allow", world.file)
	run, dir := f.submit(world.file)
	world.awaitHeld(1)
	run.killNow()
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(password)) {
			t.Errorf("%s holds the password", path)
		}
		return err
	})
	world.open()
	f.resume(dir).expect(0) // With the certificates that it remembers, and the login from the environment.
	if said := worker.stderr.String() + run.stderr.String(); strings.Contains(said, password) {
		t.Errorf("the password was printed:\n%s", said)
	}
	f.wantClean()
}

// TestClusterCarriesALargeResult moves 12 MB by default, and 200 MB with
// PERTURB_TEST_FULL.
func TestClusterCarriesALargeResult(t *testing.T) {
	f, world := newFarm(t), newGatedWorld(t, clustertest.Noise{Bytes: 100_000}, -1)
	size := []string{"rounds=0", "episodes=12", "steps=9", "lease=1m"}
	if os.Getenv("PERTURB_TEST_FULL") != "" {
		size[1] = "episodes=200"
	}
	f.worker("--allow", world.file)
	run, dir := f.submit(world.file, size...)
	run.expect(0)
	want := perform(t, "run", world.file, size...)
	parts, _ := fs.Glob(os.DirFS(want), "steps/*")
	total := 0
	for _, part := range parts {
		data := readFile(t, want, part)
		if total += len(data); !bytes.Equal(readFile(t, dir, part), data) {
			t.Errorf("%s differs from a local run's", part)
		}
	}
	if total < 12e6 {
		t.Errorf("the result has only %d bytes", total)
	}
	f.wantClean()
}

func TestClusterReportsAResultThatTheBrokerHasNoRoomFor(t *testing.T) {
	if os.Getenv("PERTURB_TEST_FULL") == "" {
		t.Skip("it waits out the broker's refusals; set PERTURB_TEST_FULL")
	}
	t.Parallel()
	options := clustertest.JetStream(t.TempDir())
	options.JetStreamMaxStore, options.JetStreamMaxMemory = 5<<20, 1<<20
	f, world := farmWith(t, options), newGatedWorld(t, clustertest.Noise{Bytes: 100_000}, -1)
	f.worker("--allow", world.file)
	run, _ := f.submit(world.file, "rounds=0", "sweep.steps=[100, 5]")
	wantWords(t, run.expect(1).stderr, "trial 0 failed", "could not be stored", "1 of 2 trials are not complete")
	f.wantClean()
}
