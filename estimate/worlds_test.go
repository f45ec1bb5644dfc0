package estimate

import (
	"math"
	"math/rand/v2"
	"testing"
)

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0x5eed)) }

// source is a process to test on. Its law returns the distribution of the next
// observation, given the episode up to and including the action.
type source struct {
	alphabet Alphabet
	law      func(r *rand.Rand) func(e Episode) []float64
}

func draw(r *rand.Rand, p []float64) int {
	u := r.Float64()
	for x, px := range p {
		if u -= px; u < 0 {
			return x
		}
	}
	return len(p) - 1
}

// record returns episodes under random actions, each cut from the steady state,
// and the log loss of the true law on them in bits a step.
func (s source) record(r *rand.Rand, episodes, steps int) ([]Episode, float64) {
	var all []Episode
	loss := 0.0
	for range episodes {
		burnIn := 70 + r.IntN(60)
		law := s.law(r)
		e := Episode{Observations: []Symbol{0}}
		for t := range burnIn + steps {
			e.Actions = append(e.Actions, Symbol(r.IntN(s.alphabet.Actions)))
			p := law(e)
			x := draw(r, p)
			e.Observations = append(e.Observations, Symbol(x))
			if t >= burnIn {
				loss -= math.Log2(p[x])
			}
		}
		e.Observations, e.Actions = e.Observations[burnIn:], e.Actions[burnIn:]
		if s.alphabet.Actions == 1 {
			e.Actions = nil
		}
		all = append(all, e)
	}
	return all, loss / float64(episodes*steps)
}

func (s source) fit(t testing.TB, seed, episodes, steps int) *Model {
	t.Helper()
	data, _ := s.record(seeded(seed), episodes, steps)
	return mustFit(t, s.alphabet, data, Automatic())
}

// regret returns how many bits a step the model loses to the truth on fresh
// data, predicting from its states alone.
func (s source) regret(m *Model) float64 {
	data, truth := s.record(seeded(-1), 4, 5000)
	return stateLoss(m, data) - truth
}

