// Package rundir is the run directory: its layout, its lock, and files that
// appear whole or not at all. docs/run-directory.md gives the format.
package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/perturb/perturb/internal/cli"
)

// Format is the version of the directory's format that this release writes. It
// reads every version up to that.
const Format = 1

// The entries of a run directory.
const (
	ManifestFile   = "manifest.json"
	ExperimentFile = "experiment.yaml"
	ResultFile     = "result.json"
	ReportFile     = "report.html"
	StepsDir       = "steps"
	TrialsDir      = "trials"
	InputsDir      = "inputs"
	workDir        = "work"
	lockFile       = "lock"
)

// The commands that make a run directory.
const (
	Run   = "run"
	Solve = "solve"
	Fit   = "fit"
)

// Manifest says what a directory is.
type Manifest struct {
	Format  int       `json:"format"`
	Command string    `json:"command"`
	Build   string    `json:"build"`
	Created time.Time `json:"created"`
	Trials  int       `json:"trials"`
	// Source is the experiment or data file that the directory was made from.
	Source string `json:"source"`
	// Identity is what the environment said it is, such as a device's serial number.
	Identity string `json:"identity,omitempty"`
	// Cluster is where the trials are played, unless that is here.
	Cluster *Cluster `json:"cluster,omitempty"`
}

// Dir is an open run directory.
type Dir struct {
	Path     string
	Manifest Manifest

	lock         *flock.Flock     // Nil while only reading.
	earlierParts map[int][]string // What steps/ held when the lock was taken, by trial.
	lastModel    atomic.Pointer[parsedModel]
}

// CheckFree refuses a path that holds something.
func CheckFree(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cli.Invalid(fmt.Errorf("--out: %w", err))
	}
	for _, entry := range entries {
		if entry.Name() == lockFile {
			continue
		}
		remedy := "give a new or empty directory"
		if _, err := Open(path); err == nil {
			remedy += ", or go on with: orchestrator resume " + cli.CommandLine(path)
		}
		return cli.Invalid(fmt.Errorf("--out: %s already holds %s; %s", path, entry.Name(), remedy))
	}
	return nil
}

// Create makes a directory and locks it. An empty path means a new one under
// runs/. The files, by their relative paths, are on disk before the manifest is,
// whose Format, Build and Created are filled in here.
func Create(path string, manifest Manifest, files map[string][]byte) (_ *Dir, err error) {
	manifest.Format, manifest.Build, manifest.Created = Format, cli.Build(), time.Now().UTC().Truncate(time.Second)
	if path == "" {
		path, err = makeNew(manifest)
	} else if err = CheckFree(path); err == nil {
		err = os.MkdirAll(path, 0o777)
	}
	if err != nil {
		return nil, cli.Invalid(err)
	}
	d := &Dir{Path: path, Manifest: manifest}
	if err := d.takeLock(); err != nil {
		return nil, err
	}
	// Another run may have come and gone before the lock was ours.
	if err = CheckFree(path); err == nil {
		err = d.fill(files)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func makeNew(manifest Manifest) (string, error) {
	if err := os.MkdirAll("runs", 0o777); err != nil {
		return "", err
	}
	source := filepath.Base(manifest.Source)
	stem := filepath.Join("runs", manifest.Created.Local().Format("20060102-150405-")+strings.TrimSuffix(source, filepath.Ext(source)))
	for path, n := stem, 2; ; path, n = fmt.Sprintf("%s-%d", stem, n), n+1 {
		if err := os.Mkdir(path, 0o777); !errors.Is(err, fs.ErrExist) {
			return path, err
		}
	}
}

func (d *Dir) fill(files map[string][]byte) error {
	dirs := []string{workDir, TrialsDir}
	if d.Manifest.Command == Run {
		dirs = append(dirs, StepsDir)
	}
	for _, name := range dirs {
		if err := os.Mkdir(d.Join(name), 0o777); err != nil {
			return err
		}
	}
	if err := d.WriteFiles(files); err != nil {
		return err
	}
	return d.WriteJSON(ManifestFile, d.Manifest)
}

// Open opens a directory to read it, whether or not a run is writing it.
func Open(path string) (*Dir, error) {
	d := &Dir{Path: path}
	if err := d.readJSON(ManifestFile, &d.Manifest); errors.Is(err, fs.ErrNotExist) {
		return nil, cli.Invalid(fmt.Errorf("%s is not a run directory: it has no %s", path, ManifestFile))
	} else if err != nil {
		return nil, cli.Invalid(err)
	}
	if format := d.Manifest.Format; format < 1 || format > Format {
		return nil, cli.Invalid(fmt.Errorf("%s has the format %d, from perturb %s; this release reads formats up to %d", path, format, d.Manifest.Build, Format))
	}
	if d.Manifest.Trials < 1 {
		return nil, cli.Invalid(fmt.Errorf("%s: trials is %d, want at least 1", d.Join(ManifestFile), d.Manifest.Trials))
	}
	return d, nil
}

// Lock makes this process the directory's only writer, until Close or its end.
// It clears away the half-written files of the writer before.
func (d *Dir) Lock() error {
	if err := d.takeLock(); err != nil {
		return err
	}
	entries, _ := os.ReadDir(d.Join(workDir)) // A finished run has no such directory.
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == temporaryExtension {
			if err := os.Remove(d.Join(workDir, entry.Name())); err != nil {
				return err
			}
		}
	}
	d.earlierParts = map[int][]string{}
	entries, _ = os.ReadDir(d.Join(StepsDir)) // Only `run` makes it.
	for _, entry := range entries {
		var trial int
		if _, err := fmt.Sscanf(entry.Name(), "trial-%d-", &trial); err == nil {
			d.earlierParts[trial] = append(d.earlierParts[trial], entry.Name())
		}
	}
	return os.MkdirAll(d.Join(workDir), 0o777)
}

func (d *Dir) takeLock() error {
	lock := flock.New(d.Join(lockFile))
	if ours, err := lock.TryLock(); err != nil {
		return cli.Invalid(fmt.Errorf("%s cannot be written: %w", d.Path, err))
	} else if !ours {
		return cli.Invalid(fmt.Errorf("%s is in use by another process", d.Path))
	}
	d.lock = lock
	return nil
}

// Close lets go of the lock, if it is held.
func (d *Dir) Close() {
	if d.lock != nil {
		_ = os.Remove(d.Join(workDir)) // It stays while it holds a journal.
		_ = d.lock.Close()             // The process's end would free it too.
		d.lock = nil
	}
}

// Join returns the path of something in the directory.
func (d *Dir) Join(names ...string) string {
	return filepath.Join(append([]string{d.Path}, names...)...)
}

func (d *Dir) readJSON(name string, into any) error {
	data, err := os.ReadFile(d.Join(name))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", d.Join(name), err)
	}
	return nil
}
