// Command agentd serves the interactive learner and the random agent.
package main

import (
	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/daemon"
)

func main() { cli.Main(daemon.Agentd()) }
