package scenario

import (
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/internal/scenario/tree"
)

const (
	maxPoints = 100_000
	// checkedWhole is the largest sweep whose every point is checked beforehand.
	checkedWhole = 4096
	// mostRepeats ends a check in which point after point has the same mistake.
	mostRepeats = 256
)

// Axis is a swept key and its values.
type Axis struct {
	Key    string
	Values []string
}

type axis struct {
	written string // the key under sweep
	target  target
	values  []*tree.Node
}

func readAxes(sweep *tree.Node) ([]axis, error) {
	var report bind.Report
	if sweep == nil || !report.IsMap(sweep, "sweep") {
		return nil, report.Err()
	}
	var axes []axis
	points := 1
	for _, f := range sweep.Fields {
		a, err := readAxis(f)
		report.Add(err)
		if report.Full() {
			break
		} else if err != nil {
			continue
		}
		if slices.ContainsFunc(axes, func(b axis) bool { return b.target.key == a.target.key }) {
			report.Add(f.Key.Pos.Errorf("sweep", "%s is swept twice; keep one", a.target.key))
		}
		points *= len(a.values)
		if points > maxPoints {
			report.Add(f.Key.Pos.Errorf("sweep", "more than the limit of %d points; sweep fewer keys or values", maxPoints))
			break
		}
		axes = append(axes, a)
	}
	return axes, report.Err()
}

func readAxis(f tree.Field) (axis, error) {
	t, err := resolve(f.Key.Text, f.Key.Pos)
	if err != nil {
		return axis{}, err
	}
	if t.key == "sweep" || t.key == "params" {
		return axis{}, f.Key.Pos.Errorf("sweep", "%s cannot be swept; name a parameter or a path", t.key)
	}
	items := f.Value.Elements()
	if f.Value.Kind == tree.Scalar {
		items = nil
		for text := range strings.SplitSeq(f.Value.Text, ",") {
			items = append(items, tree.Text(strings.TrimSpace(text), f.Value.Pos))
		}
	}
	values, bad := bind.Expand(items, t.size, t.key)
	switch {
	case bad != nil:
		return axis{}, bad
	case len(values) == 0:
		return axis{}, f.Key.Pos.Errorf(t.key, "no values to sweep; give a list or a range, as in [2, 4] or 2..16")
	}
	return axis{f.Key.Text, t, values}, nil
}

// Sweep returns the document with a key swept as --sweep does, in place of any
// values that it had. They are a range or a list, with or without brackets.
func (d *Document) Sweep(key, values string) (*Document, error) {
	flag := "--sweep " + key + "=" + values
	t, err := resolve(key, tree.Pos{File: flag})
	if err != nil {
		return nil, err
	}
	n, err := parseList(flag, values)
	if err != nil {
		return nil, err
	}
	written := t.key
	for _, a := range d.axes {
		if a.target.key == t.key {
			written = a.written
		}
	}
	return d.with(d.root.With("sweep", d.root.Get("sweep").With(written, n)))
}

// ParseAxis reads the key and values of a flag that is written as --sweep is, but for an
// uncertain figure: a range that would count by one stands for its two ends.
func ParseAxis(name, key, values string) (Axis, error) {
	flag := name + " " + key + "=" + values
	t, err := resolve(key, tree.Pos{File: flag})
	if err != nil {
		return Axis{}, err
	}
	list, err := parseList(flag, values)
	if err != nil {
		return Axis{}, err
	}
	if !t.size {
		list.Items = bind.Ends(list.Items)
	}
	a, err := readAxis(tree.Field{Key: tree.Text(key, tree.Pos{File: flag}), Value: list})
	if err != nil {
		return Axis{}, err
	}
	return (&Document{axes: []axis{a}}).Axes()[0], nil
}

// Axes returns the swept keys in the order written.
func (d *Document) Axes() []Axis {
	axes := make([]Axis, len(d.axes))
	for i, a := range d.axes {
		axes[i].Key = a.target.key
		for _, value := range a.values {
			axes[i].Values = append(axes[i].Values, value.String())
		}
	}
	return axes
}

// Len returns the number of points, which is 1 without a sweep.
func (d *Document) Len() int {
	points := 1
	for _, a := range d.axes {
		points *= len(a.values)
	}
	return points
}

// Point returns the scenario at point i of [Document.Len]. The first key varies
// slowest. No two calls share anything that can be changed.
func (d *Document) Point(i int) (*Scenario, error) {
	root, stride := d.root, d.Len()
	var swept []Setting
	for _, a := range d.axes {
		stride /= len(a.values)
		value := a.values[i/stride]
		i %= stride
		var err error
		if root, err = a.target.set(root, value); err != nil {
			return nil, err
		}
		swept = append(swept, Setting{Key: a.target.key, Value: value.String()})
	}
	s, err := d.read(root)
	if err != nil {
		return nil, err
	}
	s.Swept = swept
	return s, nil
}

// Check returns the mistakes of every point. In a sweep of more than 4096 points it
// tries each value with the other keys at their first.
func (d *Document) Check() error {
	var report bind.Report
	try := func(count, stride int) {
		for i := 0; i < count && !report.Full() && report.Len() < mostRepeats; i++ {
			_, err := d.Point(i * stride)
			report.Add(err)
		}
	}
	stride := d.Len()
	if stride <= checkedWhole {
		try(stride, 1)
		return report.Err()
	}
	for _, a := range d.axes {
		stride /= len(a.values)
		try(len(a.values), stride)
	}
	return report.Err()
}
