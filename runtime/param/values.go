package param

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/viper"
)

// Source is where a value came from. Each one beats those before it.
type Source uint8

// The sources.
const (
	Default Source = iota
	Scenario
	Environment
	Flag
)

func (s Source) String() string { return [...]string{"default", "scenario", "environment", "flag"}[s] }

// Setting gives a parameter a value, as a user would write it.
type Setting struct {
	Key, Value string
	Source     Source
	// Env is the variable that the value was read from, if the source is the environment.
	Env string
}

// Set returns a setting that beats the scenario and the environment, as a flag does.
// The value is text, a number, a boolean or a list of them.
func Set(key string, value any) Setting { return Setting{Key: key, Value: format(value), Source: Flag} }

// Error is a setting that was refused.
type Error struct {
	Setting Setting
	Err     error
}

func (e *Error) Error() string {
	if e.Setting.Env != "" {
		return fmt.Sprintf("%s (%s): %v", e.Setting.Env, e.Setting.Key, e.Err)
	}
	return fmt.Sprintf("%s: %v", e.Setting.Key, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Values holds the parameters of one run. It never changes, so threads may share it.
type Values struct {
	described []Description
	decls     map[string]Decl // by every key that each answers to
	given     []*entry        // in the order given, whether they won or not
	winners   map[string]*entry
}

type entry struct {
	Setting
	value any // nil asks for the default
}

// New returns the declared parameters with the settings applied. Its error joins
// an [*Error] for each setting refused.
func New(decls []Decl, settings ...Setting) (*Values, error) {
	v := &Values{decls: make(map[string]Decl, len(decls))}
	for _, d := range decls {
		described := d.Describe()
		v.described = append(v.described, described)
		for _, key := range described.Keys() {
			if v.decls[key] != nil {
				return nil, fmt.Errorf("parameter %s is declared twice", key)
			}
			v.decls[key] = d
		}
	}
	return v.With(settings...)
}

// Must returns v, and panics if err is not nil. It is for settings that no user has typed.
func Must(v *Values, err error) *Values {
	if err != nil {
		panic(err)
	}
	return v
}

// With returns v with more settings. Of two from one source, the later wins.
func (v *Values) With(settings ...Setting) (*Values, error) {
	if len(settings) == 0 {
		return v, nil
	}
	next := &Values{described: v.described, decls: v.decls, given: slices.Clip(v.given)}
	var errs []error
	for _, s := range settings {
		e, err := v.parse(s)
		if err != nil {
			errs = append(errs, &Error{s, err})
		}
		next.given = append(next.given, e)
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return next, next.resolve()
}

// WithEnv returns v with the upstream names that lookup finds, over any found before.
// An empty variable counts as absent.
func (v *Values) WithEnv(lookup func(name string) (string, bool)) (*Values, error) {
	var settings []Setting
	for _, d := range v.described {
		for _, name := range d.Env {
			if text, ok := lookup(name); ok && strings.TrimSpace(text) != "" {
				settings = append(settings, Setting{Key: d.Key, Value: text, Source: Environment, Env: name})
				break
			}
		}
	}
	return v.With(settings...)
}

// Check reports why a setting would be refused, without naming its key.
func (v *Values) Check(s Setting) error {
	_, err := v.parse(s)
	return err
}

func (v *Values) parse(s Setting) (*entry, error) {
	s.Key = strings.ToLower(s.Key)
	s.Value = strings.TrimSpace(s.Value)
	d := v.decls[s.Key]
	if d == nil {
		near, _ := Nearest(s.Key, v.Keys())
		return nil, fmt.Errorf("unknown parameter; the nearest is %q", near)
	}
	value, err := d.parse(s.Value, s.Source)
	return &entry{s, value}, err
}

// resolve finds the winner of each key. Viper would read the process's own
// environment, so the ranks' is merged over the scenario instead.
func (v *Values) resolve() error {
	layers := viper.NewWithOptions(viper.KeyDelimiter("/"))
	scenario, environment := map[string]any{}, map[string]any{}
	for _, e := range v.given {
		switch e.Source {
		case Default:
			layers.SetDefault(e.Key, e)
		case Scenario:
			scenario[e.Key] = e
		case Environment:
			environment[e.Key] = e
		case Flag:
			layers.Set(e.Key, e)
		}
	}
	if err := errors.Join(layers.MergeConfigMap(scenario), layers.MergeConfigMap(environment)); err != nil {
		return err
	}
	v.winners = make(map[string]*entry, len(v.given))
	for _, given := range v.given {
		if e := layers.Get(given.Key).(*entry); e.value != nil {
			v.winners[e.Key] = e
		}
	}
	return nil
}

func (v *Values) find(key, level string) *entry {
	if v == nil || len(v.winners) == 0 {
		return nil
	}
	if level != "" {
		if e := v.winners[levelKey(key, level)]; e != nil {
			return e
		}
	}
	return v.winners[key]
}

// Keys returns every key that may be set, sorted.
func (v *Values) Keys() []string { return slices.Sorted(maps.Keys(v.decls)) }

// Describe returns the declaration that answers to key.
func (v *Values) Describe(key string) (Description, bool) {
	d := v.decls[strings.ToLower(key)]
	if d == nil {
		return Description{}, false
	}
	return d.Describe(), true
}

// Setting returns what the user gave for exactly this key, if anything.
func (v *Values) Setting(key string) (Setting, bool) {
	if e := v.find(key, ""); e != nil {
		return e.Setting, true
	}
	return Setting{}, false
}

// All returns the setting in force for each parameter, in the order declared, and
// for each level that has its own. An unset parameter's value is empty.
func (v *Values) All() []Setting {
	var all []Setting
	for _, d := range v.described {
		for _, key := range d.Keys() {
			if s, ok := v.Setting(key); ok {
				all = append(all, s)
			} else if key == d.Key {
				all = append(all, Setting{Key: key, Value: d.Default})
			}
		}
	}
	return all
}
