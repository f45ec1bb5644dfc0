package experiment

import (
	"testing"

	"github.com/perturb/perturb/settings"
)

func parse(t *testing.T, text []byte) *Experiment {
	t.Helper()
	root, err := settings.Parse("test.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	e, err := New(root, "", nil)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return e
}

func TestTheStoredExperimentHasTheSameTrials(t *testing.T) {
	const world = "environment: {kind: spin, couplings: [0.5], fields: [0, 1]}\n"
	for _, rest := range []string{
		"sweep: {agent.command: [null, [mine]]}",
		"sweep: {agent.address: [null, 'localhost:1']}",
		"sweep: {agent.kind: [interactive, random]}",
		"sweep: {agent: [{mu: 1}, {command: [mine], config: {t: 1}}]}",
		"agent: {mu: 1}\nsweep: {agent.kind: [random, interactive]}",
		"agent: {command: [mine], config: {T: 1}}\nsweep: {agent.config.t: [2, 3], agent.config.T: [4, 5]}",
	} {
		written := parse(t, []byte(world+rest))
		text, err := written.YAML()
		if err != nil {
			t.Fatal(err)
		}
		stored := parse(t, text)
		for i := range written.Trials() {
			want, wantErr := written.Trial(i).YAML()
			got, gotErr := stored.Trial(i).YAML()
			if string(got) != string(want) || wantErr != nil || gotErr != nil {
				t.Errorf("%s: trial %d is stored as\n%s(%v), want\n%s(%v)", rest, i, got, gotErr, want, wantErr)
			}
		}
	}
}
