package experiment

import (
	"encoding/json"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"github.com/perturb/perturb/settings"
)

// Peer is what the environment and agent sections share: which daemon to use,
// and what to ask of it.
type Peer struct {
	Kind    string           `yaml:"kind,omitempty"`
	Address string           `yaml:"address,omitempty"`
	TLS     string           `yaml:"tls,omitempty"`
	Command []string         `yaml:"command,omitempty,flow"`
	Config  settings.Section `yaml:"config,omitempty"`

	// Section is the whole section as written, to locate errors in.
	Section settings.Section `yaml:"-"`
	// Request is the settings that travel to the daemon.
	Request json.RawMessage `yaml:"-"`

	own any // The keys of a built-in kind, if any.
}

// External reports whether the daemon is not the orchestrator's own.
func (p *Peer) External() bool { return p.Address != "" || len(p.Command) > 0 }

// builtIn is a kind whose keys stand directly in its section.
type builtIn struct {
	kind   string
	config any // A pointer to its defaults.
}

// decode reads a section that may also have the keys in others.
func (p *Peer) decode(section settings.Section, dir string, kinds []builtIn, others []string) error {
	peerKeys := settings.Keys(p)
	var names, ownKeys []string
	for _, k := range kinds {
		names, ownKeys = append(names, k.kind), append(ownKeys, settings.Keys(k.config)...)
	}
	if err := section.Decode(p, slices.Concat(others, ownKeys)...); err != nil {
		return err
	}
	p.Section, p.TLS = section, resolve(dir, section.Get("tls"), p.TLS)
	if err := p.check(); err != nil {
		return section.Locate(err)
	}
	unknown := settings.OneOf("kind", &p.Kind, names...)
	if unknown != nil && !p.External() {
		return section.Locate(unknown)
	}

	request := p.Config
	if unknown != nil || p.Config.Given() {
		for key := range section.Without(slices.Concat(peerKeys, others)...).Entries() {
			return section.Locate(settings.Errorf(key, "needs a built-in kind and no config; another program takes its settings under config"))
		}
	} else {
		p.own = kinds[slices.Index(names, p.Kind)].config
		err := section.Decode(p.own, slices.Concat(peerKeys, others)...)
		if err == nil {
			request, err = settings.From(p.own)
		}
		if err != nil {
			return err
		}
	}
	var err error
	p.Request, err = objectJSON(request)
	return err
}

func (p *Peer) check() error {
	_, port, notAddress := net.SplitHostPort(p.Address)
	switch {
	case p.Address != "" && len(p.Command) > 0:
		return settings.Errorf("command", "is given beside address, want one of them")
	case p.Address != "" && (notAddress != nil || port == ""):
		return settings.Errorf("address", "is %q, want HOST:PORT", p.Address)
	case p.Section.Get("command").Given() && len(p.Command) == 0:
		return settings.Errorf("command", "is empty, want [PROGRAM, ARGUMENTS...]")
	case !p.Section.Get("command").IsList() && len(p.Command) == 1 && strings.Contains(p.Command[0], " "):
		return settings.Errorf("command", "is one string, want a list such as [%s]", strings.Join(strings.Fields(p.Command[0]), ", "))
	case p.TLS != "" && p.Address == "":
		return settings.Errorf("tls", "needs address")
	case p.Config.Given() && !p.External():
		return settings.Errorf("config", "is for a daemon given by address or command; a built-in kind takes its keys directly")
	case p.Config.Given() && !p.Config.IsMap():
		return settings.Errorf("config", "wants keys with values")
	}
	return nil
}

// resolve makes a path absolute: from the file's directory if it stands in the
// file, and from the working directory if it came by --set.
func resolve(dir string, where settings.Section, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	if absolute, err := filepath.Abs(path); where.Line() == 0 && err == nil {
		return absolute
	}
	return filepath.Join(dir, path)
}
