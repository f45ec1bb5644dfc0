package cluster

import (
	"fmt"
	"strings"
	"time"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/cli"
)

// Subjects that are not stored.
const (
	// rollCallSubject carries a run's terms, which every worker answers.
	rollCallSubject = "perturb.call"
	// changeSubject has workers look at the queues now instead of soon.
	changeSubject = "perturb.change"
)

const (
	streamPrefix = "PERTURB_"
	// The two consumers of a run's stream.
	trialConsumer  = "trials"
	resultConsumer = "results"
)

// runID names a run for as long as the broker holds it.
type runID string

func (id runID) stream() string { return streamPrefix + string(id) }
func (id runID) bucket() string { return id.stream() }

// stored returns a subject of the run's stream:
//
//	offer                 the offer
//	trial.INDEX           a task, whose sequence number is its ticket
//	claim.INDEX.TICKET    a claim
//	result.INDEX          a result
func (id runID) stored(tokens ...any) string {
	subject := "perturb.run." + string(id)
	for _, token := range tokens {
		subject += fmt.Sprint(".", token)
	}
	return subject
}

// beats returns the subject of a trial's heartbeats.
func (id runID) beats(trial any) string { return fmt.Sprintf("perturb.beat.%s.%v", id, trial) }

// stops returns the subject that names a trial to stop, or everyTrial.
func (id runID) stops() string { return "perturb.stop." + string(id) }

const everyTrial = -1

// thisVersion is the release and commit, which a run and its workers must share.
func thisVersion() string { return strings.Fields(cli.Build())[0] }

// terms is what a worker must agree to. This and answer keep their form in every
// release, so that any two can tell each other that they differ.
type terms struct {
	Version string   `json:"version"`
	Needs   []string `json:"needs,omitempty"` // See needsOf.
	// Except is workers that are not wanted.
	Except []string `json:"except,omitempty"`
}

// answer is a worker's reply to a roll call.
type answer struct {
	Worker  string `json:"worker"`
	Refusal string `json:"refusal,omitempty"`
	// Inbox takes a trial, as YAML, and replies with a verdict.
	Inbox string `json:"inbox,omitempty"`
}

// verdict is what a trial's daemons say of it. Until it has a Spec or an Error,
// it only tells that the worker is still asking.
type verdict struct {
	Spec    *environment.Spec `json:"spec,omitempty"`
	Error   string            `json:"error,omitempty"`
	Invalid bool              `json:"invalid,omitempty"`
}

// offer describes a run.
type offer struct {
	terms
	Experiment blob `json:"experiment"`
	Trials     int  `json:"trials"`
	// Columns is the signature of the steps' schema.
	Columns      string `json:"columns"`
	Reproducible bool   `json:"reproducible"`
	// Device is true of a real thing, which is given one trial at a time.
	Device bool `json:"device"`
	// Capacity is the most trials at once, or 0: on each worker, and on all of
	// them together if they share the daemon at an address.
	Capacity int  `json:"capacity"`
	Shared   bool `json:"shared"`
	// Lease is how long a worker may be silent.
	Lease time.Duration `json:"lease_ns"`
}

// beatInterval is how often a worker tells of a trial that it holds.
const beatInterval = 250 * time.Millisecond

// lease returns how long a silent worker keeps its trial. Nobody else may play
// one that seeds do not reproduce, so haste gains nothing there.
func (o *offer) lease() time.Duration {
	lease := max(o.Lease, 4*beatInterval)
	if !o.Reproducible {
		lease *= 4
	}
	return lease
}

// task asks for a trial to be played.
type task struct {
	Trial   int   `json:"trial"`
	From    *blob `json:"from,omitempty"`    // The model to start from.
	Journal *blob `json:"journal,omitempty"` // What was played before.
	Resume  bool  `json:"resume,omitempty"`  // See run.Job.
	// FailedOn is workers that are to leave it to others, if there are any.
	FailedOn []string `json:"failed_on,omitempty"`
}

// beat says that a worker holds a trial, and how far it has come.
type beat struct {
	Trial  int     `json:"trial"`
	Steps  float64 `json:"steps"`
	Status string  `json:"status"`
}

// result answers a task with the trial's files, or else with why there are none.
type result struct {
	Trial  int    `json:"trial"`
	Ticket uint64 `json:"ticket"`
	Worker string `json:"worker"`
	Status string `json:"status"`
	Parcel *blob  `json:"parcel,omitempty"`
	Error  string `json:"error,omitempty"`
	// Lost is true if this comes not from who played the task, but from who found them gone.
	Lost bool `json:"lost,omitempty"`
}
