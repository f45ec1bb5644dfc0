package triallog

import (
	"bytes"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/internal/steps"
	"github.com/perturb/perturb/space"
)

var coin = environment.Spec{Observations: space.Space{{Name: "side", Labels: []string{"heads", "tails"}}}, Reproducible: true}

func begin(t testing.TB, path string) *Log {
	log, err := Open(path, true)
	if err == nil {
		err = log.Begin(coin)
	}
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func tosses(piece space.Piece, sides []byte) *steps.Rows {
	return &steps.Rows{Pieces: []space.Piece{piece}, Columns: [][]byte{sides, nil, nil, nil}}
}

func TestALongEpisodeComesBackInBoundedChunks(t *testing.T) {
	const sliceRows, slices = 1_000_003, 5
	log := begin(t, filepath.Join(t.TempDir(), "journal"))
	defer log.Close()
	var want, got []byte
	write := log.Batch(Span{1, 0, 1})
	for i := range slices {
		sides := bytes.Repeat([]byte{byte(i % 2)}, sliceRows)
		want = append(want, sides...)
		if err := write(tosses(space.Piece{FirstStep: i * sliceRows, Rows: sliceRows}, sides)); err != nil {
			t.Fatal(err)
		}
	}
	for rows, err := range log.Rows(1, 1) {
		if err != nil {
			t.Fatal(err)
		}
		piece := rows.Pieces[0]
		last := piece.FirstStep+piece.Rows == len(want)
		if len(rows.Pieces) != 1 || piece.FirstStep != len(got) || piece.Rows > chunkBytes || (piece.Ending == space.Interrupted) != last {
			t.Fatalf("after %d rows came %+v", len(got), rows.Pieces)
		}
		got = append(got, rows.Columns[0]...)
	}
	if !bytes.Equal(got, want) {
		t.Errorf("read %d rows that differ from the %d written", len(got), len(want))
	}
}

func TestRoundsAndEventsComeBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	log := begin(t, path)
	log.Note(Retry, "lost")
	if err := log.EndRound(&agent.Evaluation{Steps: 7}, agent.Learned{Snapshot: []byte("snapshot"), Model: []byte("{}")}); err != nil {
		t.Fatal(err)
	}
	log.Close()

	log = begin(t, path)
	defer log.Close()
	if log.Rounds[0].Evaluation.Steps != 7 || string(log.Learned.Snapshot) != "snapshot" || string(log.Learned.Model) != "{}" || log.Events[0].Message != "lost" {
		t.Errorf("read back %+v, %q and %+v", log.Rounds, log.Learned, log.Events)
	}
	other := coin
	other.Identity = "another coin"
	if err := log.Begin(other); err == nil || !strings.Contains(err.Error(), "another coin") {
		t.Errorf("going on with another environment gave %v", err)
	}
}

// FuzzRecord gets past the checksum, and wants any record that Open accepts to be
// readable.
func FuzzRecord(f *testing.F) {
	f.Add(append(append([]byte{sliceRecord}, space.Column([]uint32{0, 1, 0, 2, 0, 2, 0, 0, 2, 2, 1, 0, 1, 0})...), 0, 1, 1))
	f.Add(append(append([]byte{sliceRecord}, space.Column([]uint32{0, 1, 0, 1, 1, 1, 0, 0, 1, 1})...), 1, 7, 0))
	f.Add([]byte("L\x02\x00\x00\x00\x01\x00\x00\x00{}sm"))
	f.Add([]byte(`E{"kind":"retry"}`))
	path := filepath.Join(f.TempDir(), "journal")
	f.Fuzz(func(t *testing.T, record []byte) {
		os.Remove(path)
		log := begin(t, path)
		if _, err := log.journal.Append(record); err != nil {
			t.Fatal(err)
		}
		log.Close()
		log, err := Open(path, false)
		if err != nil {
			return
		}
		defer log.Close()
		if err := steps.WriteCSV(io.Discard, log.Schema(), 0, log.Rows(0, math.MaxInt)); err != nil {
			t.Fatal(err)
		}
	})
}
