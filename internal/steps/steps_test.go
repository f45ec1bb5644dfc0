package steps

import (
	"slices"
	"testing"

	"github.com/perturb/perturb/space"
)

func TestHeadEndsWithAWholeEpisode(t *testing.T) {
	schema := Schema{Observations: space.Space{{Name: "x", Levels: []float64{0, 1}}}}
	chunk := func(values []byte, pieces ...space.Piece) *Rows {
		return &Rows{Pieces: pieces, Columns: [][]byte{values, nil, nil, nil}}
	}
	// Episodes of 2, 3 and 2 rows. The second spans both chunks.
	stream := func(yield func(*Rows, error) bool) {
		_ = yield(chunk([]byte{0, 1, 2, 3}, space.Piece{Rows: 2, Ending: space.Truncated}, space.Piece{Rows: 2}), nil) &&
			yield(chunk([]byte{4, 5, 6}, space.Piece{Rows: 1, Ending: space.Terminated}, space.Piece{Rows: 2, Ending: space.Truncated}), nil)
	}
	for n, want := range map[int]int{1: 2, 2: 2, 3: 5, 4: 5, 5: 5, 6: 7, 100: 7} {
		var values []byte
		counted := 0
		for rows, err := range schema.Head(stream, n) {
			if err != nil {
				t.Fatal(err)
			}
			values, counted = append(values, rows.Columns[0]...), counted+rows.Len()
		}
		if counted != want || !slices.Equal(values, []byte{0, 1, 2, 3, 4, 5, 6}[:want]) {
			t.Errorf("for %d rows it gave %d with the values %v, want %d", n, counted, values, want)
		}
	}
}
