// Package run plays an experiment's trials across processes, and sees them
// through the loss of any of those. Start with [Prepare].
package run

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/agent/interactive"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/progress"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/transport"
)

// Plan is an experiment whose every trial its daemons have accepted.
type Plan struct {
	Experiment *experiment.Experiment
	// Spec is the first trial's environment.
	Spec environment.Spec

	models   map[string][]byte // By the path that agent.from gives.
	capacity int               // The least that any environment declares, or 0.
	slots    []*Slot
	resumed  *rundir.Dir
}

// Prepare checks everything that can be checked before a step is taken. It makes
// no file and moves nothing. resumed is the directory of a run that is to go on,
// or nil. Close the plan when done.
func Prepare(ctx context.Context, e *experiment.Experiment, resumed *rundir.Dir) (*Plan, error) {
	dir := e.Dir
	if _, err := os.Stat(dir); resumed != nil && errors.Is(err, fs.ErrNotExist) {
		slog.Info(fmt.Sprintf("the experiment's directory %s is gone, so any command of it runs in the working directory", dir))
		dir = ""
	}
	p := &Plan{Experiment: e, models: map[string][]byte{}, slots: []*Slot{NewSlot(dir)}, resumed: resumed}
	specs, accepted := map[string]environment.Spec{}, map[[sha256.Size]byte]bool{}
	for i := range e.Trials() {
		if err := p.check(ctx, e.Trial(i), specs, accepted); err != nil {
			if lost := lostPeer(err); lost != nil {
				err = lost.dropLost(err)
			}
			return nil, errors.Join(err, p.Close())
		}
	}
	e.Suit(p.Spec)
	return p, nil
}

func identify(peer *experiment.Peer) string {
	return fmt.Sprintf("%q %q %q %s", peer.Kind, peer.Address, peer.Command, peer.Request)
}

// refusal places a daemon's refusal of its settings in the experiment file.
func refusal(peer *experiment.Peer, err error) error {
	if _, located := errors.AsType[*settings.Error](err); located || !errors.Is(err, transport.ErrInvalid) {
		return err
	}
	return peer.Section.Locate(err)
}

func (p *Plan) check(ctx context.Context, trial *experiment.Trial, specs map[string]environment.Spec, accepted map[[sha256.Size]byte]bool) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	slot, envKey := p.slots[0], identify(&trial.Environment.Peer)
	spec, known := specs[envKey]
	if !known {
		if spec, err = slot.describe(ctx, trial); err != nil {
			if blamed, ok := errors.AsType[*peerError](err); ok && blamed.peer == &slot.agent {
				return refusal(&trial.Agent.Peer, err)
			}
			return refusal(&trial.Environment.Peer, err)
		}
		if trial.Environment.World == nil { // Ours are cheaper to work out again than to keep.
			specs[envKey] = spec
		}
	}
	if trial.Index == 0 {
		p.Spec = spec
	}
	first, this := steps.SchemaOf(p.Spec), steps.SchemaOf(spec)
	if first.Signature() != this.Signature() {
		return trial.Environment.Section.Locate(settings.Errorf("",
			"has other columns in the trial %s, and all trials share one table: it has %s, and the first has %s", trial.Settings, this.Signature(), first.Signature()))
	}
	if spec.Capacity > 0 && (p.capacity == 0 || spec.Capacity < p.capacity) {
		p.capacity = spec.Capacity
	}

	key := sha256.Sum256(fmt.Append(nil, envKey, identify(&trial.Agent.Peer), trial.Agent.Inputs))
	if accepted[key] {
		return nil
	}
	accepted[key] = true
	return p.checkAgent(ctx, trial, spec)
}

