package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/run"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/internal/steps"
)

// rollCallTime is how long workers are given to answer.
const rollCallTime = time.Second

var errNoWorker = errors.New("no worker")

// Submitter hands one run to a cluster.
type Submitter struct {
	Broker     *Broker
	Experiment *experiment.Experiment
	// Wait is how long the first worker is waited for.
	Wait time.Duration

	offer *offer
}

// Prepare is [run.Prepare] for a cluster. It fails unless a worker would take
// the run, and puts nothing in the broker.
func (s *Submitter) Prepare(ctx context.Context, resumed *rundir.Dir) (*run.Plan, error) {
	e := s.Experiment
	o := &offer{terms: terms{Version: thisVersion()}, Trials: e.Trials(), Reproducible: true}
	all := map[string]*experiment.Peer{}
	for i := range e.Trials() {
		trial := e.Trial(i)
		needs, err := needsOf(trial)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, needs)
		o.Lease, o.Shared = max(o.Lease, trial.Lease), o.Shared || trial.Environment.Address != ""
	}
	o.Needs = slices.Sorted(maps.Keys(all))

	var worker *answer
	findWorker := func() (err error) {
		if worker == nil {
			worker, err = s.awaitWorker(ctx, o.terms)
		}
		return err
	}
	plan, err := run.PrepareElsewhere(ctx, e, resumed, func(ctx context.Context, trial *experiment.Trial) (environment.Spec, error) {
		if err := findWorker(); err != nil {
			return environment.Spec{}, err
		}
		spec, err := s.Broker.vet(ctx, worker, trial)
		o.Reproducible, o.Device = o.Reproducible && spec.Reproducible, o.Device || experiment.IsDevice(spec)
		if spec.Capacity > 0 && (o.Capacity == 0 || spec.Capacity < o.Capacity) {
			o.Capacity = spec.Capacity
		}
		return spec, err
	})
	if err == nil {
		err = findWorker()
	}
	if err != nil {
		return nil, err
	}
	schema := steps.SchemaOf(plan.Spec)
	o.Columns, s.offer = schema.Signature(), o
	return plan, nil
}

// awaitWorker returns a worker that agrees to some terms.
func (s *Submitter) awaitWorker(ctx context.Context, t terms) (*answer, error) {
	for began, told := time.Now(), false; ; {
		worker, err := s.Broker.rollCall(ctx, t)
		waited := time.Since(began)
		if err == nil || waited >= s.Wait || !errors.Is(err, errNoWorker) && waited > 2*rollCallTime {
			return worker, err
		}
		if !told && waited >= rollCallTime && errors.Is(err, errNoWorker) {
			slog.Warn(fmt.Sprintf("%v; waiting up to %v", err, s.Wait))
			told = true
		}
		if !pause(ctx, 100*time.Millisecond) {
			return nil, context.Cause(ctx)
		}
	}
}

// ask sends a request, and passes each reply to more until that returns false.
// It fails if no reply comes for the length of silence.
func ask[T any](ctx context.Context, b *Broker, subject string, request any, silence time.Duration, more func(T) bool) error {
	replies, err := b.conn.SubscribeSync(b.conn.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = replies.Unsubscribe() }()
	for err = b.conn.PublishRequest(subject, replies.Subject, encode(request)); err == nil; {
		var msg *nats.Msg
		var reply T
		err = b.try(ctx, silence, func(ctx context.Context) (err error) {
			msg, err = replies.NextMsgWithContext(ctx)
			return err
		})
		if err == nil && json.Unmarshal(msg.Data, &reply) == nil && !more(reply) {
			break
		}
	}
	return err
}

// rollCall returns the first worker to agree to some terms. Failing that it
// returns the refusals, as bad input, or errNoWorker.
func (b *Broker) rollCall(ctx context.Context, t terms) (*answer, error) {
	const mostShown = 5
	var willing *answer
	var refusals []string
	err := ask(ctx, b, rollCallSubject, t, rollCallTime, func(a answer) bool {
		if a.Refusal == "" {
			willing = &a
		} else if len(refusals) < mostShown {
			refusals = append(refusals, fmt.Sprintf("\n  %s: %s", a.Worker, a.Refusal))
		}
		return willing == nil
	})
	switch {
	case willing != nil:
		return willing, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, nats.ErrMaxPayload):
		return nil, cli.Invalid(errors.New("the sweep names more commands, addresses and configs than fit in one message; split it, or raise the broker's max_payload"))
	case len(refusals) > 0:
		return nil, cli.Invalid(fmt.Errorf("every worker refuses this run:%s", strings.Join(refusals, "")))
	}
	return nil, fmt.Errorf("%w is connected to the broker at %s: start one with `orchestrator worker --cluster %[2]s`", errNoWorker, b.Place.URL)
}

// hasWorkerExcept reports whether any worker but those would take the run. A
// wrong no fails a trial, so a busy machine is called more than once.
func (q *queue) hasWorkerExcept(ctx context.Context, workers []string) bool {
	t := q.terms
	t.Except = workers
	for range 3 {
		if _, err := q.broker.rollCall(ctx, t); err == nil {
			return true
		}
	}
	return false
}

// vet has a worker ask a trial's daemons whether they accept it.
func (b *Broker) vet(ctx context.Context, worker *answer, trial *experiment.Trial) (environment.Spec, error) {
	text, err := trial.YAML()
	var v verdict
	if err == nil {
		err = ask(ctx, b, worker.Inbox, string(text), refusalPatience, func(reply verdict) bool {
			v = reply
			return v.Spec == nil && v.Error == ""
		})
	}
	switch {
	case ctx.Err() != nil:
		return environment.Spec{}, context.Cause(ctx)
	case err != nil:
		err = fmt.Errorf("it did not check the experiment: %w", err)
	case v.Invalid:
		err = cli.Invalid(errors.New(v.Error))
	case v.Error != "":
		err = errors.New(v.Error)
	default:
		err = v.Spec.Validate()
	}
	if err != nil {
		return environment.Spec{}, fmt.Errorf("the worker %s: %w", worker.Worker, err)
	}
	return *v.Spec, nil
}
