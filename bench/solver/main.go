// Command solver times the theory package for the comparisons in solving.py. It
// reads one job as JSON from standard input, and prints what it measured.
package main

import (
	"context"
	"encoding/json"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"time"

	"github.com/perturb/perturb/environment/spin"
	"github.com/perturb/perturb/theory"
)

// A job is the bottleneck curve of Joint or, without one, a spin world.
type job struct {
	Joint             [][]float64
	Couplings, Fields []float64
	Lambdas           []float64
	Mu                float64
	States            int
	// Steps, if positive, asks for so many steps from a random start, and no search.
	Steps int
}

type measurement struct {
	Seconds    float64   `json:"seconds"`
	Objectives []float64 `json:"objectives"` // By λ, in bits.
	// The rest is of the last result.
	Iterations int           `json:"iterations"`
	Status     theory.Status `json:"status"`
}

func main() {
	var j job
	if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil {
		log.Fatal(err)
	}
	began := time.Now()
	process, err := j.process()
	if err != nil {
		log.Fatal(err)
	}
	var m measurement
	if j.Steps > 0 {
		m, err = j.steps(process)
	} else {
		var results []*theory.Result
		results, err = theory.Curve(context.Background(), process, theory.Settings{Mu: j.Mu, States: j.States}, j.Lambdas)
		m = measure(began, results...)
	}
	if err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(m); err != nil {
		log.Fatal(err)
	}
}

func measure(began time.Time, results ...*theory.Result) measurement {
	m := measurement{Seconds: time.Since(began).Seconds()}
	for _, r := range results {
		m.Objectives = append(m.Objectives, r.Objective)
		m.Iterations, m.Status = r.Iterations, r.Status
	}
	return m
}

// steps measures the steps alone: it takes away a climb of none, which sets up
// and describes just the same. The first climb only warms up.
func (j job) steps(p *theory.Process) (measurement, error) {
	agent := randomAgent(p, j.States)
	var climbs []measurement
	for _, steps := range []int{0, 0, j.Steps} {
		began := time.Now()
		r, err := theory.Climb(context.Background(), p, agent, theory.Settings{Lambda: j.Lambdas[0], Mu: j.Mu}, steps)
		if err != nil {
			return measurement{}, err
		}
		climbs = append(climbs, measure(began, r))
	}
	m := climbs[2]
	m.Seconds, m.Iterations = m.Seconds-climbs[1].Seconds, m.Iterations-climbs[1].Iterations
	return m, nil
}

// randomAgent has a random model and a uniform policy.
func randomAgent(p *theory.Process, states int) (agent theory.Agent) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range p.Records() {
		row := make([]float64, states)
		for s := range row {
			row[s] = math.Exp(rng.NormFloat64())
		}
		agent.Model, agent.Policy = append(agent.Model, row), append(agent.Policy, make([]float64, p.Actions))
	}
	return agent
}

func (j job) process() (*theory.Process, error) {
	if j.Joint != nil {
		return theory.FromJoint(j.Joint)
	}
	world, err := (&spin.Config{Couplings: j.Couplings, Fields: j.Fields}).World()
	if err != nil {
		return nil, err
	}
	process, _, err := world.Unroll(theory.Shape{Observations: len(j.Couplings)})
	return process, err
}
