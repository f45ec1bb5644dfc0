package estimate_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/perturb/perturb/estimate"
)

// A lamp repeats its switch five steps late, and is wrong one time in ten.
func ExampleFit() {
	random := rand.New(rand.NewPCG(1, 2))
	episode := estimate.Episode{Observations: []estimate.Symbol{0}}
	for t := range 1000 {
		episode.Actions = append(episode.Actions, estimate.Symbol(random.IntN(2)))
		lamp := episode.Actions[max(t-5, 0)]
		if random.IntN(10) == 0 {
			lamp = 1 - lamp
		}
		episode.Observations = append(episode.Observations, lamp)
	}

	alphabet := estimate.Alphabet{Observations: 2, Actions: 2}
	model, err := estimate.Fit(context.Background(), alphabet, []estimate.Episode{episode}, estimate.Automatic())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("action lags:", model.Record.ActionLags)
	fmt.Println("states:", model.States)
	fmt.Printf("P(on | switched on): %.1f\n", model.Predict(1, 0)[1])
	// Output:
	// action lags: [5]
	// states: 2
	// P(on | switched on): 0.9
}
