package estimate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// seeds returns how many seeds to try: fewer under -short.
func seeds(full int) int {
	if testing.Short() {
		return max(full/10, 1)
	}
	return full
}

// skipHeavy leaves the larger searches out under -short.
func skipHeavy(t *testing.T, steps int) {
	if testing.Short() && steps > 2000 {
		t.Skip("a long search")
	}
}

func TestStatesOverTwentySeeds(t *testing.T) {
	for _, c := range []struct {
		name                  string
		source                source
		steps, states, misses int
	}{
		{"coin", coin, 100, 1, 1},
		{"coin", coin, 10_000, 1, 1},
		{"coin", coin, 1_000_000, 1, 1},
		{"even", even, 1000, 2, 2},
		{"random XOR", randomXOR, 100_000, 5, 2},
	} {
		t.Run(fmt.Sprint(c.name, "/", c.steps), func(t *testing.T) {
			skipHeavy(t, c.steps)
			misses := 0
			for seed := range seeds(20) {
				if c.source.fit(t, seed, 1, c.steps).States != c.states {
					misses++
				}
			}
			t.Logf("%d misses", misses)
			if misses > c.misses {
				t.Errorf("%d seeds did not give %d states, want at most %d", misses, c.states, c.misses)
			}
		})
	}
}

func TestFalseStructureIsRare(t *testing.T) {
	markov := lagged(2, 1, func(x, _ func(int) int) []float64 { return noisyBit(x(1), 0.2) })
	runs, wrong := 0, 0
	for _, c := range []struct {
		source         source
		steps, records int
	}{{coin, 20, 1}, {coin, 200, 1}, {independent(1, 0.9, 0.1), 300, 1}, {independent(2, fair...), 200, 1}, {markov, 300, 2}} {
		for seed := range seeds(60) {
			if runs++; c.source.fit(t, seed, 1, c.steps).Record.Size() > c.records {
				wrong++
			}
		}
	}
	if wrong > 1+runs/100 {
		t.Errorf("%d of %d fits invented memory, want about 1%% at most", wrong, runs)
	}
}

// ring moves on by 0, 1 or 2 from one of so many groups of symbols to the next.
func ring(groups, size int) source {
	return lagged(groups*size, 1, func(x, _ func(int) int) []float64 {
		p := make([]float64, groups*size)
		for i := range 3 * size {
			p[(x(1)/size*size+i)%len(p)] += []float64{0.25, 0.5, 0.25}[i/size] / float64(size)
		}
		return p
	})
}

// With ten steps a symbol, no two neighbours differ beyond doubt, but all do together.
func TestManySymbolsKeepTheirStates(t *testing.T) {
	for seed := range 5 {
		m := ring(40, 1).fit(t, seed, 1, 420)
		wantStates(t, m, 40, false)
		near(t, "the regret", ring(40, 1).regret(m), 0, 0.55)
	}
}

func TestFalseStatesAreRare(t *testing.T) {
	twoAlike := lagged(3, 1, func(x, _ func(int) int) []float64 {
		return [][]float64{{0.2, 0.2, 0.6}, {0.5, 0.3, 0.2}}[x(1)/2]
	})
	runs, wrong := 0, 0
	for _, c := range []struct {
		source                source
		steps, window, states int
	}{{twoAlike, 300, 1, 2}, {ring(4, 2), 400, 1, 4}, {ring(5, 4), 1000, 1, 5}, {spins([]float64{0.4, 0.4, 0.4}, []float64{0}), 1000, 3, 4}} {
		for seed := range seeds(100) {
			data, _ := c.source.record(seeded(seed), 1, c.steps)
			if runs++; mustFit(t, c.source.alphabet, data, Settings{PastObservations: c.window}).States > c.states {
				wrong++
			}
		}
		t.Logf("%d wrong so far in %d", wrong, runs)
	}
	if wrong > 1+runs/100 {
		t.Errorf("%d of %d fits invented a state, want about 1%% at most", wrong, runs)
	}
}

