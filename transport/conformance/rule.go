// Package conformance is what the rule sets of envtest and agenttest share: how
// a rule is judged, the rules of every stream, and those of repeatable episodes.
// Programs use those two packages, or `orchestrator check`.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/perturb/perturb/transport"
)

// Rule is one thing that the protocol asks of a peer.
type Rule struct {
	Name    string
	Demands string // In a sentence.
	// Check returns nil, how the rule was broken, or what [Skip] or [Doubt] gave.
	Check func(context.Context) error
}

// Verdict is how a rule was judged.
type Verdict string

// The verdicts. Only Failed is a fault for certain.
const (
	Passed  Verdict = "passed"
	Failed  Verdict = "failed"
	Doubted Verdict = "doubted"
	Skipped Verdict = "skipped"
)

type remark struct {
	verdict Verdict
	text    string
}

func (r *remark) Error() string { return r.text }

// Skip says why a rule cannot be tried.
func Skip(format string, args ...any) error {
	return &remark{Skipped, fmt.Sprintf(format, args...)}
}

// Doubt reports what is usually a fault, but is right for some peers.
func Doubt(format string, args ...any) error {
	return &remark{Doubted, fmt.Sprintf(format, args...)}
}

// Result is a rule and its verdict.
type Result struct {
	Rule    string  `json:"rule"`
	Demands string  `json:"demands"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail,omitempty"` // What happened, unless it passed.
}

// Judge tries rules in order. The first is that the peer can be reached at all,
// so nothing follows its failure. It stops without a verdict when ctx ends.
func Judge(ctx context.Context, rules []Rule) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		for i, rule := range rules {
			result := Result{Rule: rule.Name, Demands: rule.Demands, Verdict: Passed}
			if err := rule.Check(ctx); err != nil {
				result.Verdict, result.Detail = Failed, err.Error()
				if r, ok := errors.AsType[*remark](err); ok {
					result.Verdict = r.verdict
				}
			}
			if ctx.Err() != nil || !yield(result) || i == 0 && result.Verdict == Failed {
				return
			}
		}
	}
}

// Provided returns rules that are skipped while unless gives a reason.
func Provided(unless func() (reason string), rules ...Rule) []Rule {
	guarded := make([]Rule, len(rules))
	for i, rule := range rules {
		guarded[i] = Rule{rule.Name, rule.Demands, func(ctx context.Context) error {
			if reason := unless(); reason != "" {
				return Skip("%s", reason)
			}
			return rule.Check(ctx)
		}}
	}
	return guarded
}

// T is the part of *testing.T that is used. It keeps package testing out of the
// programs that import this one.
type T interface {
	Helper()
	Context() context.Context
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
}

// Test serves a service on loopback, and reports each rule that it breaks.
func Test(t T, service transport.Service, rules func(Daemon) []Rule) {
	t.Helper()
	server, err := transport.Listen(transport.ListenOptions{Address: "127.0.0.1:0"}, service)
	if err != nil {
		t.Errorf("serving: %v", err)
		return
	}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	for result := range Judge(ctx, rules(Daemon{Address: server.Address()})) {
		switch result.Verdict {
		case Failed:
			t.Errorf("rule %q is broken: %s\n%s", result.Rule, result.Detail, result.Demands)
		case Doubted:
			t.Logf("rule %q may be broken: %s", result.Rule, result.Detail)
		}
	}
	stop()
	if err := <-served; err != nil {
		t.Errorf("serving: %v", err)
	}
}
