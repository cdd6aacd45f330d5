package scenario

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/internal/scenario/manual"
	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/runtime/param"
)

//go:generate go test -run TestGeneratedFilesAreCurrent . -update

// Schema returns the JSON Schema of a scenario file, for completion in editors.
func Schema() []byte {
	text, err := described().Schema()
	if err != nil {
		panic(err) // it depends on the declarations alone
	}
	return text
}

func described() manual.Format {
	var defaults file
	defaults.Cluster, _ = model.Preset(model.DefaultPreset)
	nodes := format().Key("cluster").Shape.Key("nodes").Shape
	f := manual.Format{Shape: format(), Defaults: reflect.ValueOf(defaults), Limits: []manual.Limit{
		{What: "Size of a scenario or a host file", Most: param.FormatSize(maxFileSize)},
		{What: fmt.Sprintf("Values in a file, with aliases expanded; each %d bytes of a text count as one more", tree.BytesPerValue), Most: strconv.Itoa(tree.MaxValues)},
		{What: "Depth of nesting", Most: strconv.Itoa(tree.MaxDepth)},
		{What: "Nodes", Most: nodes.Format(nodes.Max)},
		{What: "Cables of a topology", Most: strconv.Itoa(topology.MaxLinks / 2)},
		{What: "Ranges of nodes in `cluster.overrides`", Most: strconv.Itoa(maxOverrideSpans)},
		{What: "Ranks", Most: strconv.Itoa(MaxRanks)},
		{What: "Sizes of one step, or values of one swept key", Most: strconv.Itoa(bind.MaxRange)},
		{What: "Points of a sweep", Most: strconv.Itoa(maxPoints)},
	}}
	for _, decl := range Params() {
		f.Params = append(f.Params, decl.Describe())
	}
	return f
}
