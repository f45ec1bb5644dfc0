package rundir

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Cluster says how to reach the broker that a run was submitted to. It holds
// no secret.
type Cluster struct {
	URL string `json:"url"`
	// TLS and CredentialsFile are paths on the submitter's machine.
	TLS             string `json:"tls,omitempty"`
	CredentialsFile string `json:"credentials_file,omitempty"`
}

// ErrBadParcel marks a parcel that is not what [Dir.Pack] makes of the trial.
var ErrBadParcel = errors.New("the result is refused")

const (
	maxTrialFileBytes = 64 << 20
	maxParts          = 1 << 20
	// batchBytes is how much of a parcel's small files is gathered, so that the
	// disk commits them together.
	batchBytes = 1 << 20
)

// JournalPath returns the relative path of a trial's journal.
func JournalPath(trial int) string {
	return filepath.ToSlash((&Dir{}).journalPath(trial))
}

// AttachmentPath is the relative path of the file that names a run's queue while
// the broker holds one.
const AttachmentPath = workDir + "/cluster.json"

// Scratch makes a directory to play a trial in that could be played again. It has
// no manifest and no lock, since nothing will ever open it.
func Scratch(path string) (*Dir, error) {
	d := &Dir{Path: path}
	return d, os.MkdirAll(d.Join(workDir), 0o777)
}

// parcelPaths returns the files that a parcel must and may hold after trial.json.
func parcelPaths(index int, t *Trial) (required, optional []string) {
	for part := range t.Parts {
		required = append(required, PartPath(index, part))
	}
	if t.Status != Complete {
		required = append(required, JournalPath(index))
	}
	return required, []string{TrialPath(index, ModelFile), TrialPath(index, GraphFile), TrialPath(index, SnapshotFile)}
}

// Pack writes a saved trial as a parcel: a tar archive of its files, with
// trial.json first. One that is not complete takes its journal along.
func (d *Dir) Pack(out io.Writer, index int) error {
	t, err := d.Trial(index)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(out)
	required, optional := parcelPaths(index, &t)
	for _, name := range slices.Concat([]string{TrialPath(index, TrialFile)}, required, optional) {
		if err := d.packFile(archive, name); err != nil && (!errors.Is(err, fs.ErrNotExist) || !slices.Contains(optional, name)) {
			return err
		}
	}
	return archive.Close()
}

func (d *Dir) packFile(archive *tar.Writer, name string) error {
	file, err := os.Open(d.Join(name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o666})
	}
	if err == nil {
		_, err = io.Copy(archive, file)
	}
	return err
}

// Unpack stores a parcel as [Dir.Save] would have stored its trial, if accept
// has nothing against it. A name in the archive is only ever compared with the
// trial's own, so it can choose no path.
func (d *Dir) Unpack(parcel io.Reader, index int, accept func(*Trial) error) (Outcome, error) {
	archive := tar.NewReader(parcel)
	text, t, err := readTrialFile(archive, index)
	if err == nil {
		err = accept(t)
	}
	if err != nil {
		return Outcome{}, fmt.Errorf("%w: %w", ErrBadParcel, err)
	}
	// The journal, if there is one, holds every row of the files that go here.
	if err := errors.Join(removeIfThere(d.Join(TrialPath(index, TrialFile))), d.RemoveSteps(index)); err != nil {
		return Outcome{}, err
	}
	if err := d.unpackFiles(archive, index, t); err != nil {
		for part := range t.Parts {
			err = errors.Join(err, removeIfThere(d.Join(PartPath(index, part))))
		}
		return Outcome{}, err
	}
	if err := d.Write(TrialPath(index, TrialFile), Bytes(text)); err != nil || t.Status != Complete {
		return t.Outcome, err
	}
	return t.Outcome, removeIfThere(d.journalPath(index))
}

func readTrialFile(archive *tar.Reader, index int) ([]byte, *Trial, error) {
	header, err := archive.Next()
	if err != nil {
		return nil, nil, err
	}
	if want := TrialPath(index, TrialFile); header.Name != want || header.Size > maxTrialFileBytes {
		return nil, nil, fmt.Errorf("it starts with %q of %d bytes, want %s of at most %d", header.Name, header.Size, want, maxTrialFileBytes)
	}
	text, err := io.ReadAll(archive)
	t := new(Trial)
	if err == nil {
		err = json.Unmarshal(text, t)
	}
	switch {
	case err != nil:
	case !slices.Contains([]string{Complete, Failed, Interrupted}, t.Status):
		err = fmt.Errorf("its status is %q", t.Status)
	case t.Parts < 0 || t.Parts > maxParts:
		err = fmt.Errorf("it has %d files of steps, want at most %d", t.Parts, maxParts)
	case t.Environment != nil:
		err = t.Environment.Validate()
	case t.Parts > 0 || t.Status == Complete:
		err = errors.New("it does not describe its environment")
	}
	return text, t, err
}

func (d *Dir) unpackFiles(archive *tar.Reader, index int, t *Trial) error {
	required, optional := parcelPaths(index, t)
	batch, room := map[string][]byte{}, int64(batchBytes)
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && len(required) == 0:
			return d.WriteFiles(batch)
		case errors.Is(err, io.EOF):
			return fmt.Errorf("%w: it lacks %s", ErrBadParcel, required[0])
		case err != nil:
			return fmt.Errorf("%w: %w", ErrBadParcel, err)
		case len(required) > 0 && header.Name == required[0]:
			required = required[1:]
		case !slices.Contains(optional, header.Name):
			return fmt.Errorf("%w: it holds %q, which is no file of trial %d", ErrBadParcel, header.Name, index)
		}
		if header.Size <= room {
			room -= header.Size
			batch[header.Name], err = io.ReadAll(archive)
		} else {
			err = d.Write(header.Name, Copy(archive))
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("%w: %s is cut short", ErrBadParcel, header.Name)
		} else if err != nil {
			return err
		}
	}
}

// Copy returns a function that fills a file from a reader.
func Copy(from io.Reader) func(io.Writer) error {
	return func(out io.Writer) error {
		_, err := io.Copy(out, from)
		return err
	}
}

// RemoveSteps removes a trial's Parquet files, those written since the lock was
// taken too.
func (d *Dir) RemoveSteps(trial int) error {
	for part := 0; ; part++ {
		if err := os.Remove(d.Join(PartPath(trial, part))); errors.Is(err, fs.ErrNotExist) {
			return d.removeParts(trial)
		} else if err != nil {
			return err
		}
	}
}

// Unfinished returns those of some trials that are not complete.
func (r *Result) Unfinished(trials []int) []int {
	return slices.DeleteFunc(slices.Clone(trials), func(i int) bool { return r.Trials[i].Status == Complete })
}
