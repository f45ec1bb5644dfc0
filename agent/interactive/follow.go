package interactive

import "github.com/perturb/perturb/estimate"

// A follower keeps the record of each lane.
type follower interface {
	// restart makes the lane's next observation the first of a history.
	restart(lane uint32)
	// follow takes in the lanes' observations, which answer their last actions,
	// and sets their records, or estimate.NoRecord.
	follow(lanes []uint32, observations []symbol, memory []lane, records []int32)
}

// maxTabledCells bounds the table of a tableFollower, which is worth having only
// while it stays in the cache.
const maxTabledCells = 1 << 20

func newFollower(r estimate.Record, lanes int) follower {
	symbols, actions := r.Alphabet.Observations, r.Alphabet.Actions
	t := &tableFollower{
		symbols: int32(symbols), actions: int32(actions), start: int32(r.Size()), warmUp: int32(r.WarmUp()), lanes: make([]tableLane, lanes),
	}
	seenSpan, doneSpan := r.Span()
	switch {
	case r.Machine != nil:
		t.next = append(t.next, r.Machine.Next...)
		for range actions {
			t.next = append(t.next, r.Machine.Start...)
		}
	case seenSpan == len(r.ObservationLags) && doneSpan == len(r.ActionLags) && r.Size()*actions*symbols <= maxTabledCells:
		// The newest symbol of each window is its lowest digit. What the start
		// leaves in the windows has moved out of them by the end of the warm-up.
		seen := estimate.Record{Alphabet: r.Alphabet, ObservationLags: r.ObservationLags}.Size()
		done := r.Size() / seen
		for v := range r.Size() + 1 {
			for a := range actions {
				for x := range symbols {
					t.next = append(t.next, int32((v*symbols+x)%seen+(v/seen*actions+a)%done*seen))
				}
			}
		}
	default:
		return &lagFollower{r.NewTracker(lanes), make([]bool, lanes)}
	}
	return t
}

// A tableFollower looks the next record up. It serves machines and windows.
type tableFollower struct {
	symbols, actions int32
	start, warmUp    int32   // The start is one more record, before the first observation.
	next             []int32 // By record, action and observation.
	lanes            []tableLane
}

type tableLane struct{ record, wait int32 }

func (t *tableFollower) restart(lane uint32) { t.lanes[lane] = tableLane{t.start, t.warmUp} }

func (t *tableFollower) follow(lanes []uint32, observations []symbol, memory []lane, records []int32) {
	next, all, symbols, actions := t.next, t.lanes, t.symbols, t.actions
	for i, lane := range lanes {
		l := &all[lane]
		v := next[(l.record*actions+int32(memory[lane].action))*symbols+int32(observations[i])]
		l.record = v
		if l.wait > 0 {
			l.wait, v = l.wait-1, estimate.NoRecord
		}
		records[i] = v
	}
}

// A lagFollower serves any lags.
type lagFollower struct {
	tracker *estimate.Tracker
	fresh   []bool
}

func (f *lagFollower) restart(lane uint32) { f.fresh[lane] = true }

func (f *lagFollower) follow(lanes []uint32, observations []symbol, memory []lane, records []int32) {
	for i, lane := range lanes {
		if f.fresh[lane] {
			records[i], f.fresh[lane] = f.tracker.Reset(int(lane), observations[i]), false
		} else {
			records[i] = f.tracker.Step(int(lane), memory[lane].action, observations[i])
		}
	}
}
