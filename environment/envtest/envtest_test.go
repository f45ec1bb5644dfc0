package envtest_test

import (
	"testing"

	"github.com/perturb/perturb/environment/envtest"
	"github.com/perturb/perturb/environment/machine"
	"github.com/perturb/perturb/environment/spin"
)

func TestSpin(t *testing.T) {
	t.Parallel()
	envtest.Run(t, spin.Open, envtest.Options{Config: `{"couplings": [0.7, -0.5], "fields": [-0.4, 0, 0.8]}`})
}

func TestMachine(t *testing.T) {
	t.Parallel()
	envtest.Run(t, machine.Open, envtest.Options{Config: `{"transitions": [
		{"from": "A", "observation": 0, "to": "A", "probability": 0.5},
		{"from": "A", "observation": 1, "to": "B", "probability": 0.5},
		{"from": "B", "observation": 1, "to": "A", "probability": 1}]}`})
}