// Most of the 16,384 histories of a noisy sine are too rare to pay for naming their state.
func TestRareHistoriesAreNotLumpedTogether(t *testing.T) {
	r, values := seeded(2), make([]float64, 25_000)
	for i := range values {
		values[i] = math.Sin(float64(i)/5.937) + 0.2*r.NormFloat64()
	}
	symbols := cut(values, []float64{-0.7, 0, 0.7})
	record := Record{Alphabet: Alphabet{4, 1}, ObservationLags: []int{18, 19, 37, 38, 55, 56, 62}}
	m, err := fitLags(t.Context(), record, []Episode{{Observations: symbols[:5000]}}, 1)
	if err != nil {
		t.Fatal(err)
	}
	later := []Episode{{Observations: symbols[5000:]}}
	counts := count(record, later, 0)
	byHistory := -logLikelihood(counts.N, m.Table) / math.Ln2 / float64(counts.Steps())
	near(t, "the log loss of the states", stateLoss(m, later), byHistory, 0.04)
}

func TestLagsAreFound(t *testing.T) {
	type lag = func(int) int
	for _, c := range []struct {
		name                  string
		source                source
		episodes, steps       int
		observations, actions []int
	}{
		{"golden mean", goldenMean, 1, 500, []int{1}, nil},
		{"no memory", lagged(2, 2, func(_, a lag) []float64 { return noisyBit(a(0), 0.1) }), 1, 500, nil, nil},
		{"dead time", lagged(2, 2, func(_, a lag) []float64 { return noisyBit(a(MaxLag), 0.1) }), 1, 500, nil, []int{MaxLag}},
		{"dead time in short episodes", lagged(2, 2, func(_, a lag) []float64 { return noisyBit(a(20), 0.1) }), 50, 30, nil, []int{20}},
		{"delayed switch", lagged(2, 2, func(x, a lag) []float64 { return noisyBit(a(23)^x(1), 0.1) }), 1, 2000, []int{1}, []int{23}},
		{"parity", lagged(2, 1, func(x, _ lag) []float64 { return noisyBit(x(2)^x(5)^x(7), 0.1) }), 1, 5000, []int{2, 5, 7}, nil},
		{"weak additive effects", spins([]float64{0.4, -0.3, 0.3, 0.2, -0.2, 0.2, 0.15, -0.15}, demoFields), 20, 500, []int{1, 2, 3, 4, 5, 6, 7, 8}, nil},
		{"many symbols", lagged(100, 2, func(x, a lag) []float64 {
			p := make([]float64, 100)
			p[(x(1)+7*a(3))%100], p[(x(1)+7*a(3)+1)%100] = 0.5, 0.5
			return p
		}), 1, 20_000, []int{1}, []int{3}},
	} {
		t.Run(c.name, func(t *testing.T) {
			skipHeavy(t, c.episodes*c.steps)
			m := c.source.fit(t, 1, c.episodes, c.steps)
			if r := m.Record; r.Machine != nil || !slices.Equal(r.ObservationLags, c.observations) || !slices.Equal(r.ActionLags, c.actions) {
				t.Errorf("lags %v and %v, recursive %t; want %v and %v", r.ObservationLags, r.ActionLags, r.Machine != nil, c.observations, c.actions)
			}
			near(t, "the regret", c.source.regret(m), 0, 0.05)
		})
	}
}

func TestMachinesAreFound(t *testing.T) {
	for _, c := range []struct {
		name                    string
		source                  source
		episodes, steps, states int
	}{
		{"even in short episodes", even, 300, 20, 2},
		{"random XOR from little", randomXOR, 1, 1000, 5},
		{"random XOR in episodes", randomXOR, 40, 100, 5},
		{"nemo", nemo, 1, 3000, 3},
		{"driven even", drivenEven, 10, 300, 2},
		{"parity of actions", actionParity, 10, 300, 2},
		{"parity of observations", unifilar(1, [][]float64{bernoulli(0.3), bernoulli(0.6)}, [][]int{{0, 1}, {1, 0}}), 1, 3000, 2},
		{"runs in twelves", runsOf(12), 1, 20_000, 12},
		{"period 4", cyclic("0011", 0), 1, 200, 4},
		{"period 10", cyclic("0010111001", 0), 1, 1000, 10},
		{"noisy period 12", cyclic("001011100001", 0.2), 1, 10_000, 12},
	} {
		t.Run(c.name, func(t *testing.T) {
			skipHeavy(t, c.episodes*c.steps)
			m := c.source.fit(t, 1, c.episodes, c.steps)
			wantStates(t, m, c.states, true)
			// The fresh episodes start in unknown states, so this needs resynchronising.
			near(t, "the regret", c.source.regret(m), 0, 0.04)
		})
	}
}

