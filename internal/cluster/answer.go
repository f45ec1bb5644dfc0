package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/run"
)

// question is a trial that a submitter wants checked.
type question struct {
	trial string
	// answer stops the signs of life, and sends the verdict.
	answer func(verdict)
}

// answerCalls answers roll calls and checks trials, until ctx ends.
func (w *Worker) answerCalls(ctx context.Context) error {
	const mostWaiting = 64
	inbox, questions := w.Broker.conn.NewInbox(), make(chan question, mostWaiting)
	stopQuestions, err := listen(w.Broker, inbox, func(trial, reply string) {
		stopSigns := every(time.Second, func() { w.Broker.tell(reply, verdict{}) })
		q := question{trial, func(v verdict) {
			stopSigns()
			w.Broker.tell(reply, v)
		}}
		select {
		case questions <- q:
		default:
			q.answer(verdict{Error: "it has too many experiments to check"})
		}
	})
	if err != nil {
		return err
	}
	stopCalls, err := listen(w.Broker, rollCallSubject, func(t terms, reply string) {
		a := answer{Worker: w.name, Inbox: inbox}
		if _, err := w.agree(t); err != nil {
			a = answer{Worker: w.name, Refusal: err.Error()}
		}
		w.Broker.tell(reply, a)
	})
	if err != nil {
		stopQuestions()
		return err
	}
	context.AfterFunc(ctx, stopCalls)
	w.pending.Go(func() {
		defer stopQuestions()
		w.vetAll(ctx, questions)
	})
	return nil
}

// vetAll keeps daemons while questions follow closely, as those of a sweep do.
func (w *Worker) vetAll(ctx context.Context, questions <-chan question) {
	slots := map[string]*run.Slot{}
	closeAll := func() {
		w.closeSlots(slices.Collect(maps.Values(slots)))
		clear(slots)
	}
	defer closeAll()
	for ctx.Err() == nil {
		select {
		case q := <-questions:
			if spec, err := w.vet(ctx, q.trial, slots); err != nil {
				q.answer(verdict{Error: err.Error(), Invalid: cli.Status(err) == cli.BadInput})
			} else {
				q.answer(verdict{Spec: &spec})
			}
		case <-time.After(time.Second):
			closeAll()
		case <-ctx.Done():
		}
	}
}

// vet takes its slot from slots, by the directory that commands run in.
func (w *Worker) vet(ctx context.Context, text string, slots map[string]*run.Slot) (none environment.Spec, _ error) {
	e, err := experiment.ParseUnchecked("the trial with its defaults", []byte(text))
	if err != nil {
		return none, err
	}
	trial, err := e.Trial(0)
	if err != nil {
		return none, err
	}
	needs, err := needsOf(trial)
	if err != nil {
		return none, err
	}
	allowance, err := allowanceFor(w.Allowances, slices.Sorted(maps.Keys(needs)))
	if err == nil {
		err = allowance.admit(trial)
	}
	if err != nil {
		return none, cli.Invalid(err)
	}
	slot := slots[allowance.dir]
	if slot == nil {
		slot = run.NewSlot(allowance.dir)
		slots[allowance.dir] = slot
	}
	spec, err := slot.Vet(ctx, *trial)
	if err == nil && experiment.IsDevice(spec) { // It may hold something that the run's first trial needs.
		err = slot.Close()
	}
	return spec, err
}
