package table

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestParquet(t *testing.T) {
	type row struct {
		Run   int64
		Temp  *float32
		Spin  string `parquet:",dict"`
		Trace []float64
	}
	at := func(v float32) *float32 { return &v }
	const large = 1 << 60
	path := filepath.Join(t.TempDir(), "data.parquet")
	err := parquet.WriteFile(path, []row{
		{large, at(0.7), "up", nil}, {large, at(-2), "dn", nil}, {large, nil, "up", nil},
		{large, at(1), "up", nil}, {large + 1, at(3), "dn", nil}, {large + 1, at(4), "up", nil},
	}, parquet.MaxRowsPerRowGroup(4))
	if err != nil {
		t.Fatal(err)
	}
	r, err := Read(path, options("temp spin 1"))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := show(r), "0.7 dn>-2 | 3 up>4 {Missing:1 Unseen:0}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	_, err = Read(path, options("trace"))
	wantError(t, err, "holds lists")
	_, err = Read(path, options("heat"))
	wantError(t, err, `the columns are 1 "Run", 2 "Temp"`)

	whole, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	_, err = Read(write(t, string(whole[:len(whole)/2])), options("temp"))
	wantError(t, err, "damaged or unfinished")
}

func TestParquetFromPyarrow(t *testing.T) {
	python := os.Getenv("PERTURB_TEST_PYTHON")
	if python == "" {
		t.Skip("PERTURB_TEST_PYTHON is not set")
	}
	path := filepath.Join(t.TempDir(), "data.parquet")
	const script = `
import sys, pyarrow as pa, pyarrow.parquet as pq
from decimal import Decimal as D
pq.write_table(pa.table({
    "decimal": pa.array([D("-1.25"), D("0.10"), D("3.00")], pa.decimal128(20, 2)),
    "unsigned": pa.array([1, 4000000000, 2], pa.uint32()),
    "small": pa.array([-1, 1, -1], pa.int8()),
    "flag": [True, False, True],
    "category": pa.array(["b", "a", "b"]).dictionary_encode(),
    "text": ["1.5", "2", "-3"],
    "double": [float("inf"), 1.5, 2.5],
}), sys.argv[1], row_group_size=2, compression="zstd")`
	if output, err := exec.CommandContext(t.Context(), python, "-c", script, path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for column, want := range map[string]string{
		"decimal": "-1.25 0.1 3", "unsigned": "1 4e+09 2", "small": "-1 1 -1", "flag": "true false true",
		"category": "b a b", "text": "1.5 2 -3", "double": "1.5 2.5 {Missing:1 Unseen:0}",
	} {
		r, err := Read(path, options(column))
		if err != nil {
			t.Errorf("%s: %v", column, err)
		} else if got := show(r); got != want {
			t.Errorf("%s: got %s, want %s", column, got, want)
		}
	}
}
