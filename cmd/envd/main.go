// Command envd serves simulated worlds, or one instrument.
package main

import (
	"github.com/perturb/perturb/internal/cli"
	"github.com/perturb/perturb/internal/daemon"
)

func main() { cli.Main(daemon.Envd()) }
