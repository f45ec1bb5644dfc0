package run

import (
	"context"
	"errors"
	"testing"

	"github.com/perturb/perturb/internal/experiment"
)

func TestCheckingASweepCanBeInterrupted(t *testing.T) {
	e, err := experiment.Load("../../examples/spin.yaml", []string{"agent.kind=random", "sweep.seed=[1, 2]"})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Prepare(ctx, e, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the interruption", err)
	}
}