func TestRandomMachinesArePredicted(t *testing.T) {
	const steps = 30_000
	skipHeavy(t, steps)
	for seed := range 12 {
		r := seeded(100 + seed)
		states := 2 + seed%6
		s := randomMachine(r, states, 2+r.IntN(3), 1+r.IntN(2), 0.4*float64(seed/6))
		m := s.fit(t, seed, 1, steps)
		if regret := s.regret(m); regret > 0.01 || m.Record.Machine != nil && m.States > states {
			t.Errorf("seed %d: %d states with regret %.4f bits, from a machine of %d", seed, m.States, regret, states)
		}
	}
}

func TestMachineRecoversFromAnyState(t *testing.T) {
	m := randomXOR.fit(t, 1, 1, 2000)
	data, _ := randomXOR.record(seeded(2), 1, 300)
	want := m.Record.Follow(data[0], nil)[299]
	for state := range int32(m.Record.Size()) {
		m.Record.Machine.Start = []int32{state, state}
		if got := m.Record.Follow(data[0], nil)[299]; got != want {
			t.Errorf("started in state %d, the machine ends in %d, want %d", state, got, want)
		}
	}
}

func TestSettingsAreHonoured(t *testing.T) {
	data, _ := drivenEven.record(seeded(1), 1, 2000)
	fit := func(s Settings) *Model { return mustFit(t, drivenEven.alphabet, data, s) }
	if got, want := fit(Settings{PastObservations: 3, PastActions: 1}).Record, (Record{drivenEven.alphabet, []int{1, 2, 3}, []int{1}, nil}); !reflect.DeepEqual(got, want) {
		t.Errorf("given windows became %+v", got)
	}
	if r := fit(Settings{PastObservations: 1, PastActions: Auto}).Record; !slices.Equal(r.ObservationLags, []int{1}) {
		t.Errorf("a given window of observations became %+v", r)
	}
	if r := fit(Settings{PastObservations: Auto, PastActions: Auto, Recursion: RecursionOff}).Record; r.Machine != nil || len(r.ObservationLags) < 2 {
		t.Errorf("without recursion the record is %+v", r)
	}
	wantStates(t, fit(Settings{PastObservations: 1, Recursion: RecursionOn}), 2, true)
	wantStates(t, fit(Settings{Recursion: RecursionOn, MaxStates: 1}), 1, true)
}

func TestEstimatorSuitsTheWorld(t *testing.T) {
	xor := lagged(2, 1, func(x, _ func(int) int) []float64 { return noisyBit(x(1)^x(2)^x(3), 0.1) })
	for _, c := range []struct {
		source source
		want   Estimator
	}{{demo, Additive}, {xor, Pooled}} {
		data, _ := c.source.record(seeded(1), 1, 2000)
		m := mustFit(t, c.source.alphabet, data, Settings{PastObservations: 4})
		if m.Estimator != c.want {
			t.Errorf("the estimator is %s, want %s", m.Estimator, c.want)
		}
		near(t, "the regret", c.source.regret(m), 0, 0.02)
	}
}

func TestRareRecordsBorrow(t *testing.T) {
	data, _ := goldenMean.record(seeded(1), 1, 500)
	m := mustFit(t, goldenMean.alphabet, data, Settings{PastObservations: 12})
	wantStates(t, m, 2, false)
	near(t, "the regret", goldenMean.regret(m), 0, 0.02)
}

