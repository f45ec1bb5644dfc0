package settings

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Validator is a value that checks itself once decoded. It reports faults with
// [Errorf].
type Validator interface{ Validate() error }

// Decoder is a type that decodes itself.
type Decoder interface{ DecodeSection(Section) error }

// Decode parses a YAML or JSON document into a struct; see [Section.Decode].
func Decode(data []byte, into any) error {
	root, err := Parse("", data)
	if err != nil {
		return err
	}
	return root.Decode(into)
}

// Decode fills the value that into points to, by its yaml tags. Whatever the
// section leaves out or sets to null keeps its value, so set defaults first. A
// field tagged `required:"true"` may not be left out.
//
// Unknown keys, repeated keys and numbers that are not finite are refused.
// Letter case in a struct's keys does not matter. Each [Validator] is then
// called, innermost first. Keys named in others are left for another struct.
func (s Section) Decode(into any, others ...string) error {
	return s.decode(reflect.ValueOf(into).Elem(), others)
}

// DecodeSection implements [Decoder].
func (s *Section) DecodeSection(from Section) error {
	*s = from
	return nil
}

func (s Section) decode(v reflect.Value, others []string) (err error) {
	switch decoder, custom := v.Addr().Interface().(Decoder); {
	case custom:
		err = decoder.DecodeSection(s)
	case v.Kind() == reflect.Struct:
		err = s.decodeStruct(v, others)
	case !s.Given():
	case v.Kind() == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		err = s.decode(v.Elem(), others)
	case v.Kind() == reflect.Slice:
		err = s.decodeList(v)
	case v.Kind() == reflect.Map:
		err = s.decodeMap(v)
	default:
		err = s.decodeScalar(v)
	}
	if validator, ok := v.Addr().Interface().(Validator); ok && err == nil {
		err = validator.Validate()
	}
	return s.Locate(err)
}

type field struct {
	name     string
	value    reflect.Value
	required bool
}

func fieldsOf(v reflect.Value) []field {
	var fields []field
	for i := range v.NumField() {
		declared := v.Type().Field(i)
		name, options, _ := strings.Cut(declared.Tag.Get("yaml"), ",")
		switch {
		case options == "inline":
			fields = append(fields, fieldsOf(v.Field(i))...)
		case declared.IsExported() && name != "-":
			if name == "" {
				name = strings.ToLower(declared.Name)
			}
			fields = append(fields, field{name, v.Field(i), declared.Tag.Get("required") == "true"})
		}
	}
	return fields
}

// Keys returns the keys of the struct that value points to.
func Keys(value any) []string {
	var keys []string
	for _, f := range fieldsOf(reflect.ValueOf(value).Elem()) {
		keys = append(keys, f.name)
	}
	return keys
}

func (s Section) decodeStruct(v reflect.Value, others []string) error {
	if s.Given() && !s.IsMap() {
		return s.mismatch("keys with values")
	}
	known := append(Keys(v.Addr().Interface()), others...)
	seen := make([]bool, len(known))
	for key, value := range s.Entries() {
		i := slices.Index(known, fold(key))
		if i < 0 {
			return value.errorf("is not a known key; %s", Suggest(key, known))
		}
		if seen[i] {
			return value.repeated()
		}
		seen[i] = true
	}
	for _, f := range fieldsOf(v) {
		value := s.Get(f.name)
		if f.required && !value.Given() {
			return value.errorf("is missing")
		}
		if err := value.decode(f.value, nil); err != nil {
			return err
		}
	}
	return nil
}

func (s Section) repeated() error { return s.errorf("is given twice") }

// decodeList takes a lone value as a list of one.
func (s Section) decodeList(v reflect.Value) error {
	items := []Section{s}
	if s.IsList() {
		items = nil
		for _, item := range s.Entries() {
			items = append(items, item)
		}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if !item.Given() {
			return item.errorf("is empty, want a value")
		}
		if err := item.decode(v.Index(i), nil); err != nil {
			return err
		}
	}
	return nil
}

func (s Section) decodeMap(v reflect.Value) error {
	if !s.IsMap() {
		return s.mismatch("keys with values")
	}
	v.Set(reflect.MakeMap(v.Type()))
	for key, value := range s.Entries() {
		name, element := reflect.ValueOf(key).Convert(v.Type().Key()), reflect.New(v.Type().Elem()).Elem()
		if v.MapIndex(name).IsValid() {
			return value.repeated()
		}
		if err := value.decode(element, nil); err != nil {
			return err
		}
		v.SetMapIndex(name, element)
	}
	return nil
}

func (s Section) decodeScalar(v reflect.Value) error {
	into := v.Addr().Interface()
	if v.Kind() == reflect.Interface {
		return s.node.Decode(into)
	}
	// Quotes around a number, and a typeset minus sign, do not change its meaning.
	text := strings.ReplaceAll(strings.TrimSpace(s.node.Value), "−", "-")
	bare := yaml.Node{Kind: s.node.Kind, Value: text}
	var number float64
	isNumber := bare.Kind == yaml.ScalarNode && bare.ShortTag() != "!!null" && bare.Decode(&number) == nil &&
		!math.IsNaN(number) && !math.IsInf(number, 0)

	switch _, isDuration := into.(*time.Duration); {
	case v.Kind() == reflect.String:
		if bare.Kind != yaml.ScalarNode {
			return s.mismatch("text")
		}
		v.SetString(s.node.Value)
	case isDuration:
		duration, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if err != nil {
			return s.mismatch("a time with its unit, such as 250ms or 2s")
		}
		v.SetInt(int64(duration))
	case v.Kind() == reflect.Bool:
		if bare.Kind != yaml.ScalarNode || bare.ShortTag() == "!!null" || bare.Decode(into) != nil {
			return s.mismatch("true or false")
		}
	case v.CanFloat():
		if !isNumber {
			return s.mismatch("a finite number")
		}
		v.SetFloat(number)
	case !isNumber || number != math.Trunc(number):
		return s.mismatch("a whole number")
	case v.CanUint() && number < 0:
		return s.mismatch("at least 0")
	case len(text) > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9':
		return s.mismatch("no leading zero, which YAML may read as octal")
	case bare.ShortTag() == "!!float" && math.Abs(number) > 1<<53 || bare.Decode(into) != nil:
		return s.mismatch("a smaller number")
	}
	return nil
}

func (s Section) mismatch(want string) error {
	switch {
	case s.IsMap():
		return s.errorf("has keys of its own, want %s", want)
	case s.IsList():
		return s.errorf("is a list, want %s", want)
	}
	return s.errorf("is %.60q, want %s", s.node.Value, want)
}
