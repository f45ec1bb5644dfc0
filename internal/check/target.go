package check

import (
	"errors"

	"github.com/perturb/perturb/internal/experiment"
	"github.com/perturb/perturb/settings"
	"github.com/perturb/perturb/transport"
)

// Target is what the command line names: an experiment file, or addresses.
type Target struct {
	File      string
	Overrides []string

	Environment, Agent string
	Kind, Config, TLS  string
}

// Job returns what to check. Of a sweep, that is the first trial.
func (t *Target) Job() (Job, error) {
	switch {
	case t.File != "" && t.Environment+t.Agent+t.Kind+t.Config+t.TLS != "":
		return Job{}, errors.New("the file already says which daemons to check; change it with --set, as in --set environment.address=HOST:PORT")
	case t.File != "":
		e, err := experiment.Load(t.File, t.Overrides)
		if err != nil {
			return Job{}, err
		}
		return Job{Trial: e.Trial(0), Dir: e.Dir, Environment: true, Agent: true}, nil
	case t.Environment+t.Agent == "":
		return Job{}, errors.New("say what to check: --environment HOST:PORT, --agent HOST:PORT or an experiment file")
	case len(t.Overrides) > 0:
		return Job{}, errors.New("--set changes an experiment file; without one, use --config")
	case t.Environment != "" && t.Agent != "" && t.Kind+t.Config != "":
		return Job{}, errors.New("--kind and --config are for one daemon; check the two in turn, or through an experiment file")
	}
	for _, address := range []string{t.Environment, t.Agent} {
		if address == "" {
			continue
		}
		// This connects nothing, but tells a bad address or --tls from a broken peer.
		conn, err := transport.Dial(address, transport.DialOptions{TLS: t.TLS})
		if err != nil {
			return Job{}, err
		}
		conn.Close()
	}
	config, err := t.configJSON()
	trial := &experiment.Trial{}
	trial.Environment.Peer = experiment.Peer{Address: t.Environment, Kind: t.Kind, TLS: t.TLS, Request: config}
	trial.Agent.Peer = experiment.Peer{Address: t.Agent, Kind: t.Kind, TLS: t.TLS, Request: config}
	return Job{Trial: trial, Environment: t.Environment != "", Agent: t.Agent != ""}, err
}

func (t *Target) configJSON() ([]byte, error) {
	if t.Config == "" {
		return []byte("{}"), nil
	}
	config, err := settings.Parse("--config", []byte(t.Config))
	if err != nil {
		return nil, err
	}
	if !config.IsMap() {
		return nil, errors.New("--config wants keys with values, as in '{size: 4}'")
	}
	return config.MarshalJSON()
}
