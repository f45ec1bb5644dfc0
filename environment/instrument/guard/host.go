package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/perturb/perturb/environment/instrument/internal/notice"
	"github.com/perturb/perturb/transport"
)

// StateVariable names the environment variable that moves the directory of locks
// and halts. Guards exclude each other only if they share that directory.
const StateVariable = "PERTURB_STATE"

// grace is how long a device in use is waited for, since its holder may be about
// to notice that its client has gone.
const grace = 2 * time.Second

// host is what the guards of all processes and users on this host know of one
// device. The methods that a rehearsal reaches do nothing on a nil host.
type host struct {
	device    string
	dir, name string
	held      *flock.Flock // For as long as a guard has the device.
	leaving   *flock.Flock // While it is on its way to the safe state.

	mu        sync.Mutex
	root      *os.Root // Confines writes, as others may write to the directory too.
	positions *os.File
	unsaved   string // A halt that could not be written down.
}

func newHost(device string) *host {
	dir := "/var/tmp/perturb" // Unlike /tmp, it outlasts a restart.
	if runtime.GOOS == "windows" {
		dir = filepath.Join(os.Getenv("ProgramData"), "perturb")
	}
	h := &host{device: device, dir: cmp.Or(os.Getenv(StateVariable), dir), name: url.QueryEscape(device)}
	h.held, h.leaving = h.lock(".lock"), h.lock(".leaving")
	return h
}

func (h *host) path(suffix string) string { return filepath.Join(h.dir, h.name+suffix) }

func (h *host) lock(suffix string) *flock.Flock {
	return flock.New(h.path(suffix), flock.SetPermissions(0o644))
}

func (h *host) claim(ctx context.Context) (err error) {
	if h.root != nil {
		return nil
	}
	if _, err := os.Stat(h.dir); errors.Is(err, fs.ErrNotExist) && os.MkdirAll(h.dir, 0o777) == nil {
		_ = os.Chmod(h.dir, 0o777) // Past the umask; if it fails, only other users are shut out.
	}
	root, err := os.OpenRoot(h.dir)
	if err != nil {
		return fmt.Errorf("the device cannot be locked: %w; set %s to a directory that you may write to", err, StateVariable)
	}
	if err := h.await(ctx, "another envd or run on this host", h.held.TryLock); err != nil {
		return errors.Join(err, root.Close())
	}
	h.root = root
	return nil
}

// await tries until it succeeds, or until the holder has not been leaving for a
// whole grace period.
func (h *host) await(ctx context.Context, holder string, try func() (bool, error)) error {
	for deadline, told := time.Now().Add(grace), false; ; {
		if got, err := try(); got || err != nil {
			return err
		}
		probe := h.lock(".leaving")
		if free, err := probe.TryRLock(); free {
			_ = probe.Unlock() // Closing the file unlocks it in any case.
		} else if err == nil {
			deadline = time.Now().Add(grace)
			if !told {
				notice.Log(slog.LevelWarn, "waiting for the device's last user to bring it to its safe state", "device", h.device)
				told = true
			}
		}
		if time.Now().After(deadline) {
			return transport.Errorf(transport.ErrExhausted, "the device %s is in use by %s", h.device, holder)
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}

// announceLeaving makes those who want the device wait for it. It is a courtesy,
// so failure is ignored.
func (h *host) announceLeaving() {
	// One who waits holds the lock for an instant, to see whether it is free.
	for try := 0; h != nil && try < 20; try++ {
		if got, err := h.leaving.TryLock(); got || err != nil {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func (h *host) left() {
	if h != nil {
		_ = h.leaving.Unlock() // Closing the file unlocks it in any case.
	}
}

func (h *host) release() error {
	if h.root == nil {
		return nil
	}
	h.closePositions()
	err := errors.Join(h.root.Close(), h.leaving.Unlock(), h.held.Unlock())
	h.root = nil
	return err
}

// halt keeps the first cause.
func (h *host) halt(cause error) {
	if h == nil {
		return
	}
	text := fmt.Sprintf("%s: %v", time.Now().Format(time.DateTime), cause)
	file, err := h.root.OpenFile(h.name+".halt", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err == nil {
		_, err = fmt.Fprintln(file, text)
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		notice.Log(slog.LevelError, "the halt could not be saved, and lasts only as long as this process", "error", err)
		h.setUnsaved(text)
	}
}

func (h *host) setUnsaved(text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unsaved = text
}

func (h *host) halted() error {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	saved, err := os.ReadFile(h.path(".halt"))
	if errors.Is(err, fs.ErrNotExist) && h.unsaved == "" {
		return nil
	}
	return fmt.Errorf("the device %s is halted since %s. Check it, then go on with `orchestrator resume DIR` or, if there is no run to resume, delete %s",
		h.device, cmp.Or(strings.TrimSpace(string(saved)), h.unsaved, "an earlier fault"), h.path(".halt"))
}

func (h *host) liftHalt() error {
	h.setUnsaved("")
	if err := h.root.Remove(h.name + ".halt"); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// positions is what the next guard needs to know if this one is killed.
type positions struct {
	Version int                `json:"version"`
	Running bool               `json:"running"`
	Outputs map[string]float64 `json:"outputs"` // Those that cannot be read back.
}

func (h *host) load() (p positions) {
	if h == nil {
		return p
	}
	file, err := h.root.Open(h.name + ".json")
	if err != nil {
		return p
	}
	defer file.Close()
	if json.NewDecoder(file).Decode(&p) != nil || p.Version != 1 {
		return positions{}
	}
	return p
}

// save overwrites the file in place, which is quick enough for every write of a
// ramp. The decoder never reaches what is left of a longer text.
func (h *host) save(p positions) (err error) {
	if h == nil {
		return nil
	}
	if h.positions == nil || !p.Running {
		h.closePositions()
		_ = h.root.Remove(h.name + ".json") // It may be absent, or another user's.
		if !p.Running && len(p.Outputs) == 0 {
			return nil
		}
		if h.positions, err = h.root.Create(h.name + ".json"); err != nil {
			return err
		}
	}
	p.Version = 1
	text, err := json.Marshal(p)
	if err == nil {
		_, err = h.positions.WriteAt(text, 0)
	}
	return err
}

func (h *host) closePositions() {
	if h.positions != nil {
		_ = h.positions.Close() // Each write was checked.
		h.positions = nil
	}
}
