package agenttest_test

import (
	"testing"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/agent/agenttest"
	"github.com/perturb/perturb/agent/interactive"
	"github.com/perturb/perturb/agent/random"
	"github.com/perturb/perturb/space"
)

var continuous = agent.Setup{
	Observations: space.Space{{Name: "temperature", Type: space.Float32, Low: space.Bounds{15}, High: space.Bounds{40}}, {Name: "door", Labels: []string{"open", "shut"}}},
	Actions:      space.Space{{Name: "heater", Low: space.Bounds{0}, High: space.Bounds{1}}},
}

func TestOurAgents(t *testing.T) {
	for name, open := range map[string]agent.Opener{"random": random.Open, "interactive": interactive.Open} {
		for task, setup := range map[string]agent.Setup{"discrete": {}, "continuous": continuous} {
			t.Run(name+" "+task, func(t *testing.T) {
				t.Parallel()
				agenttest.Run(t, open, setup)
			})
		}
	}
}
