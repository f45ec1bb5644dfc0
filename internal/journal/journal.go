// Package journal is an append-only file of checksummed records. Whatever befalls
// the end of the file, the records before the damage are read back whole.
//
// The file starts with the line "perturb journal 1". A record is its payload's
// length and then a CRC-32C, both little-endian uint32, followed by the payload.
// The checksum covers the length too, so a stretch of zeros is not a record.
package journal

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	magicName   = "perturb journal "
	magic       = magicName + "1\n"
	headerBytes = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Journal is an open file of records. Its methods may be called at once.
type Journal struct {
	file *os.File
	// Dropped is the number of damaged bytes that were found at the end.
	Dropped int64

	mu     sync.Mutex
	end    int64
	broken error // After a failed write or sync, what is on disk is unknown.

	syncWanted atomic.Int64
	syncing    sync.WaitGroup
}

// Open calls visit for each sound record, with its payload's place in the file;
// the payload is valid only during the call. To write, it creates the file or
// cuts off a damaged end. To read, it changes nothing.
func Open(path string, write bool, visit func(offset int64, payload []byte) error) (*Journal, error) {
	flags := os.O_RDONLY
	if write {
		flags = os.O_RDWR | os.O_CREATE
	}
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return nil, err
	}
	j := &Journal{file: file}
	if err = j.scan(visit); err != nil {
		err = fmt.Errorf("%s: at byte %d: %w", path, j.end, err)
	}
	if err == nil && write && j.Dropped > 0 {
		err = file.Truncate(j.end)
	}
	if err == nil && write && j.end == 0 {
		_, err = file.WriteAt([]byte(magic), 0)
		j.end = int64(len(magic))
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return j, nil
}

func (j *Journal) scan(visit func(int64, []byte) error) error {
	info, err := j.file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	defer func() { j.Dropped = info.Size() - j.end }()
	in := bufio.NewReaderSize(io.NewSectionReader(j.file, 0, info.Size()), 1<<16)
	payload := make([]byte, len(magic))
	if _, err := io.ReadFull(in, payload); err != nil {
		return unlessShort(err)
	}
	if start := string(payload); start != magic {
		// Only a file that never got its first line is ours to start afresh.
		if written := strings.TrimRight(start, "\x00"); strings.HasPrefix(magic, written) {
			return nil
		}
		return fmt.Errorf("the file starts with %q, want %q", start, magic)
	}
	j.end = int64(len(magic))
	for header := make([]byte, headerBytes); ; {
		if _, err := io.ReadFull(in, header); err != nil {
			return unlessShort(err)
		}
		size := int64(binary.LittleEndian.Uint32(header))
		if size > info.Size()-j.end-headerBytes {
			return nil
		}
		payload = slices.Grow(payload[:0], int(size))[:size]
		if _, err := io.ReadFull(in, payload); err != nil {
			return unlessShort(err)
		}
		if checksum(header[:4], payload) != binary.LittleEndian.Uint32(header[4:]) {
			return nil
		}
		if err := visit(j.end+headerBytes, payload); err != nil {
			return err
		}
		j.end += headerBytes + size
	}
}

func unlessShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

func checksum(length []byte, parts ...[]byte) uint32 {
	sum := crc32.Checksum(length, castagnoli)
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli, part)
	}
	return sum
}

// Append adds a record whose payload is the parts joined, and returns the
// payload's place. It is safe from a crash of the machine only after Sync.
func (j *Journal) Append(parts ...[]byte) (int64, error) {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if size > math.MaxUint32 {
		return 0, fmt.Errorf("a record of %d bytes is too large for the journal", size)
	}
	header := binary.LittleEndian.AppendUint32(nil, uint32(size))
	header = binary.LittleEndian.AppendUint32(header, checksum(header, parts...))
	parts = append([][]byte{header}, parts...)
	if size < 1<<16 { // Copying is cheaper than more system calls.
		parts = [][]byte{slices.Concat(parts...)}
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	start := j.end
	for _, part := range parts {
		if j.broken == nil {
			_, j.broken = j.file.WriteAt(part, j.end)
			j.end += int64(len(part))
		}
	}
	return start + headerBytes, j.broken
}

// Sync puts every record so far on the disk.
func (j *Journal) Sync() error {
	err := j.file.Sync()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.broken == nil {
		j.broken = err
	}
	return j.broken
}

// SyncSoon starts putting every record so far on the disk, and does not wait.
// If that fails, the next Append or Sync says so.
func (j *Journal) SyncSoon() {
	if j.syncWanted.Add(1) > 1 {
		return // The goroutine that is at it will go round again.
	}
	j.syncing.Go(func() {
		for served := int64(0); ; {
			if served = j.syncWanted.Add(-served); served == 0 {
				return
			}
			_ = j.Sync()
		}
	})
}

// ReadAt fills into from a place in the file.
func (j *Journal) ReadAt(into []byte, offset int64) error {
	_, err := j.file.ReadAt(into, offset)
	return err
}

// Close closes the file.
func (j *Journal) Close() error {
	j.syncing.Wait()
	return j.file.Close()
}
