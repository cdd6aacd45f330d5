// Package scenario reads the YAML files that describe a cluster, a job and a workload.
//
// A [Document] is a file as written, which flags and sweeps edit. A [Scenario] is
// one point of it, decoded and checked.
//
// The struct tags of [Scenario] and of all beneath it declare the format: the
// reader, the reference and the JSON Schema follow from them.
package scenario

import (
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
)

// version is the newest version of the format.
const version = 1

// Scenario describes one run.
type Scenario struct {
	Version   int           `yaml:"version" min:"1" default:"1" help:"Version of the format."`
	Name      string        `yaml:"name" help:"What reports call it. By default the file's name."`
	Seed      uint64        `yaml:"seed" default:"1" help:"Seed of all randomness."`
	Shuffle   bool          `yaml:"shuffle" help:"Lets the seed also pick the order of simultaneous events on different nodes."`
	Backend   Backend       `yaml:"backend" choices:"sim,emu,real" default:"sim" help:"What lies beneath the runtime: the model, emulated devices, or this hardware."`
	Cluster   model.Cluster `yaml:"cluster" required:"true" help:"The machine."`
	Job       Job           `yaml:"job" help:"The ranks and where they run."`
	Workload  []Step        `yaml:"workload" maxlen:"10000" help:"What the ranks do, in order."`
	Neighbors []Neighbor    `yaml:"neighbors" maxlen:"1000" help:"Other jobs on the same fabric. They repeat their workloads until ours ends, and ours starts once they are under way."`
	Faults    []Fault       `yaml:"faults" maxlen:"1000" help:"What goes wrong meanwhile. A fault that never fires fails the run."`
	Expect    *Expect       `yaml:"expect" help:"What must be true of the run. By default only that it ends ok."`

	// Params holds the defaults, the key params, job.env and the flags, in that
	// order. The real backend adds the process's environment with WithEnv.
	Params *param.Values `yaml:"-"`
	// Rules are those of the file that coll.rules names.
	Rules []coll.Rule `yaml:"-"`
	// Profile is nil unless the workload is one.
	Profile *Profile `yaml:"-"`
	// Swept is the value of each swept key at this point, in the order written.
	Swept result.Settings `yaml:"-"`
	// Warnings names each key that was given but has no effect.
	Warnings []string `yaml:"-"`

	source, rulesSource *tree.Node
	under               string // the key of the neighbor that this stands for, if it does
	schedules           *scheduleCache
}

// Setting is a key, which is a parameter or a path, and its value as written.
type Setting = result.Setting

// Backend is what lies beneath the runtime.
type Backend string

// The backends.
const (
	Sim  Backend = "sim"
	Emu  Backend = "emu"
	Real Backend = "real"
)

// Error is a mistake in a scenario or in a flag that edits one. Its fields are File,
// Line, Path and Message. Several come joined, as by [errors.Join].
type Error = tree.Error

// Errorf returns an [*Error] at the line where a key was written, or else at the
// nearest key above it. The key is a path such as "workload.0.algorithm", or a parameter.
func (s *Scenario) Errorf(key, format string, args ...any) error {
	var pos tree.Pos
	if s.under != "" && (strings.HasPrefix(key, "job.") || strings.HasPrefix(key, "workload.")) {
		key = s.under + "." + strings.TrimPrefix(key, "job.")
	}
	if s.source != nil {
		_, pos, _ = s.source.Find(s.path(key))
	}
	return pos.Errorf(key, format, args...)
}

// Has reports whether the user gave a key, as opposed to leaving it at its default.
func (s *Scenario) Has(key string) bool {
	if s.source == nil {
		return false
	}
	value, _, found := s.source.Find(s.path(key))
	return found && value.Kind != tree.Null
}

// path returns where a key stands in the document.
func (s *Scenario) path(key string) string {
	setting, isParam := s.Params.Setting(key)
	switch {
	case !isParam:
		return key
	case setting.Env != "":
		return "job.env." + setting.Env
	}
	return "params." + key
}
