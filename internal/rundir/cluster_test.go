package rundir

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/space"
)

// parcelOf makes a parcel of trial 1 whose other files are large enough to be
// written one by one.
func parcelOf(t *testing.T, trial Trial, names ...string) []byte {
	var parcel bytes.Buffer
	archive := tar.NewWriter(&parcel)
	content, err := json.Marshal(trial)
	for _, name := range append([]string{TrialPath(1, TrialFile)}, names...) {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}), Bytes(content)(archive))
		content = make([]byte, batchBytes+1)
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return parcel.Bytes()
}

func TestAParcelWritesOnlyItsOwnTrial(t *testing.T) {
	spec := &environment.Spec{Observations: space.Space{{Name: "x"}}, Actions: space.Space{{Name: "a", Levels: []float64{0}}}}
	trial := func(status string, parts int) Trial {
		return Trial{Outcome: Outcome{Status: status}, Environment: spec, Parts: parts}
	}
	root := t.TempDir()
	dir, err := Create(filepath.Join(root, "run"), Manifest{Command: Run, Trials: 2}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	files := func() (names []string) {
		_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			if !entry.IsDir() {
				names = append(names, name)
			}
			return err
		})
		return names
	}
	unpack := func(parcel []byte, index int) error {
		_, err := dir.Unpack(bytes.NewReader(parcel), index, func(*Trial) error { return nil })
		return err
	}
	empty, part := files(), PartPath(1, 0)
	whole := parcelOf(t, trial(Complete, 1), part)
	for name, parcel := range map[string][]byte{
		"a path outside":           parcelOf(t, trial(Complete, 1), part, "../outside"),
		"an absolute path":         parcelOf(t, trial(Complete, 1), part, filepath.ToSlash(filepath.Join(root, "outside"))),
		"the experiment":           parcelOf(t, trial(Complete, 0), ExperimentFile),
		"another trial's steps":    parcelOf(t, trial(Complete, 1), PartPath(0, 0)),
		"a part too many":          parcelOf(t, trial(Complete, 1), part, PartPath(1, 1)),
		"a part too few":           parcelOf(t, trial(Complete, 2), part),
		"a failure and no journal": parcelOf(t, trial(Failed, 1), part),
		"an unknown status":        parcelOf(t, trial("fine", 0)),
		"steps of no environment":  parcelOf(t, Trial{Outcome: Outcome{Status: Complete}, Parts: 1}, part),
		"half an archive":          whole[:len(whole)/2],
		"nothing":                  nil,
	} {
		if err := unpack(parcel, 1); !errors.Is(err, ErrBadParcel) || !slices.Equal(files(), empty) {
			t.Fatalf("%s gave %v and left %v", name, err, files())
		}
	}
	if err := unpack(whole, 0); !errors.Is(err, ErrBadParcel) {
		t.Errorf("another trial's parcel gave %v", err)
	}

	// A later result leaves none of an earlier one's steps, which would count twice.
	if err := errors.Join(unpack(parcelOf(t, trial(Interrupted, 2), part, PartPath(1, 1), JournalPath(1)), 1), unpack(whole, 1)); err != nil {
		t.Fatal(err)
	}
	if got, want := files(), append(empty, "run/"+part, "run/"+TrialPath(1, TrialFile)); !slices.Equal(got, want) {
		t.Errorf("the directory holds %v, want %v", got, want)
	}
}
