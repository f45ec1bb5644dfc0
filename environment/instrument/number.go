package instrument

import (
	"regexp"

	"github.com/perturb/perturb/settings"
)

// Pick says where in a reply the number stands. The zero Pick suits a reply
// that holds one number.
type Pick struct {
	// Field is the position in a list, counted from 1.
	Field *int `yaml:"field,omitempty"`
	// Separator divides the list; a comma by default.
	Separator string `yaml:"separator,omitempty"`
	// Pattern is a regular expression. Its first group, or all of its match if
	// it has none, holds the number.
	Pattern string `yaml:"pattern,omitempty"`
}

// Validate implements [settings.Validator].
func (p *Pick) Validate() error {
	if _, err := regexp.Compile(p.Pattern); err != nil {
		return settings.Errorf("pattern", "is not a regular expression: %v", err)
	}
	switch {
	case p.Field == nil && p.Separator != "":
		return settings.Errorf("separator", "has no effect without field")
	case p.Field != nil && *p.Field < 1:
		return settings.Errorf("field", "is %d, but the first field is 1", *p.Field)
	}
	return nil
}
