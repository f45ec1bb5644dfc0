package rundir

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/internal/triallog"
	"github.com/perturb/perturb/model"
)

// The statuses of a trial.
const (
	Complete    = "complete"
	Failed      = "failed"
	Interrupted = "interrupted" // Also of one that has not started, or is still going.
)

// The files of a trial.
const (
	TrialFile    = "trial.json"
	ModelFile    = "model.json"
	GraphFile    = "model.dot"
	SnapshotFile = "snapshot.bin"
)

// Outcome is a trial's entry in result.json.
type Outcome struct {
	Settings   json.RawMessage   `json:"settings"` // The swept keys and their values.
	Status     string            `json:"status"`
	Error      string            `json:"error,omitempty"`
	Steps      int               `json:"steps"` // Actions taken.
	Model      *model.Figures    `json:"model,omitempty"`
	Converged  *bool             `json:"converged,omitempty"`
	Evaluation *agent.Evaluation `json:"evaluation,omitempty"`
	Proposal   *model.Brief      `json:"proposal,omitempty"`
	// Faults counts the events of the trial.
	Faults int `json:"faults,omitempty"`
	// MissingRows counts the rows of a recording that broke its history.
	MissingRows int `json:"missing_rows,omitempty"`
}

// Describe fills in what a model says of itself.
func (o *Outcome) Describe(file *model.File) {
	figures, converged := file.Figures, file.Converged // Copies, so that the file is not kept alive.
	o.Model, o.Converged, o.Proposal = &figures, &converged, file.Brief()
}

// Trial is trial.json: an outcome, and how it came about.
type Trial struct {
	Outcome
	Environment *environment.Spec `json:"environment,omitempty"`
	Rounds      []triallog.Round  `json:"rounds,omitempty"`
	Events      []triallog.Event  `json:"events,omitempty"`
	// Parts counts the trial's files in steps/.
	Parts int `json:"parts,omitempty"`
}

// TrialPath returns the relative path of one of a trial's files.
func TrialPath(trial int, name string) string {
	return path.Join(TrialsDir, fmt.Sprintf("%05d", trial), name)
}

// PartPath returns the relative path of one of a trial's Parquet files.
func PartPath(trial, part int) string {
	return path.Join(StepsDir, fmt.Sprintf("trial-%05d-%04d.parquet", trial, part))
}

func (d *Dir) journalPath(trial int) string {
	return d.Join(workDir, fmt.Sprintf("%05d.journal", trial))
}

