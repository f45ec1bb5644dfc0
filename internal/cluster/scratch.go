package cluster

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	scratchPrefix = "perturb-worker-"
	scratchLock   = "lock"
)

// scratch is a worker's temporary directory. It is locked while the worker lives,
// which is how another tells that it may be removed.
type scratch struct {
	path string
	lock *flock.Flock
}

func newScratch() (*scratch, error) {
	removeAbandonedScratch()
	for {
		path, err := os.MkdirTemp("", scratchPrefix)
		if err != nil {
			return nil, err
		}
		s := &scratch{path, flock.New(filepath.Join(path, scratchLock))}
		if err := s.lock.Lock(); err != nil {
			s.remove()
			return nil, err
		}
		// Just before it was locked, another worker may have taken it for abandoned.
		if _, err := os.Stat(s.lock.Path()); err == nil {
			return s, nil
		}
		s.remove()
	}
}

func (s *scratch) close() {
	s.remove()
	removeAbandonedScratch()
}

func (s *scratch) remove() {
	_ = os.RemoveAll(s.path) // Windows keeps the lock file until it is closed.
	_ = s.lock.Close()
	if err := os.RemoveAll(s.path); err != nil {
		slog.Warn(err.Error())
	}
}

// removeAbandonedScratch removes what killed workers left on this machine.
func removeAbandonedScratch() {
	entries, _ := os.ReadDir(os.TempDir()) // What cannot be listed cannot be removed.
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		path := filepath.Join(os.TempDir(), entry.Name())
		// Without O_CREATE, so a directory that no worker made is left alone.
		s := &scratch{path, flock.New(filepath.Join(path, scratchLock), flock.SetFlag(os.O_RDWR))}
		if abandoned, _ := s.lock.TryLock(); abandoned {
			s.remove()
		}
	}
}
