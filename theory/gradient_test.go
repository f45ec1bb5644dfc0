package theory

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/perturb/perturb/theory/internal/markov"
)

// A kind is one combination of the features that change the gradient.
type kind struct {
	hidden, recursive bool
	future            int
}

func kinds() (all []kind) {
	for i := range 12 {
		all = append(all, kind{i%2 == 1, i/2%2 == 1, 1 + i/4})
	}
	return all
}

// draw returns a random process of this kind, and a random agent for it.
func (k kind) draw(t *testing.T, rng *rand.Rand) (*Process, Agent) {
	p := unroll(t, randomSpinWorld(rng, 2, 3), 2, 0)
	if k.hidden {
		p = unroll(t, randomMachine(rng, 3, 2, 3, 2), 1, rng.IntN(2))
	}
	const states = 3
	rows := p.Records()
	if k.recursive {
		rows *= states
	}
	return p, Agent{Model: randomRows(rng, rows, states), Policy: randomRows(rng, rows, p.Actions), Recursive: k.recursive}
}

// objectiveByDefinition shares nothing with the solver: it runs the closed loop
// until it settles, and walks through every future.
func objectiveByDefinition(p *Process, agent Agent, s Settings) float64 {
	states := len(agent.Model[0])
	row := func(site int) int { return agent.Row(p.Record[site/states], site%states) }
	step := func(site int, do func(s, a, x, next int, chance float64)) {
		for s, pState := range agent.Model[row(site)] {
			for a, pAction := range agent.Policy[row(site)] {
				for _, e := range p.Edges[site/states*p.Actions+a] {
					do(s, a, e.Symbol, e.Next*states+s, pState*pAction*e.P)
				}
			}
		}
	}
	mass := make([]float64, len(p.Start)*states)
	for node, weight := range p.Start {
		mass[node*states+agent.Start] = weight
	}
	for range 600 {
		next := make([]float64, len(mass))
		for site, m := range mass {
			step(site, func(_, _, _, to int, chance float64) { next[to] += m * chance })
		}
		mass = next
	}
	futures, byState, byAction := map[[2]int]float64{}, map[[2]int]float64{}, map[[2]int]float64{}
	var walk func(site, cause, z, left int, m float64)
	walk = func(site, cause, z, left int, m float64) {
		if left == 0 {
			futures[[2]int{cause, z}] += m
			return
		}
		step(site, func(_, _, x, to int, chance float64) { walk(to, cause, z*p.Symbols+x, left-1, m*chance) })
	}
	for site, m := range mass {
		step(site, func(state, a, x, to int, chance float64) {
			byState[[2]int{row(site), state}] += m * chance
			byAction[[2]int{row(site), a}] += m * chance
			walk(to, state*p.Actions+a, x, max(s.Future, 1)-1, m*chance)
		})
	}
	return information(futures) - s.Lambda*information(byState) - s.Mu*information(byAction)
}

func information(joint map[[2]int]float64) (bits float64) {
	left, right := map[int]float64{}, map[int]float64{}
	for pair, p := range joint {
		left[pair[0]] += p
		right[pair[1]] += p
	}
	for pair, p := range joint {
		if p > 0 {
			bits += p * math.Log2(p/left[pair[0]]/right[pair[1]])
		}
	}
	return bits
}

func TestEvaluateMatchesTheDefinition(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, k := range kinds()[:max(4, trials(12))] {
		p, agent := k.draw(t, rng)
		s := Settings{Lambda: 0.1, Mu: 0.2, Future: k.future}
		near(t, fmt.Sprintf("F of %+v", k), evaluate(t, p, agent, s).Objective, objectiveByDefinition(p, agent, s), 1e-9)
	}
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, k := range kinds() {
		p, agent := k.draw(t, rng)
		s := Settings{Lambda: 0.1, Mu: 0.2, Future: k.future}
		e, pl, err := evaluatorFor(p, agent, s)
		if err != nil {
			t.Fatal(err)
		}
		e.load(pl, goal{lambda: s.Lambda, mu: s.Mu})
		e.differentiate(e.now)
		r, modelGain := evaluate(t, p, agent, s), e.toRows(&e.now.model.gain, e.states)

		// compare moves probability from option 0 to option i, in every row.
		compare := func(name string, table [][]float64, marginal []float64, price float64, gain func(row, i int) float64) {
			for row, probabilities := range table {
				slope := func(i int) float64 { return gain(row, i) - price*math.Log2(probabilities[i]/marginal[i]) }
				for i := 1; i < len(probabilities); i++ {
					const h = 1e-6
					shifted := func(by float64) float64 {
						from, to := probabilities[0], probabilities[i]
						defer func() { probabilities[0], probabilities[i] = from, to }()
						probabilities[0], probabilities[i] = from-by, to+by
						return evaluate(t, p, agent, s).Objective
					}
					near(t, fmt.Sprintf("%+v: the slope in row %d of the %s", k, row, name), r.RowP[row]*(slope(i)-slope(0)), (shifted(h)-shifted(-h))/(2*h), 1e-8)
				}
			}
		}
		compare("model", agent.Model, r.StateP, s.Lambda, func(row, s int) float64 { return modelGain[row][s] / math.Ln2 })
		compare("policy", agent.Policy, r.ActionP, s.Mu, func(row, a int) float64 {
			return r.Exploration[row][a] - r.Control[row][a] + r.LookAhead[row][a]
		})
	}
}

// The climb is repeated with ever more steps, and each result is judged afresh.
func TestNoAcceptedStepLowersTheObjective(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 3))
	for trial := range trials(120) {
		k := kinds()[trial%12]
		p, agent := k.draw(t, rng)
		prices := []float64{0, 1e-4, 0.01, 0.3}
		s := Settings{Lambda: prices[rng.IntN(4)], Mu: prices[rng.IntN(4)], Future: k.future}
		e, start, err := evaluatorFor(p, agent, s)
		if err != nil {
			t.Fatal(err)
		}
		g, last := goal{lambda: s.Lambda, mu: s.Mu}, math.Inf(-1)
		for steps := range 25 {
			e.begin(start, g, markov.Full)
			e.climb(precision{quiet: steps + 1, steps: steps})
			e.load(e.snapshot(false), g)
			if e.now.objective < last-1e-13 {
				t.Fatalf("%+v, %+v: step %d lowers F from %.15g to %.15g", k, s, steps, last, e.now.objective)
			}
			last = e.now.objective
		}
	}
}

func TestDampedPolicyStepNeverLowersTheObjective(t *testing.T) {
	p, s := fixedTables(t), Settings{Lambda: 0.01, Mu: 0.01}
	rng := rand.New(rand.NewPCG(1, 4))
	agent := Agent{Model: randomRows(rng, 4, 4), Policy: randomRows(rng, 4, 3)}
	first := evaluate(t, p, agent, s).Objective
	last := first
	for step := range 200 {
		var err error
		if step%2 == 0 {
			agent.Model, err = UpdateModel(p, agent, s)
		} else {
			agent.Policy, err = UpdatePolicy(p, agent, s, 1)
		}
		if err != nil {
			t.Fatal(err)
		}
		now := evaluate(t, p, agent, s).Objective
		if now < last-1e-13 {
			t.Fatalf("step %d lowers F from %.15g to %.15g", step, last, now)
		}
		last = now
	}
	atLeast(t, "the last objective", last, first+0.1)
}
