package interactive_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/space"
)

func BenchmarkDecide(b *testing.B) {
	const lanes = 4096
	spec := demo.start(b, 1).Spec()
	snapshot := experiment{world: demo, agent: demoMemory, rounds: 1, episodes: 16, steps: 500}.run(b).learned.Snapshot
	actor := must(open(b, demoMemory, spec.Observations, spec.Actions).Act(b.Context(), agent.Play{Snapshot: snapshot, Lanes: lanes}))(b)
	turn := agent.Turn{Lanes: space.AllLanes(lanes), Started: space.AllLanes(lanes), Observations: spec.Observations.NewBatch(lanes)}
	for lane := range lanes {
		turn.Seeds, turn.Observations[0][lane] = append(turn.Seeds, rand.Uint64()), byte(rand.IntN(2))
	}
	for b.Loop() {
		must(actor.Decide(b.Context(), turn))(b)
		turn.Started, turn.Seeds = nil, nil
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*lanes), "ns/step")
}

// BenchmarkLessons times all the calls of Learn and Score in a run.
func BenchmarkLessons(b *testing.B) {
	spec := demo.start(b, 1).Spec()
	for name, config := range map[string]string{"given": demoMemory, "auto": "{}"} {
		b.Run(name, func(b *testing.B) {
			x := experiment{world: demo, rounds: 6, episodes: 256, steps: 500}
			learner := open(b, config, spec.Observations, spec.Actions)
			var played [][]*logged
			run := func() {
				var snapshot []byte
				for round := 1; round <= x.rounds; round++ {
					if len(played) < round {
						played = append(played, x.play(b, learner, snapshot, round))
					}
					lesson := agent.Lesson{Snapshot: snapshot, Episodes: chunks(played[round-1], 0), Round: round, Rounds: x.rounds}
					must(learner.Score(b.Context(), lesson))(b)
					if learner.Replay() == agent.AllEpisodes {
						lesson.Episodes = chunks(slices.Concat(played[:round]...), 1024)
					}
					snapshot = must(learner.Learn(b.Context(), lesson))(b).Snapshot
				}
			}
			run()
			for b.Loop() {
				run()
			}
		})
	}
}

func BenchmarkFitMillion(b *testing.B) {
	for _, c := range []struct {
		name   string
		world  world
		config string
	}{
		{"even given", even, "{lambda: auto, past_observations: 4}"},
		{"even auto", even, "{lambda: auto}"},
		{"demo given", demo, "{lambda: auto, past_observations: 4, past_actions: 0}"},
		{"demo auto", demo, "{lambda: auto}"},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := record(b, c.world, 1e6)
			for b.Loop() {
				if _, _, err := r.fit(b, c.config); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkLargeFile(b *testing.B) {
	couplings := ""
	for k := range 16 {
		couplings += fmt.Sprintf("%g,", 0.8/float64(1+k)*float64(1-2*(k%2)))
	}
	file := spinWorld("{fields: [-0.4, 0, 0.8], couplings: ["+couplings+"]}").solve(b, "{}")
	for b.Loop() {
		b.SetBytes(int64(len(must(file.Marshal())(b)) + len(file.Describe()) + len(file.Graphviz())))
	}
}

// BenchmarkStream times Score and Learn on a round so large that solving is a small part.
func BenchmarkStream(b *testing.B) {
	const repeats = 128
	spec := demo.start(b, 1).Spec()
	x := experiment{world: demo, agent: demoMemory, rounds: 1, episodes: 256, steps: 500}
	out, learner := x.run(b), open(b, demoMemory, spec.Observations, spec.Actions)
	lesson := agent.Lesson{Snapshot: out.learned.Snapshot, Round: 2, Rounds: 3}
	for chunk, err := range chunks(out.last, 0) {
		lesson.Episodes = space.StreamOf(slices.Repeat([]*space.Episodes{must(chunk, err)(b)}, repeats)...)
		break
	}
	for name, call := range map[string]func(){
		"score": func() { must(learner.Score(b.Context(), lesson))(b) },
		"learn": func() { must(learner.Learn(b.Context(), lesson))(b) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				call()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*repeats*x.episodes*x.steps), "ns/step")
		})
	}
}