func mustFit(t testing.TB, alphabet Alphabet, episodes []Episode, settings Settings) *Model {
	t.Helper()
	m, err := Fit(t.Context(), alphabet, episodes, settings)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// stateLoss returns the log loss, in bits a step, of the states' predictions.
func stateLoss(m *Model, episodes []Episode) float64 {
	alphabet, width := m.Record.Alphabet, m.Record.width()
	p := make([]float64, m.States*width)
	for v, s := range m.State {
		for i, pi := range row(m.Table, v, width) {
			p[s*width+i] += (float64(m.Counts.Tried(v, i/alphabet.Observations)) + 1e-6) * pi
		}
	}
	for i := range m.States * alphabet.Actions {
		normalise(row(p, i, alphabet.Observations))
	}
	loss, steps := 0.0, 0.0
	for _, e := range episodes {
		for t, v := range m.Record.Follow(e, nil) {
			if v != NoRecord {
				loss, steps = loss-math.Log2(p[m.State[v]*width+e.outcome(t, alphabet)]), steps+1
			}
		}
	}
	return loss / steps
}

// lagged is the source whose law sees observations from lag 1 and actions from lag 0.
func lagged(symbols, actions int, law func(x, a func(lag int) int) []float64) source {
	return source{Alphabet{symbols, actions}, func(*rand.Rand) func(Episode) []float64 {
		var now Episode
		x := func(lag int) int { return int(now.Observations[max(len(now.Observations)-lag, 0)]) }
		a := func(lag int) int { return int(now.Actions[max(len(now.Actions)-1-lag, 0)]) }
		return func(e Episode) []float64 { now = e; return law(x, a) }
	}}
}

// unifilar is the source with P(x | s, a) = p[s*actions+a][x] and the successor next[s*actions+a][x].
func unifilar(actions int, p [][]float64, next [][]int) source {
	return source{Alphabet{len(p[0]), actions}, func(*rand.Rand) func(Episode) []float64 {
		at := -1
		return func(e Episode) []float64 {
			state := 0
			if at >= 0 {
				state = next[at][e.Observations[len(e.Observations)-1]]
			}
			at = state*actions + int(e.Actions[len(e.Actions)-1])
			return p[at]
		}
	}}
}

func bernoulli(p float64) []float64 { return []float64{1 - p, p} }

// noisyBit is the bit, flipped with probability noise.
func noisyBit(bit int, noise float64) []float64 { return bernoulli(math.Abs(float64(bit) - noise)) }

func independent(actions int, p ...float64) source {
	return lagged(len(p), actions, func(_, _ func(int) int) []float64 { return p })
}

func cyclic(word string, noise float64) source {
	var p [][]float64
	var next [][]int
	for i, c := range word {
		p, next = append(p, noisyBit(int(c-'0'), noise)), append(next, []int{(i + 1) % len(word), (i + 1) % len(word)})
	}
	return unifilar(1, p, next)
}

// runsOf generalises the even process: every run of ones is a multiple of k long.
func runsOf(k int) source {
	p, next := [][]float64{fair}, [][]int{{0, 1}}
	for i := 1; i < k; i++ {
		p, next = append(p, bernoulli(1)), append(next, []int{0, (i + 1) % k})
	}
	return unifilar(1, p, next)
}

func spinLaw(couplings []float64, field float64, spin func(lag int) int) []float64 {
	for k, coupling := range couplings {
		field += coupling * float64(2*spin(k+1)-1)
	}
	return bernoulli(1 / (1 + math.Exp(-2*field)))
}

func spins(couplings, fields []float64) source {
	return lagged(2, len(fields), func(x, a func(int) int) []float64 { return spinLaw(couplings, fields[a(0)], x) })
}

// randomMachine wires states at random around a cycle, so that all recur. Each
// other edge is missing with probability sparsity.
func randomMachine(r *rand.Rand, states, symbols, actions int, sparsity float64) source {
	var p [][]float64
	var next [][]int
	for i := range states * actions {
		weights, targets := make([]float64, symbols), make([]int, symbols)
		onCycle := r.IntN(symbols)
		for x := range symbols {
			weights[x], targets[x] = 0.1+r.ExpFloat64(), r.IntN(states)
			if x == onCycle && i%actions == 0 {
				targets[x] = (i/actions + 1) % states
			} else if x != onCycle && r.Float64() < sparsity {
				weights[x] = 0
			}
		}
		normalise(weights)
		p, next = append(p, weights), append(next, targets)
	}
	return unifilar(actions, p, next)
}

var (
	demoCouplings, demoFields = []float64{0.7, -0.5, 0.3, 0.2}, []float64{-0.4, 0, 0.8}

	demo       = spins(demoCouplings, demoFields)
	fair       = bernoulli(0.5)
	coin       = independent(1, fair...)
	goldenMean = unifilar(1, [][]float64{fair, {0, 1}}, [][]int{{1, 0}, {0, 0}})
	even       = runsOf(2)
	randomXOR  = unifilar(1, [][]float64{fair, fair, fair, {1, 0}, {0, 1}}, [][]int{{1, 2}, {3, 4}, {4, 3}, {0, 0}, {0, 0}})
	nemo       = unifilar(1, [][]float64{fair, {1, 0}, fair}, [][]int{{1, 0}, {2, 2}, {0, 0}})
	drivenEven = unifilar(2, [][]float64{bernoulli(0.2), bernoulli(0.7), {0, 1}, {0, 1}}, [][]int{{0, 1}, {0, 1}, {0, 0}, {0, 0}})
	// actionParity shows, through noise, the parity of all the actions so far.
	actionParity = unifilar(2, [][]float64{bernoulli(0.15), bernoulli(0.15), bernoulli(0.85), bernoulli(0.85)}, [][]int{{0, 0}, {1, 1}, {1, 1}, {0, 0}})
)
