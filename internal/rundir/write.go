package rundir

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

const (
	temporaryExtension = ".tmp"
	// filesAtOnce lets some wait for the disk while others compute. A file of steps
	// holds about 20 MB meanwhile, so it does not grow with the cores.
	filesAtOnce = 4
)

// Write makes a file appear whole, by rename, and puts it on the disk. The name
// is relative to the directory.
func (d *Dir) Write(name string, fill func(io.Writer) error) error {
	return d.WriteAll(map[string]func(io.Writer) error{name: fill})
}

// WriteAll is like Write for several files. They are filled and synced at the
// same time, which lets the disk commit them together.
func (d *Dir) WriteAll(files map[string]func(io.Writer) error) error {
	parents := map[string]bool{}
	for name := range files {
		for parent := filepath.Dir(name); !parents[parent]; parent = filepath.Dir(parent) {
			parents[parent] = true
			if _, err := os.Stat(d.Join(parent)); err == nil {
				break
			}
		}
		if err := os.MkdirAll(d.Join(filepath.Dir(name)), 0o777); err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(filesAtOnce)
	for name, fill := range files {
		group.Go(func() error {
			if err := d.place(name, fill); err != nil {
				return fmt.Errorf("writing %s: %w", d.Join(name), err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for parent := range parents {
		if err := syncDir(d.Join(parent)); err != nil {
			return err
		}
	}
	return nil
}

func (d *Dir) place(name string, fill func(io.Writer) error) error {
	// A reader that writes, as `report` does, cannot count on the work directory.
	temporary := d.Join(workDir, rand.Text()+temporaryExtension)
	if d.lock == nil {
		temporary = d.Join("." + filepath.Base(temporary))
	}
	file, err := os.Create(temporary)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err == nil {
		err = os.Rename(temporary, d.Join(name))
	}
	if err != nil {
		_ = os.Remove(temporary) // The first error is the one to tell.
	}
	return err
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" { // It cannot, and NTFS journals a rename by itself.
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// Bytes returns a function that fills a file with data.
func Bytes(data []byte) func(io.Writer) error {
	return func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	}
}

// WriteFiles is like WriteAll for contents that are at hand.
func (d *Dir) WriteFiles(files map[string][]byte) error {
	fills := map[string]func(io.Writer) error{}
	for name, data := range files {
		fills[name] = Bytes(data)
	}
	return d.WriteAll(fills)
}

// WriteJSON is like Write for a value.
func (d *Dir) WriteJSON(name string, value any) error {
	return d.Write(name, func(out io.Writer) error { return EncodeJSON(out, value) })
}

// EncodeJSON writes a value as the directory's files have it.
func EncodeJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
