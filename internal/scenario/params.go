package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/transport"
)

// Params returns the declaration of every parameter.
func Params() []param.Decl {
	return slices.Concat(
		coll.Params(),
		transport.Params(),
		mpi.Params(),
	)
}

var defaultParams = sync.OnceValue(func() *param.Values { return param.Must(param.New(Params())) })

// readParams layers the key params and job.env over the defaults.
func (r *reader) readParams(s *Scenario, params *tree.Node) {
	s.Params = defaultParams()
	var settings []param.Setting
	if params != nil && r.IsMap(params, "params") {
		for _, f := range params.Fields {
			if r.Full() {
				return
			}
			if setting, err := paramSetting(f); err != nil {
				r.Add(err)
			} else {
				settings = append(settings, setting)
			}
		}
	}
	values, err := s.Params.With(settings...)
	if err == nil {
		values, err = values.WithEnv(s.Job.LookupEnv)
	}
	for _, one := range bind.Split(err) {
		if refused, ok := errors.AsType[*param.Error](one); ok {
			one = s.Errorf("job.env."+refused.Setting.Env, "%v", refused.Err)
		}
		r.Add(one)
	}
	if err == nil {
		s.Params = values
	}
}

// warnOfUnreadNames points out the variables of job.env that are meant for an MPI stack
// and that the runtime does not read. Real libraries, and programs under exec, may.
func (s *Scenario) warnOfUnreadNames() {
	if s.Backend == Real || len(s.Workload) == 0 || len(s.Job.Env) == 0 {
		return
	}
	read := []string{"PSM2_DEVICES", "PSM2_CUDA"}
	for _, decl := range Params() {
		read = append(read, decl.Describe().Env...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Job.Env)) {
		family, _, _ := strings.Cut(strings.ToUpper(name), "_")
		if !slices.Contains([]string{"MV2", "OMPI", "PSM2", "UCX"}, family) || slices.Contains(read, name) {
			continue
		}
		mend := "docs/reference.md lists those that do"
		if near, likely := param.Nearest(name, read); likely {
			mend = fmt.Sprintf("did you mean %s?", near)
		}
		s.Warnings = append(s.Warnings, s.Errorf("job.env."+name, "no parameter answers to this name, so it has no effect; %s", mend).Error())
	}
}

func paramSetting(f tree.Field) (param.Setting, error) {
	key, value := tree.Fold(f.Key.Text), f.Value
	setting := param.Setting{Key: key, Value: value.String(), Source: param.Scenario}
	if value.Imposed {
		setting.Source = param.Flag
	}
	d, known := defaultParams().Describe(key)
	switch {
	case !known:
		return setting, f.Key.Pos.Errorf("params", "%s", unknownParam(f.Key.Text))
	case value.Kind == tree.Null:
		return setting, f.Key.Pos.Errorf(key, "no value; give one, or remove the key")
	case value.Kind != tree.Scalar && d.Kind != param.KindList && d.Kind != param.KindInts:
		return setting, value.Pos.Errorf(key, "found %v; give one %s, or move the key to sweep to try several", value.Kind, d.Kind)
	case d.Kind == param.KindPath:
		setting.Value = bind.Path(value)
	}
	if err := defaultParams().Check(setting); err != nil {
		return setting, value.Pos.Errorf(key, "%v", err)
	}
	return setting, nil
}

// unknownParam returns the message for a key that is no parameter.
func unknownParam(key string) string {
	for _, decl := range Params() {
		if d := decl.Describe(); slices.Contains(d.Env, key) {
			return fmt.Sprintf("unknown key %q; it is an upstream name, so put it in job.env, or write %q", key, d.Key)
		}
	}
	near, likely := param.Nearest(key, defaultParams().Keys())
	if likely {
		return fmt.Sprintf("unknown key %q; did you mean %q?", key, near)
	}
	return fmt.Sprintf("unknown key %q; the nearest parameter is %q, and docs/reference.md lists them all", key, near)
}
