// Package check is `orchestrator check`: it reaches the daemons that the user
// names, and reports on each rule of envtest and agenttest.
package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/perturb/perturb/agent"
	"github.com/perturb/perturb/agent/agenttest"
	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/envtest"
	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/internal/run"
	"github.com/perturb/perturb/transport/conformance"
)

// Job is what to check.
type Job struct {
	// Trial has the sections that say which daemons to use and what to ask of
	// them. Its commands run in Dir.
	Trial *experiment.Trial
	Dir   string

	Environment, Agent bool // Which of the two to check.
	Move               bool // See [envtest.Options].
}

// Report is the verdicts on each daemon that was checked.
type Report struct {
	Environment []conformance.Result `json:"environment,omitempty"`
	Agent       []conformance.Result `json:"agent,omitempty"`
}

// Run judges the rules, and describes each verdict to out as it comes. The agent
// is given the environment's channels, if those are known. The error is not nil
// if a rule is broken.
func Run(ctx context.Context, job Job, out io.Writer) (report Report, err error) {
	var spec environment.Spec
	if job.Environment {
		if report.Environment, spec, err = checkEnvironment(ctx, job, out); err != nil {
			return report, err
		}
	}
	if job.Agent && ctx.Err() == nil {
		if report.Agent, err = checkAgent(ctx, job, spec, out); err != nil {
			return report, err
		}
	}
	return report, errors.Join(ctx.Err(), broken("environment", report.Environment), broken("agent", report.Agent))
}

func checkEnvironment(ctx context.Context, job Job, out io.Writer) ([]conformance.Result, environment.Spec, error) {
	daemon, err := run.ReachEnvironment(ctx, job.Trial, job.Dir)
	if err != nil {
		return nil, environment.Spec{}, err
	}
	target := conformance.Daemon{Address: daemon.Address, Options: daemon.Options}
	asked := environment.Request{Kind: job.Trial.Environment.Kind, Config: job.Trial.Environment.Request}
	asked = worldFor(ctx, target, asked)
	suite := envtest.NewSuite(target, envtest.Options{Kind: asked.Kind, Config: string(asked.Config), Move: job.Move})
	results := judge(ctx, heading(daemon.Name, asked.Kind), suite.Rules(), out)
	return results, suite.Spec, daemon.Stop(suite.Spec.StopTimeout)
}

func checkAgent(ctx context.Context, job Job, spec environment.Spec, out io.Writer) ([]conformance.Result, error) {
	setup := agent.Setup{Kind: job.Trial.Agent.Kind, Config: job.Trial.Agent.Request}
	if len(spec.Observations) > 0 {
		var err error
		if setup, _, err = job.Trial.Agent.Setup(spec); err != nil {
			return nil, err
		}
	}
	daemon, err := run.ReachAgent(ctx, job.Trial, job.Dir)
	if err != nil {
		return nil, err
	}
	target := conformance.Daemon{Address: daemon.Address, Options: daemon.Options}
	setup.Kind = kindFor(ctx, target, setup)
	results := judge(ctx, heading(daemon.Name, setup.Kind), agenttest.Rules(target, setup), out)
	return results, daemon.Stop(0)
}

func heading(name, kind string) string {
	if kind == "" {
		return "Checking " + name
	}
	return fmt.Sprintf("Checking %s, kind %s", name, kind)
}

var marks = map[conformance.Verdict]string{
	conformance.Passed: "ok", conformance.Failed: "FAIL", conformance.Doubted: "doubt", conformance.Skipped: "skip",
}

func judge(ctx context.Context, heading string, rules []conformance.Rule, out io.Writer) (results []conformance.Result) {
	const indent = "\n           "
	fmt.Fprintln(out, heading)
	counts := map[conformance.Verdict]int{}
	for result := range conformance.Judge(ctx, rules) {
		fmt.Fprintf(out, "  %-5s  %s", marks[result.Verdict], result.Rule)
		switch result.Verdict {
		case conformance.Skipped:
			fmt.Fprintf(out, ": %s", result.Detail)
		case conformance.Failed, conformance.Doubted:
			fmt.Fprintf(out, ": %s%s%s", result.Demands, indent, strings.ReplaceAll(result.Detail, "\n", indent))
		}
		fmt.Fprintln(out)
		results = append(results, result)
		counts[result.Verdict]++
	}
	fmt.Fprintf(out, "%d passed, %d failed, %d in doubt, %d skipped\n\n",
		counts[conformance.Passed], counts[conformance.Failed], counts[conformance.Doubted], counts[conformance.Skipped])
	return results
}

func broken(role string, results []conformance.Result) error {
	var names []string
	for _, result := range results {
		if result.Verdict == conformance.Failed {
			names = append(names, result.Rule)
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("the %s fails on: %s", role, strings.Join(names, ", "))
}
