package journal

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func readAll(t rapid.TB, path string, write bool) (*Journal, [][]byte) {
	var records [][]byte
	j, err := Open(path, write, func(_ int64, payload []byte) error {
		records = append(records, slices.Clone(payload))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return j, records
}

func TestDamageLosesOnlyTheTail(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	rapid.Check(t, func(t *rapid.T) {
		os.Remove(path)
		written := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 30), 1, 6).Draw(t, "records")
		j, _ := readAll(t, path, true)
		for _, record := range written {
			if _, err := j.Append(record[:1], record[1:]); err != nil {
				t.Fatal(err)
			}
		}
		j.Close()

		sound, _ := os.ReadFile(path)
		data, at := slices.Clone(sound), rapid.IntRange(len(magic), len(sound)-1).Draw(t, "at")
		switch rapid.SampledFrom([]string{"torn", "zeros", "flip"}).Draw(t, "damage") {
		case "torn":
			data = data[:at]
		case "zeros":
			data = append(data[:at], make([]byte, 4096)...)
		case "flip":
			data[at] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		}
		if err := os.WriteFile(path, data, 0o666); err != nil {
			t.Fatal(err)
		}
		end, intact := len(magic), 0
		for _, record := range written {
			next := end + headerBytes + len(record)
			if !bytes.HasPrefix(data, sound[:next]) {
				break
			}
			end, intact = next, intact+1
		}

		j, got := readAll(t, path, true)
		if !slices.EqualFunc(got, written[:intact], bytes.Equal) || j.Dropped != int64(len(data)-end) {
			t.Fatalf("read %d records and dropped %d bytes, want %d and %d", len(got), j.Dropped, intact, len(data)-end)
		}
		if _, err := j.Append([]byte("next")); err != nil {
			t.Fatal(err)
		}
		j.Close()
		j, got = readAll(t, path, false)
		defer j.Close()
		if len(got) != intact+1 || j.Dropped != 0 {
			t.Fatalf("after going on, read %d records and dropped %d bytes, want %d and 0", len(got), j.Dropped, intact+1)
		}
	})
}

func TestAnotherFileIsLeftAlone(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "journal"), "perturb journal 2\nfrom a later release"
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	_, err := Open(path, true, nil)
	if after, _ := os.ReadFile(path); err == nil || string(after) != text {
		t.Errorf("got the error %v and the content %q", err, after)
	}
}

// FuzzOpen wants every byte of any file to be a record or counted as dropped.
func FuzzOpen(f *testing.F) {
	f.Add([]byte{})
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0, 1})
	f.Add(make([]byte, 64))
	path := filepath.Join(f.TempDir(), "journal")
	f.Fuzz(func(t *testing.T, tail []byte) {
		if err := os.WriteFile(path, append([]byte(magic), tail...), 0o666); err != nil {
			t.Fatal(err)
		}
		j, records := readAll(t, path, false)
		defer j.Close()
		if read := len(slices.Concat(records...)) + headerBytes*len(records); read+int(j.Dropped) != len(tail) {
			t.Fatalf("read %d bytes and dropped %d, of %d", read, j.Dropped, len(tail))
		}
	})
}
