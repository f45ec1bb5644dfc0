// Command solver times the theory package for the comparisons in peers.py. It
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
	var results []*theory.Result
	if j.Steps > 0 {
		agent := randomAgent(process, j.States)
		began, results = time.Now(), make([]*theory.Result, 1)
		results[0], err = theory.Climb(context.Background(), process, agent, theory.Settings{Lambda: j.Lambdas[0], Mu: j.Mu}, j.Steps)
	} else {
		results, err = theory.Curve(context.Background(), process, theory.Settings{Mu: j.Mu, States: j.States}, j.Lambdas)
	}
	if err != nil {
		log.Fatal(err)
	}
	m := measurement{Seconds: time.Since(began).Seconds()}
	for _, r := range results {
		m.Objectives = append(m.Objectives, r.Objective)
		m.Iterations, m.Status = r.Iterations, r.Status
	}
	if err := json.NewEncoder(os.Stdout).Encode(m); err != nil {
		log.Fatal(err)
	}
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
