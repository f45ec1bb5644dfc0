package run

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/triallog"
)

// Vetter has another machine call [Slot.Vet].
type Vetter func(context.Context, *experiment.Trial) (environment.Spec, error)

// PrepareElsewhere is like [Prepare] for trials that other machines will play.
// It starts no program and reaches no address or instrument, which may exist
// only there, and leaves those to vet. The plan gives its Spec and Files.
func PrepareElsewhere(ctx context.Context, e *experiment.Experiment, resumed *rundir.Dir, vet Vetter) (*Plan, error) {
	p := &Plan{Experiment: e, models: map[string][]byte{}, slots: []*Slot{NewSlot(e.Dir)}, resumed: resumed}
	specs, accepted, vettedAgents := map[string]environment.Spec{}, map[[sha256.Size]byte]bool{}, map[string]bool{}
	for i := range e.Trials() {
		trial := e.Trial(i)
		envKey := identify(&trial.Environment.Peer)
		_, described := specs[envKey]
		described = described || trial.Environment.World != nil && !trial.Environment.External()
		agentKey := fmt.Sprint(envKey, identify(&trial.Agent.Peer), trial.Agent.Observe)
		if !described || trial.Agent.External() && !vettedAgents[agentKey] {
			spec, err := vet(ctx, trial)
			if err != nil {
				return nil, err
			}
			specs[envKey], vettedAgents[agentKey] = spec, true
		}
		trial.Agent.Address, trial.Agent.Command = "", nil // What is left to check needs no daemon.
		if err := p.check(ctx, trial, specs, accepted); err != nil {
			return nil, err
		}
	}
	e.Suit(p.Spec)
	return p, nil
}

// Vet asks a trial's daemons whether they accept it, and returns the spec of its
// environment. It reads no model file and moves nothing.
func (s *Slot) Vet(ctx context.Context, trial experiment.Trial) (environment.Spec, error) {
	trial.Index, trial.Agent.From = 0, ""
	p := &Plan{slots: []*Slot{s}}
	err := p.check(ctx, &trial, map[string]environment.Spec{}, map[[sha256.Size]byte]bool{})
	if lost := lostPeer(err); lost != nil {
		err = lost.dropLost(err)
	}
	return p.Spec, err
}

// InputPath returns where a run directory keeps the model that a trial starts
// from, or "" if it starts from none.
func InputPath(trial *experiment.Trial) string {
	if trial.Agent.From == "" {
		return ""
	}
	return inputPath(trial.Agent.From)
}

// Fail records that a trial could not be played elsewhere. What its journal
// already holds is kept, and the cause stays among its events when it goes on.
func Fail(dir *rundir.Dir, trial *experiment.Trial, cause string) (rundir.Outcome, error) {
	log, err := dir.OpenLog(trial.Index)
	if err != nil {
		return rundir.Outcome{}, err
	}
	defer log.Close()
	log.Note(triallog.Failure, cause)
	result := rundir.TrialOf(log)
	result.Settings, result.Status, result.Error = trial.Settings, rundir.Failed, cause
	err = errors.Join(log.Sync(), dir.RemoveSteps(trial.Index))
	if err == nil {
		err = dir.Save(trial.Index, &result, log.Learned, log.Parts(partBytes))
	}
	return result.Outcome, err
}