func TestFitIsRepeatable(t *testing.T) {
	for _, s := range []source{drivenEven, demo} {
		if a, b := s.fit(t, 1, 4, 250), s.fit(t, 1, 4, 250); !reflect.DeepEqual(a, b) {
			t.Error("two fits of the same data differ")
		}
	}
}

// Whatever the data, a model must be usable: this covers single symbols, single
// actions, ragged and empty episodes, and every mix of settings.
func TestAnyDataGiveAUsableModel(t *testing.T) {
	for seed := range seeds(150) {
		r := seeded(seed)
		alphabet := Alphabet{1 + r.IntN(4), 1 + r.IntN(3)}
		world := randomMachine(r, 1+r.IntN(4), alphabet.Observations, alphabet.Actions, r.Float64()*1.3)
		data, _ := world.record(r, 1, 15+r.IntN(30))
		more, _ := world.record(r, r.IntN(20), r.IntN(12))
		data = append(append(more, Episode{}), data...)
		settings := Settings{r.IntN(4) - 1, r.IntN(3) - 1, Recursion(r.IntN(3)), r.IntN(4), seed % 3}
		if seed%4 == 0 {
			settings = Automatic()
		}
		m := mustFit(t, alphabet, data, settings)
		for _, model := range []*Model{m, m.Sample(r)} {
			if err := errors.Join(model.Record.Validate(), model.Process().Validate()); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			for p := range slices.Chunk(model.Table, alphabet.Observations) {
				if !(slices.Min(p) > 0 && math.Abs(sum(p)-1) < 1e-9) {
					t.Fatalf("seed %d: a prediction is %v", seed, p)
				}
			}
		}
		if len(m.State) != m.Record.Size() || slices.Max(m.State) != m.States-1 {
			t.Fatalf("seed %d: %d states, but the records belong to %v", seed, m.States, m.State)
		}
	}
}

func TestBadInput(t *testing.T) {
	binary := Alphabet{2, 1}
	data, _ := coin.record(seeded(1), 1, 100)
	for _, c := range []struct {
		alphabet Alphabet
		episodes []Episode
		settings Settings
		kind     error
		says     string
	}{
		{binary, data, Settings{PastObservations: 64}, ErrTooLarge, "64 past observations"},
		{binary, data, Settings{PastActions: math.MaxInt}, ErrTooLarge, "the limit is 64"},
		{Alphabet{MaxSymbols, MaxSymbols}, data, Settings{}, ErrTooLarge, "65536 actions"},
		{Alphabet{5000, 1}, data, Automatic(), ErrTooLarge, "5000 observation symbols"},
		{Alphabet{5000, 1}, data, Settings{Recursion: RecursionOn}, ErrTooLarge, "recursive"},
		{binary, data, Settings{PastObservations: -2}, ErrInvalid, "want 0 or more"},
		{binary, data, Settings{MaxStates: -1}, ErrInvalid, "-1 states"},
		{Alphabet{}, data, Automatic(), ErrInvalid, "0 observation symbols"},
		{Alphabet{1, 1}, data, Automatic(), ErrInvalid, "observation 1"},
		{Alphabet{2, 2}, data, Automatic(), ErrInvalid, "want 100 actions"},
		{binary, nil, Automatic(), ErrTooLittle, "0 steps"},
		{binary, chop(data, 3), Settings{PastObservations: 4}, ErrTooLittle, "at row 5"},
	} {
		_, err := Fit(t.Context(), c.alphabet, c.episodes, c.settings)
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("the error is %q, want %q saying %q", err, c.kind, c.says)
		}
	}
	if err := Varies([]Episode{{Observations: []Symbol{3, 3}}, {Observations: []Symbol{3}}}); !errors.Is(err, ErrConstant) {
		t.Errorf("constant data gave %v", err)
	}
	if err := Varies(data); err != nil {
		t.Error(err)
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	data, _ := even.record(seeded(1), 1, 1000)
	for _, settings := range []Settings{Automatic(), {PastObservations: 2}, {Recursion: RecursionOn}} {
		if _, err := Fit(ctx, even.alphabet, data, settings); !errors.Is(err, context.Canceled) {
			t.Errorf("%+v: the error is %v", settings, err)
		}
	}
}
