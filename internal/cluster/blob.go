package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// pieceBytes is the size of one object. The client sends a whole object without
// waiting for the broker and cannot go on with one after a restart, so a long
// file goes as many: that bounds memory at both ends and in the broker, and what
// a broken connection costs.
const pieceBytes = 2 << 20

// blob is a file in a run's object store.
type blob struct {
	Name   string `json:"name"`
	Pieces int    `json:"pieces"`
}

func (b *blob) piece(n int) string { return fmt.Sprintf("%s.%d", b.Name, n) }

var (
	// errUnfetched marks a blob that the broker did not give whole.
	errUnfetched = errors.New("cannot fetch from the object store")
	errOversized = errors.New("an object is larger than a piece")
)

// transferTimeout allows for a link as slow as 50 kB/s.
func transferTimeout(bytes int) time.Duration {
	return requestTimeout + time.Duration(bytes)*20*time.Microsecond
}

// store is a run's object store.
type store struct {
	broker  *Broker
	objects jetstream.ObjectStore
}

// put stores what fill writes.
func (s store) put(ctx context.Context, fill func(io.Writer) error) (*blob, error) {
	w := &blobWriter{store: s, ctx: ctx, blob: blob{Name: rand.Text()}}
	err := fill(w)
	if err == nil {
		err = w.flush()
	}
	if err != nil {
		s.remove(ctx, &w.blob)
		return nil, err
	}
	return &w.blob, nil
}

type blobWriter struct {
	store
	ctx     context.Context
	blob    blob
	pending []byte
}

func (w *blobWriter) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		n := min(len(data)-written, pieceBytes-len(w.pending))
		w.pending, written = append(w.pending, data[written:written+n]...), written+n
		if len(w.pending) == pieceBytes {
			err = w.flush()
		}
	}
	return written, err
}

func (w *blobWriter) flush() error {
	size := len(w.pending)
	if size == 0 {
		return nil
	}
	// Heartbeats share the connection, and must not queue behind many pieces.
	if err := w.broker.uploading.Acquire(w.ctx, int64(size)); err != nil {
		return err
	}
	defer w.broker.uploading.Release(int64(size))
	err := w.broker.retry(w.ctx, transferTimeout(size), func(ctx context.Context) error {
		_, err := w.objects.PutBytes(ctx, w.blob.piece(w.blob.Pieces), w.pending)
		return err
	})
	if err == nil {
		w.blob.Pieces, w.pending = w.blob.Pieces+1, w.pending[:0]
	}
	return err
}

// open returns a reader that gives no byte before its piece's digest is checked.
func (s store) open(ctx context.Context, b *blob) io.Reader {
	return &blobReader{store: s, ctx: ctx, blob: b}
}

// get returns a blob that is no larger than limit.
func (s store) get(ctx context.Context, b *blob, limit int) ([]byte, error) {
	if b.Pieces > limit/pieceBytes {
		return nil, fmt.Errorf("a file is larger than the limit of %d MiB", limit>>20)
	}
	return io.ReadAll(s.open(ctx, b))
}

type blobReader struct {
	store
	ctx     context.Context
	blob    *blob
	fetched int
	piece   bytes.Buffer
}

func (r *blobReader) Read(into []byte) (int, error) {
	for r.piece.Len() == 0 && r.fetched < r.blob.Pieces {
		if err := r.broker.retry(r.ctx, transferTimeout(pieceBytes), r.fetch, errOversized); err != nil {
			return 0, fmt.Errorf("%w: %w", errUnfetched, err)
		}
		r.fetched++
	}
	return r.piece.Read(into)
}

func (r *blobReader) fetch(ctx context.Context) error {
	object, err := r.objects.Get(ctx, r.blob.piece(r.fetched))
	if err != nil {
		return err
	}
	// A read that is waiting for the broker heeds ctx's deadline but not its
	// cancelling, and cannot be closed meanwhile. So it may have to be left behind,
	// with the buffer.
	piece, done := r.piece, make(chan error, 1)
	piece.Reset()
	r.piece = bytes.Buffer{}
	go func() {
		defer object.Close()
		_, err := piece.ReadFrom(io.LimitReader(object, pieceBytes+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err = <-done:
	}
	if err == nil && piece.Len() > pieceBytes {
		err = errOversized
	}
	if err == nil {
		r.piece = piece
	}
	return err
}

// remove frees a blob's space early. What it fails to remove goes with the run.
func (s store) remove(ctx context.Context, b *blob) {
	for n := 0; b != nil && n < b.Pieces; n++ {
		if s.broker.try(ctx, requestTimeout, func(ctx context.Context) error { return s.objects.Delete(ctx, b.piece(n)) }) != nil {
			return
		}
	}
}
