package scenario

import (
	"path/filepath"
	"reflect"
	"strings"
	"sync"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/internal/scenario/fault"
	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
)

// file declares the top level of a document.
type file struct {
	Scenario `yaml:",inline"`

	Written *tree.Node `yaml:"params" help:"Parameters of the runtime."`
	Sweep   *tree.Node `yaml:"sweep" help:"One run for each combination. A key is a parameter or a path, such as cluster.nodes or workload.0.radix; its value is a list or a range."`
}

var enums = sync.OnceValue(func() map[reflect.Type]*bind.Scalar {
	var ops []Op
	for _, op := range schedule.Ops() {
		ops = append(ops, Op(op.String()))
	}
	return map[reflect.Type]*bind.Scalar{
		reflect.TypeFor[Op]():                bind.Enum(append(ops, Pingpong, Bandwidth, Compute, Goal, Program, Exec, MPIRun)),
		reflect.TypeFor[fault.Kind]():        bind.Enum(fault.Kinds()),
		reflect.TypeFor[datatype.Type]():     bind.Enum(datatype.Types()),
		reflect.TypeFor[datatype.Operator](): bind.Enum(datatype.Operators()),
	}
})

var format = sync.OnceValue(func() *bind.Shape {
	shape := bind.Of(reflect.TypeFor[file](), enums())
	shape.Key("cluster").Shape.Key("preset").Shape.Choices = model.Presets()
	return shape
})

// reader decodes one point of a document.
type reader struct {
	bind.Decoder

	cache   *clusterCache
	cluster *model.Cluster // the one being decoded
	adapter string         // the name of the one being decoded
}

func (d *Document) read(root *tree.Node) (*Scenario, error) {
	r := &reader{cache: d.cache}
	r.Hook = r.hook
	var f file
	r.Fresh(&f, format(), root, "")
	s := &f.Scenario
	s.source, s.schedules, s.Profile = root, &d.cache.schedules, d.profile
	if s.Name == "" {
		s.Name = strings.TrimSuffix(filepath.Base(d.name), filepath.Ext(d.name))
	}
	decoded := r.Len() == 0
	r.readParams(s, f.Written)
	r.readRules(s)
	if decoded {
		r.check(s)
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	return s, nil
}

// hook starts the parts of a cluster from its preset.
func (r *reader) hook(target any, shape *bind.Shape, n *tree.Node, path string) (done bool) {
	switch target := target.(type) {
	case *model.Cluster:
		r.readCluster(target, shape, n)
		return true
	case *[]model.Override:
		*target = r.readOverrides(shape.Elem, n)
		return true
	case *model.AdapterSpec:
		var name string
		if given := n.Get("name"); given != nil {
			name = given.Text
		}
		*target = r.cluster.NewAdapter(name)
		r.adapter = target.Name
	case *model.PortSpec:
		*target = r.cluster.NewPort(r.adapter)
	}
	return false
}

// checkVersion comes before all else, since a newer file's keys would be unknown.
func checkVersion(root *tree.Node, newest int) error {
	if n := root.Get("version"); n != nil {
		if version, err := param.ParseInt(n.Text); err == nil && version > newest {
			return n.Pos.Errorf("version", "the file is version %d, and this simrun reads up to version %d; install a newer simrun", version, newest)
		}
	}
	return nil
}
