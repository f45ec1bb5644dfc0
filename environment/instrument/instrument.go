package instrument

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/perturb/perturb/environment"
	"github.com/perturb/perturb/environment/instrument/guard"
	"github.com/perturb/perturb/environment/instrument/line"
	"github.com/perturb/perturb/settings"
)

// Load reads an instrument's own file, or the environment section of an
// experiment.
func Load(path string) (*Config, error) {
	section, err := settings.Read(path)
	if err != nil {
		return nil, err
	}
	if inner := section.Get("environment"); inner.Given() {
		section = inner
	}
	kind := Kind
	if err := section.Get("kind").Decode(&kind); err != nil {
		return nil, err
	}
	if !strings.EqualFold(kind, Kind) {
		return nil, section.Locate(settings.Errorf("kind", "is %q, want %s", kind, Kind))
	}
	config := new(Config)
	if err := section.Decode(config, "kind"); err != nil {
		return nil, err
	}
	return config, nil
}

// Instrument is a described device behind its guard.
type Instrument struct {
	*guard.Guard
	driver *driver
}

// New returns the instrument that a configuration describes. It opens nothing.
func New(ctx context.Context, config *Config) (*Instrument, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	guarded := config.guarded()
	guarded.Device = config.Connect.Device(ctx)
	d := newDriver(config, line.New(config.Connect.Config, config.Identify))
	g, err := guard.New(guarded, d)
	if err != nil {
		return nil, err
	}
	return &Instrument{g, d}, nil
}

// Open is an [environment.Opener]. It refuses a request with settings of its
// own: an instrument's address, commands and limits come only from its file.
func (in *Instrument) Open(ctx context.Context, request environment.Request) (environment.Environment, error) {
	if request.Kind != "" && !strings.EqualFold(request.Kind, Kind) {
		return nil, settings.Errorf("kind", "is %q, but this envd serves an instrument and nothing else", request.Kind)
	}
	var keys map[string]json.RawMessage
	if len(request.Config) > 0 && (json.Unmarshal(request.Config, &keys) != nil || len(keys) > 0) {
		return nil, settings.Errorf("config", "is refused: an instrument takes its settings only from the file that its envd was started with")
	}
	return in.Guard.Open(ctx, request)
}