func (p *Plan) checkAgent(ctx context.Context, trial *experiment.Trial, spec environment.Spec) error {
	section := trial.Agent.Section
	setup, _, err := trial.Agent.Setup(spec)
	if err != nil {
		return err
	}
	from, err := p.loadModel(trial.Agent.From)
	if err != nil {
		return section.Get("from").Locate(err)
	}
	var opened agent.Agent
	if trial.Agent.Interactive != nil {
		// In this process an error still knows its key, and so its line.
		if opened, err = interactive.Open(ctx, setup); err != nil {
			return section.Locate(err)
		}
	}
	if slot := p.slots[0]; trial.Agent.External() {
		if err = slot.connect(ctx, trial); err == nil {
			opened, err = slot.openAgent(ctx, setup)
		}
		if err != nil {
			return refusal(&trial.Agent.Peer, err)
		}
	}
	if from == nil || opened == nil {
		return nil
	}
	actor, err := opened.Act(ctx, agent.Play{Snapshot: from, Lanes: 1})
	if err != nil {
		return section.Locate(settings.Errorf("from", "is %s, which the agent refuses: %v", trial.Agent.From, err))
	}
	return actor.Close()
}

// inputPath returns where a run directory keeps its copy of a model file.
func inputPath(from string) string {
	return path.Join(rundir.InputsDir, fmt.Sprintf("%.6x.json", sha256.Sum256([]byte(from))))
}

func (p *Plan) loadModel(from string) (_ []byte, err error) {
	if _, loaded := p.models[from]; !loaded && from != "" {
		source := from
		if p.resumed != nil {
			source = p.resumed.Join(inputPath(from))
		}
		if p.models[from], err = os.ReadFile(source); err == nil && len(p.models[from]) == 0 {
			err = fmt.Errorf("%s is empty", source)
		}
	}
	return p.models[from], err
}

// Files returns what a new run directory starts with, by relative path.
func (p *Plan) Files() (map[string][]byte, error) {
	text, err := p.Experiment.YAML()
	files := map[string][]byte{rundir.ExperimentFile: text}
	for from, data := range p.models {
		files[inputPath(from)] = data
	}
	return files, err
}

// Job returns one trial of the plan.
func (p *Plan) Job(index int) Job {
	trial := p.Experiment.Trial(index)
	return Job{Trial: trial, From: p.models[trial.Agent.From]}
}

// Run plays the given trials, as many at once as cores and capacity allow, and
// puts their outcomes into result.
func (p *Plan) Run(ctx context.Context, dir *rundir.Dir, result *rundir.Result, trials []int) {
	workers := min(runtime.GOMAXPROCS(0), len(trials))
	if p.capacity > 0 {
		workers = min(workers, p.capacity)
	}
	for len(p.slots) < workers {
		p.slots = append(p.slots, NewSlot(p.slots[0].dir))
	}
	total := 0.0
	for _, i := range trials {
		total += p.Experiment.Outline(i).MostSteps()
	}
	if p.Spec.Period > 0 {
		expected := time.Duration(min(total*float64(p.Spec.Period), 1<<62))
		slog.Info(fmt.Sprintf("%s: up to %.0f steps of %v, so the expected duration is %v, plus ramps and learning",
			p.Spec.Identity, total, p.Spec.Period, expected.Round(100*time.Millisecond)))
	}

	var finished atomic.Int64
	sweepStatus := func() string { return fmt.Sprintf("%d of %d trials done", finished.Load(), len(trials)) }
	display := progress.Start(total, "starting")
	defer display.Close()
	result.Fill(ctx, trials, workers, func(worker, index int) rundir.Outcome {
		job := p.Job(index)
		job.Sharers, job.Resume, job.Progress = workers, p.resumed != nil && index == trials[0], display.Add
		job.Alone = workers == 1
		job.Status = func(status string) {
			switch {
			case len(trials) == 1:
				display.Status(status)
			case workers == 1:
				display.Status(sweepStatus() + ", " + status)
			default:
				display.Status(sweepStatus())
			}
		}
		outcome := p.slots[worker].Run(ctx, dir, job)
		finished.Add(1)
		if outcome.Status == rundir.Failed && len(trials) > 1 {
			slog.Error(fmt.Sprintf("trial %d failed: %s", index, outcome.Error))
		}
		return outcome
	})
}

// Close stops the plan's children. It fails if a device may not be safe.
func (p *Plan) Close() error {
	var group errgroup.Group
	for _, slot := range p.slots {
		group.Go(slot.Close)
	}
	return group.Wait()
}
