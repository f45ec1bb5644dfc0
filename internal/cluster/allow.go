package cluster

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perturb/perturb/environment/instrument"
	"github.com/perturb/perturb/internal/experiment"
)

// needsOf returns what a trial wants beyond the built-in worlds and agents, each
// with the section that asks for it. A need reads as a phrase, and two are equal
// only if they are the very same program, address or instrument.
func needsOf(trial *experiment.Trial) (map[string]*experiment.Peer, error) {
	needs := map[string]*experiment.Peer{}
	for role, peer := range map[string]*experiment.Peer{"environment": &trial.Environment.Peer, "agent": &trial.Agent.Peer} {
		if peer.External() {
			needs[fmt.Sprintf("the %s %s", role, describePeer(peer))] = peer
		}
	}
	if trial.Environment.Instrument != nil {
		file, err := trial.Environment.InstrumentFile()
		if err != nil {
			return nil, err
		}
		needs[fmt.Sprintf("the instrument whose settings have the digest %s", digest(file))] = &trial.Environment.Peer
	}
	return needs, nil
}

// describePeer takes in the kind and the config, whose meaning only the peer
// knows: they may name a module to import, or an instrument to open. The keys of
// a built-in kind name no such thing, and are left free.
func describePeer(peer *experiment.Peer) string {
	const longestShown = 100
	text := fmt.Sprintf("command %q", peer.Command)
	if peer.Address != "" {
		text = fmt.Sprintf("address %q", peer.Address)
	}
	if peer.TLS != "" {
		text += " over TLS"
	}
	if peer.Kind != "" {
		text += fmt.Sprintf(" of the kind %q", peer.Kind)
	}
	if peer.Config.Given() && len(peer.Request) > longestShown {
		text += " with a config that has the digest " + digest(peer.Request)
	} else if peer.Config.Given() {
		text += " with the config " + string(peer.Request)
	}
	return text
}

func digest(data []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(data)) }

// Allowance is the commands, addresses and instrument of one experiment file on
// a worker's own machine. The zero value allows only what is built in.
type Allowance struct {
	dir    string // Where commands run.
	grants map[string]grant
}

// grant is what the worker's own file says of a need.
type grant struct {
	tls   string
	lease time.Duration
}

// Allow reads an experiment file.
func Allow(path string) (*Allowance, error) {
	e, err := experiment.Load(path, nil)
	if err != nil {
		return nil, err
	}
	a := &Allowance{dir: e.Dir, grants: map[string]grant{}}
	for i := range e.Trials() {
		trial := e.Trial(i)
		needs, err := needsOf(trial)
		if err != nil {
			return nil, err
		}
		for need, peer := range needs {
			a.grants[need] = grant{peer.TLS, trial.Lease}
		}
	}
	return a, nil
}

func (a *Allowance) lacks(needs []string) []string {
	return slices.DeleteFunc(slices.Clone(needs), func(need string) bool {
		_, granted := a.grants[need]
		return granted
	})
}

// allowanceFor returns the first allowance that covers all of some needs.
func allowanceFor(allowances []*Allowance, needs []string) (*Allowance, error) {
	lacking := needs
	if len(needs) == 0 {
		return &Allowance{}, nil
	}
	for _, a := range allowances {
		if left := a.lacks(needs); len(left) == 0 {
			return a, nil
		} else if len(left) < len(lacking) {
			lacking = left
		}
	}
	return nil, notAllowed(lacking)
}

func notAllowed(needs []string) error {
	const mostShown = 2
	if len(needs) > mostShown {
		needs = append(needs[:mostShown:mostShown], fmt.Sprint(len(needs)-mostShown, " more"))
	}
	return fmt.Errorf("it does not allow %s; start it with --allow and a copy of the experiment file", strings.Join(needs, " or "))
}

// admit refuses a trial from the queue unless all it needs is allowed. It then
// replaces every path in the trial, so that none is the submitter's choice.
func (a *Allowance) admit(trial *experiment.Trial) error {
	needs, err := needsOf(trial)
	if err != nil {
		return err
	}
	for need, peer := range needs {
		grant, granted := a.grants[need]
		if !granted {
			return notAllowed([]string{need})
		}
		peer.TLS = grant.tls
		if peer.Kind == instrument.Kind { // How soon it goes safe is one of its limits.
			trial.Lease = grant.lease
		}
	}
	trial.Agent.From = ""
	return nil
}