// OpenLog creates a trial's journal, or opens it to go on.
func (d *Dir) OpenLog(trial int) (*triallog.Log, error) {
	if err := removeIfThere(d.Join(TrialPath(trial, TrialFile))); err != nil { // It is about to be out of date.
		return nil, err
	}
	log, err := triallog.Open(d.journalPath(trial), true)
	if err != nil {
		return nil, err
	}
	if err := syncDir(d.Join(workDir)); err != nil {
		log.Close()
		return nil, err
	}
	return log, nil
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// TrialOf returns what a journal holds of a trial that is not complete.
func TrialOf(log *triallog.Log) Trial {
	return Trial{
		Outcome:     Outcome{Status: Interrupted, Steps: log.Steps(), Faults: len(log.Events)},
		Environment: log.Spec, Rounds: log.Rounds, Events: log.Events,
	}
}

// Save stores what came of a trial, and adds its model's figures to t. Any of
// learned and parts may be empty. trial.json is written last, and only then is
// the journal of a complete trial removed. A model that is refused fails the
// trial, and the rest is stored all the same.
func (d *Dir) Save(index int, t *Trial, learned agent.Learned, parts []steps.Stream) error {
	files := map[string]func(io.Writer) error{}
	var refused error
	if len(learned.Snapshot) > 0 {
		files[TrialPath(index, SnapshotFile)] = Bytes(learned.Snapshot)
	}
	if len(learned.Model) > 0 {
		files[TrialPath(index, ModelFile)] = Bytes(learned.Model)
		if file, err := d.parseModel(learned.Model); err == nil {
			t.Describe(file)
			files[TrialPath(index, GraphFile)] = Bytes(file.Graphviz())
		} else if !errors.Is(err, model.ErrNotModel) {
			refused = fmt.Errorf("the agent's model is refused: %w", err)
			t.Status, t.Error = Failed, cmp.Or(t.Error, refused.Error())
		}
	}
	for part, stream := range parts {
		files[PartPath(index, part)] = func(out io.Writer) error {
			return steps.WriteParquet(out, steps.SchemaOf(*t.Environment), index, stream)
		}
	}
	if err := d.removeParts(index); err != nil {
		return err
	}
	if err := d.WriteAll(files); err != nil {
		return err
	}
	t.Parts = len(parts)
	if err := d.WriteJSON(TrialPath(index, TrialFile), t); err != nil || t.Status != Complete {
		return cmp.Or(err, refused)
	}
	return removeIfThere(d.journalPath(index))
}

// removeParts removes the Parquet files of an earlier stop, which may have split
// the rows differently. Only a directory that is being resumed can have any.
func (d *Dir) removeParts(trial int) error {
	for _, name := range d.earlierParts[trial] {
		if err := removeIfThere(d.Join(StepsDir, name)); err != nil {
			return err
		}
	}
	return nil
}

// Trial returns what trial.json holds, or fs.ErrNotExist.
func (d *Dir) Trial(index int) (t Trial, err error) {
	err = d.readJSON(TrialPath(index, TrialFile), &t)
	return t, err
}

// View is a trial as it stands, finished or not.
type View struct {
	Trial
	// Dropped is the bytes at the end of the journal that could not be read. In a
	// run that is going on, they may just not be written yet.
	Dropped int64

	dir   *Dir
	index int
	log   *triallog.Log // Nil once the trial is complete, and before it starts.
}

// View opens a trial for reading. Until it has stopped once, its Settings are
// nil; the experiment has them.
func (d *Dir) View(index int) (*View, error) {
	// The journal is opened first, since it goes only after trial.json has come.
	log, err := triallog.Open(d.journalPath(index), false)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	v := &View{dir: d, index: index, log: log}
	switch v.Trial, err = d.Trial(index); {
	case err == nil && v.Status == Complete:
		v.Close()
	case err == nil:
	case !errors.Is(err, fs.ErrNotExist):
		v.Close()
		return nil, err
	case log != nil:
		v.Trial = TrialOf(log)
	default:
		v.Status = Interrupted
	}
	if v.log != nil {
		v.Dropped = log.Dropped()
	}
	return v, nil
}

// Close closes the trial's journal, if it has one.
func (v *View) Close() {
	if v.log != nil {
		v.log.Close()
		v.log = nil
	}
}

// ModelFile returns the trial's newest model, or nil if it has none in our format.
// It may be shared, and must not be changed.
func (v *View) ModelFile() (*model.File, error) {
	var data []byte
	var err error
	if v.log != nil {
		data = v.log.Learned.Model
	} else if data, err = os.ReadFile(v.dir.Join(TrialPath(v.index, ModelFile))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	file, err := v.dir.parseModel(data)
	if len(data) == 0 || errors.Is(err, model.ErrNotModel) {
		return nil, nil
	}
	return file, err
}

// Rows yields the trial's steps from a round on, in the schema of its
// Environment. Earlier rounds are passed over without being read.
func (v *View) Rows(firstRound int) steps.Stream {
	if v.log != nil {
		return v.log.Rows(firstRound, math.MaxInt)
	}
	return func(yield func(*steps.Rows, error) bool) {
		for part := range v.Parts {
			for rows, err := range steps.ReadParquet(v.dir.Join(PartPath(v.index, part)), steps.SchemaOf(*v.Environment), firstRound) {
				if !yield(rows, err) || err != nil {
					return
				}
			}
		}
	}
}
