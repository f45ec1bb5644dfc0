package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/perturb/perturb/internal/rundir"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func TestBlobsComeBackWholeAndLeaveNoBytes(t *testing.T) {
	_, b := startBroker(t)
	ctx, q := bounded(t), offerRun(t, b, "A", thisVersion(), "")
	for _, size := range []int{0, 1, pieceBytes - 1, pieceBytes, 2*pieceBytes + 1} {
		want := noise(size)
		stored := must(q.put(ctx, rundir.Bytes(want)))(t)
		if got := must(q.get(ctx, stored, 3*pieceBytes))(t); !bytes.Equal(got, want) {
			t.Errorf("%d bytes came back as %d others", size, len(got))
		}
		q.remove(ctx, stored)
	}
	if left := must(q.objects.Status(ctx))(t).Size(); left > 10_000 {
		t.Errorf("the store still holds %d bytes", left)
	}
	if _, err := q.get(ctx, &blob{Pieces: 2}, pieceBytes); err == nil {
		t.Error("a blob past the limit was fetched")
	}
}

func TestATransferGoesOnAfterARestart(t *testing.T) {
	server, b := startBroker(t)
	ctx, q, want := bounded(t), offerRun(t, b, "A", thisVersion(), ""), noise(2*pieceBytes+5)
	stored := must(q.put(ctx, func(out io.Writer) error {
		_, before := out.Write(want[:pieceBytes+1])
		restart := server.Restart()
		_, after := out.Write(want[pieceBytes+1:])
		return errors.Join(before, restart, after)
	}))(t)
	reader, head := q.open(ctx, stored), make([]byte, 10)
	must(io.ReadFull(reader, head))(t)
	if err := server.Restart(); err != nil {
		t.Fatal(err)
	}
	if got := append(head, must(io.ReadAll(reader))(t)...); !bytes.Equal(got, want) {
		t.Errorf("%d bytes came back as %d others", len(want), len(got))
	}
}

func TestOneOfManyWinsAClaim(t *testing.T) {
	_, b := startBroker(t)
	ctx, q := bounded(t), offerRun(t, b, "A", thisVersion(), "")
	subject := q.id.stored("claim", 0, 1)
	for round := range 3 {
		before, errs := must(q.readClaim(ctx, subject))(t), make([]error, 8)
		rival := func(k int) holder { return holder{Dir: fmt.Sprint(round, "/", k)} }
		var group sync.WaitGroup
		for k := range errs {
			group.Go(func() { errs[k] = q.extendClaim(ctx, subject, before, rival(k)) })
		}
		group.Wait()
		holders := must(q.readClaim(ctx, subject))(t).Holders
		if len(holders) != round+1 {
			t.Fatalf("after %d rounds the holders are %v", round+1, holders)
		}
		for k, err := range errs {
			if won := holders[round] == rival(k); won != (err == nil) || !won && !errors.Is(err, errHeld) {
				t.Errorf("%v was told %v, and the holders are %v", rival(k), err, holders)
			}
		}
		if err := q.extendClaim(ctx, subject, before, holders[round]); err != nil {
			t.Errorf("the winner, repeating its request: %v", err)
		}
	}
}

func TestWhichResultsAreStored(t *testing.T) {
	files := &blob{}
	for _, c := range []struct {
		name         string
		reproducible bool
		status       string
		state        trialState
		result       result
		want         bool
	}{
		{"the first", false, rundir.Interrupted, trialState{ticket: 5}, result{Ticket: 5, Status: rundir.Complete, Parcel: files}, true},
		{"one from before the submitter attached", false, rundir.Failed, trialState{}, result{Ticket: 5, Status: rundir.Failed, Parcel: files}, true},
		{"any after completion", true, rundir.Complete, trialState{ticket: 5}, result{Ticket: 9, Status: rundir.Complete, Parcel: files}, false},
		{"a repeat", false, rundir.Failed, trialState{ticket: 5, answered: 5, hasFiles: true}, result{Ticket: 5, Status: rundir.Failed, Parcel: files}, false},
		{"a loss after the files", false, rundir.Failed, trialState{ticket: 5, answered: 5, hasFiles: true}, result{Ticket: 5, Status: rundir.Failed}, false},
		{"the files after a loss", false, rundir.Failed, trialState{ticket: 5, answered: 5}, result{Ticket: 5, Status: rundir.Complete, Parcel: files}, true},
		{"an older journal", true, rundir.Interrupted, trialState{ticket: 9}, result{Ticket: 5, Status: rundir.Interrupted, Parcel: files}, false},
		{"an older task, complete", true, rundir.Interrupted, trialState{ticket: 9}, result{Ticket: 5, Status: rundir.Complete, Parcel: files}, true},
	} {
		s := &submission{
			queue: &queue{offer: offer{Reproducible: c.reproducible}}, trials: map[int]*trialState{0: &c.state},
			result: &rundir.Result{Trials: []rundir.Outcome{{Status: c.status}}},
		}
		if got := s.isNews(&c.result); got != c.want {
			t.Errorf("%s: stored is %v, want %v", c.name, got, c.want)
		}
	}
}

func TestNoSecretStaysInAnAddress(t *testing.T) {
	for given, want := range map[string]string{
		"broker:4222":                         "nats://broker:4222",
		"tls://me:secret@a:1, nats://token@b": "tls://a:1,nats://b",
		"nats://me:sec/ret@a:1":               "",
		"nats://me:12#secret@a:1":             "",
		"nats://a:1,":                         "",
	} {
		got, err := withoutSecrets(given)
		if got != want || (err == nil) != (want != "") || err != nil && bytes.Contains([]byte(err.Error()), []byte("ret")) {
			t.Errorf("%q gave %q, %v; want %q", given, got, err, want)
		}
	}
}
