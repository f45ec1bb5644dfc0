package table

import (
	"math/rand/v2"
	"testing"
)

func TestSymbols(t *testing.T) {
	for _, c := range []struct{ observations, actions, want string }{
		{"10110", "", "1 0 1 1 0"},
		{"\ufeff# a coin\r\n10110 \r\n\r\n", "", "1 0 1 1 0"},
		{"1\n0\n1\n", "", "1 0 1"},
		{"1, 0, 1 1", "", "1 0 1 1"},
		{"↑↓↓aA", "", "↑ ↓ ↓ a A"},
		{"aabba\nbbbab\n", "", "a a b b a | b b b a b"},
		{"101", "xyx\n", "1 y>0 x>1"},
	} {
		actions := ""
		if c.actions != "" {
			actions = write(t, c.actions)
		}
		r, err := ReadSymbols(write(t, c.observations), actions)
		if err != nil {
			t.Errorf("%q: %v", c.observations, err)
		} else if got := show(r); got != c.want {
			t.Errorf("%q: got %s, want %s", c.observations, got, c.want)
		}
	}
}

func TestSymbolRefusals(t *testing.T) {
	for content, want := range map[string]string{
		"":                 "empty",
		"# nothing\n":      "no symbols",
		"1 -1 1":           `:1: "-1" is more than one character`,
		"1\n-1\n1\n":       `:2: "-1" is more than one character`,
		"Run 1\n01010":     `:1: "Run"`,
		"0101010101\x0101": "not a printable character",
	} {
		_, err := ReadSymbols(write(t, content), "")
		wantError(t, err, want)
	}
	_, err := ReadSymbols(write(t, "0101"), write(t, "010"))
	wantError(t, err, "has 4 symbols", "has 3")
	_, err = ReadSymbols(write(t, "010101\n01010"), write(t, "01010\n101010"))
	wantError(t, err, "differ in length")
}

func BenchmarkSymbols(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	symbols := make([]byte, 1_000_000)
	for i := range symbols {
		symbols[i] = "01"[random.IntN(2)]
	}
	path := write(b, string(symbols))
	for b.Loop() {
		r, err := ReadSymbols(path, "")
		if err != nil {
			b.Fatal(err)
		}
		observations, actions := r.Declare(r.Rows)
		r.Episodes(observations, actions, 0, r.Rows)
	}
}
