package run

import (
	"math"
	"runtime"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/episode"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/steps"
)

// layout is how a round's episodes are spread over streams. It never changes a
// result, only the speed.
type layout struct {
	// processes is how many copies of the environment's program share the streams.
	// A Python process computes on one core only, however many streams it has.
	processes      int
	streams, lanes int
	batch          int // The episodes that a stream takes on at a time.
	// oneCore says that the three processes take turns, and had better share a core.
	// With a user's program, which may have threads of its own, tryOneCore says to find out.
	oneCore, tryOneCore bool
}

const (
	// maxStreams keeps all three processes busy; more only add messages.
	maxStreams = 4
	// frameBytes is where a message's fixed cost stops mattering.
	frameBytes = 128 << 10
	// splitLanes is the fewest lanes that are worth a stream of their own.
	splitLanes = 8192
	// copySteps is the least work that pays for starting more processes.
	copySteps = 50_000
	// shareTurns is the fewest steps in a round that pay for moving to one core. Up to
	// shareLanes, waking a second core costs more than a second stream gains by it.
	shareTurns = 50
	shareLanes = 256
	// batchRows and maxPieces bound the index that reading a batch back takes.
	batchRows = 4 << 20
	maxPieces = 1 << 16
)

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func coresOfOne(sharers int) int { return max(1, runtime.GOMAXPROCS(0)/sharers) }

// chooseLayout lays out a trial that shares the machine, and the environment's
// capacity, with sharers−1 others.
func chooseLayout(trial *experiment.Trial, spec environment.Spec, sharers int) layout {
	schema := steps.SchemaOf(spec)
	rowBytes, rows := schema.RowBytes(), trial.Steps+1
	capacity := math.MaxInt
	if spec.Capacity > 0 {
		capacity = max(1, spec.Capacity/sharers)
	}
	// A batch is logged in lanes·rows·rowBytes/BufferBytes slices, each with a
	// piece for every lane.
	most := int(math.Sqrt(maxPieces * episode.BufferBytes / float64(rows*rowBytes)))
	most = max(1, min(most, spec.MaxLanes(), capacity, trial.Episodes))

	l := layout{processes: 1}
	if len(trial.Environment.Command) > 0 && spec.Reproducible && spec.Capacity == 0 && trial.MostSteps() >= copySteps {
		l.processes = coresOfOne(sharers)
	}
	streams := max(l.processes, maxStreams/sharers)
	if trial.Lanes.Given {
		l.lanes = min(most, trial.Lanes.Value)
	} else {
		waves := ceilDiv(trial.Episodes, max(1, min(most, frameBytes/rowBytes)))
		waves = max(waves, l.processes, min(streams, 2, trial.Episodes/splitLanes))
		l.lanes = ceilDiv(trial.Episodes, waves)
	}
	l.streams = min(streams, ceilDiv(trial.Episodes, l.lanes), capacity/l.lanes)
	l.processes = min(l.processes, l.streams)
	waves := min(batchRows/(l.lanes*max(rows, 64)), ceilDiv(trial.Episodes, l.lanes*l.streams))
	l.batch = l.lanes * max(1, waves)
	builtIn := trial.Environment.World != nil && !trial.Environment.External() && !trial.Agent.External()
	l.oneCore = builtIn && (l.streams == 1 || l.lanes <= shareLanes) && ceilDiv(trial.Episodes, l.lanes)*trial.Steps >= shareTurns
	allChildren := trial.Environment.Address == "" && trial.Agent.Address == ""
	l.tryOneCore = !builtIn && allChildren && spec.Reproducible && l.processes == 1
	return l
}
