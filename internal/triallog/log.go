// Package triallog is the memory of a trial that is not finished: its steps, each
// round's snapshot and its faults, as records in a journal. From it alone a trial
// can go on where it stopped.
package triallog

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/journal"
	"github.com/perturb/perturb/internal/steps"
)

// The first byte of a record says what it is.
const (
	specRecord  = 'S' // An environment.Spec as JSON. It comes before any slice.
	sliceRecord = 'R' // Rows; see slice.go.
	roundRecord = 'L' // Two uint32 lengths, a Round as JSON, the snapshot, the model.
	eventRecord = 'E' // An Event as JSON.
)

// Round is what came of a round.
type Round struct {
	Round int `json:"round"`
	// Steps counts the actions taken up to the round's end.
	Steps int `json:"steps"`
	// Evaluation judges the snapshot that played the round, on its episodes.
	Evaluation *agent.Evaluation `json:"evaluation,omitempty"`
}

// The kinds of [Event].
const (
	Retry       = "retry"       // A peer was lost, and the trial went on.
	Interrupted = "interrupted" // An episode was cut short.
	Damage      = "damage"      // The end of the journal was lost.
	Failure     = "failure"     // The trial stopped.
)

// MaxEvents is how many events of a trial are kept.
const MaxEvents = 1000

// Event is something that went wrong.
type Event struct {
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
	Round   int       `json:"round"`
	Message string    `json:"message"`
}

// Log is an open journal and its index. Batches may be written and events noted
// from several goroutines at once, while nothing else is going on.
type Log struct {
	Spec    *environment.Spec // Nil until Begin.
	Rounds  []Round           // Those that are over, in order.
	Learned agent.Learned     // After the last round that learned.
	Events  []Event

	journal *journal.Journal
	widths  []int

	mu      sync.Mutex
	batches []*batch // In the order of their first rows.
	byID    map[uint32]*batch
	nextID  uint32
}

// Open reads a log, and with write set creates it or prepares it to go on.
func Open(path string, write bool) (*Log, error) {
	l := &Log{byID: map[uint32]*batch{}}
	var err error
	if l.journal, err = journal.Open(path, write, l.replay); err != nil {
		return nil, err
	}
	return l, nil
}

// Dropped returns the number of damaged bytes that Open found at the log's end.
func (l *Log) Dropped() int64 { return l.journal.Dropped }

// Close closes the log's file.
func (l *Log) Close() error { return l.journal.Close() }

var errMalformed = errors.New("a record is malformed")

func (l *Log) replay(offset int64, payload []byte) error {
	if len(payload) == 0 {
		return errMalformed
	}
	switch body := payload[1:]; payload[0] {
	case specRecord:
		var spec environment.Spec
		if err := json.Unmarshal(body, &spec); err != nil || l.Spec != nil || spec.Validate() != nil {
			return errMalformed
		}
		l.setSpec(spec)
	case sliceRecord:
		return l.replaySlice(offset, payload)
	case roundRecord:
		if len(body) < 8 {
			return errMalformed
		}
		textBytes, snapshotBytes := int(binary.LittleEndian.Uint32(body)), int(binary.LittleEndian.Uint32(body[4:]))
		var round Round
		if body = body[8:]; textBytes+snapshotBytes > len(body) || json.Unmarshal(body[:textBytes], &round) != nil {
			return errMalformed
		}
		body = slices.Clone(body[textBytes:])
		l.addRound(round, agent.Learned{Snapshot: body[:snapshotBytes], Model: body[snapshotBytes:]})
	case eventRecord:
		l.Events = append(l.Events, Event{})
		return json.Unmarshal(body, &l.Events[len(l.Events)-1])
	default:
		return fmt.Errorf("a record is of the unknown kind %q", payload[0])
	}
	return nil
}

func (l *Log) appendJSON(kind byte, value any) error {
	text, err := json.Marshal(value)
	if err == nil {
		_, err = l.journal.Append([]byte{kind}, text)
	}
	return err
}

// Schema returns what the log holds of each step.
func (l *Log) Schema() steps.Schema { return steps.SchemaOf(*l.Spec) }

func (l *Log) setSpec(spec environment.Spec) {
	schema := steps.SchemaOf(spec)
	l.Spec, l.widths = &spec, schema.Widths()
}

// Begin records the environment, or checks that it is still the same one.
func (l *Log) Begin(spec environment.Spec) error {
	if l.Spec == nil {
		l.setSpec(spec)
		return l.appendJSON(specRecord, spec)
	}
	describe := func(s environment.Spec) string {
		text, _ := json.Marshal([]any{s.Identity, s.Reproducible, steps.SchemaOf(s)}) // A valid spec always encodes.
		return string(text)
	}
	if was, is := describe(*l.Spec), describe(spec); was != is {
		return fmt.Errorf("the environment is not the one that the trial began with: it was %.500s, and is %.500s", was, is)
	}
	return nil
}

func (l *Log) addRound(round Round, learned agent.Learned) {
	l.Rounds = append(l.Rounds, round)
	l.Learned = learned
}

// EndRound puts the next round's result on the disk, with the agent as it then is.
func (l *Log) EndRound(evaluation *agent.Evaluation, learned agent.Learned) error {
	round := Round{Round: len(l.Rounds) + 1, Steps: l.Steps(), Evaluation: evaluation}
	text, err := json.Marshal(round)
	if err != nil {
		return err
	}
	head := binary.LittleEndian.AppendUint32([]byte{roundRecord}, uint32(len(text)))
	head = binary.LittleEndian.AppendUint32(head, uint32(len(learned.Snapshot)))
	if _, err := l.journal.Append(head, text, learned.Snapshot, learned.Model); err != nil {
		return err
	}
	l.addRound(round, learned)
	return l.Sync()
}

// Note records an event of the current round. If that fails, the next Sync says so.
func (l *Log) Note(kind, message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.Events) < MaxEvents {
		event := Event{Time: time.Now().UTC(), Kind: kind, Round: len(l.Rounds) + 1, Message: message}
		l.Events = append(l.Events, event)
		_ = l.appendJSON(eventRecord, event)
	}
}

// Sync puts everything so far on the disk.
func (l *Log) Sync() error { return l.journal.Sync() }

// SyncSoon starts a Sync and does not wait for it.
func (l *Log) SyncSoon() { l.journal.SyncSoon() }
