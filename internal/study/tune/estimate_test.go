package tune

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/slowtest"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
)

// splitJob is just large enough for its estimates to take every shortcut.
const splitJob = `{cluster: {preset: ib-edr, nodes: 17, node: {sockets: 2, cores_per_socket: 4}},
  workload: [{op: allreduce, bytes: 256, data: none}, {op: allreduce, bytes: 32KiB, data: none}, {op: bcast, bytes: 768KiB, data: none}]}`

// shortcuts has a method for each step of splitJob: composed, composed with fragments, and composed and extrapolated.
func shortcuts() []coll.Method {
	tree := coll.Method{Shape: coll.Shape{Algorithm: coll.Hierarchical}}
	for _, level := range []string{"socket", "node", "network"} {
		tree.Levels = append(tree.Levels, coll.Level{Grouper: level, Shape: coll.Shape{Algorithm: "knomial"}})
	}
	pipeline := tree
	pipeline.Segment = 16 << 10
	return []coll.Method{tree, tree, pipeline}
}

// benches returns the cases of a document, ready for estimates.
func benches(t *testing.T, doc *scenario.Document) ([]*bench, error) {
	t.Helper()
	s, err := New(doc, Options{})
	if err != nil {
		return nil, err
	}
	placement, _ := s.instances[0].scenario.Place()
	if err := s.instances[0].adopt(len(placement.Slots), placement.Nodes); err != nil {
		t.Fatal(err)
	}
	return mapped(slices.Concat(s.series[0]...), func(v *tuneCase) *bench { return v.bench }), nil
}

// otherValues returns values far from a parameter's default, of which the first that is valid is tried.
func otherValues(d param.Description) []string {
	values := map[param.Kind][]string{
		param.KindInt: {"1", "8"}, param.KindInts: {"5"}, param.KindBytes: {"256", "64KiB"}, param.KindBool: {"true", "false"},
		param.KindDuration: {"1s"}, param.KindBandwidth: {"1GB/s"}, param.KindText: {"kary"},
		param.KindList: {"[node, network]", "[self, verbs]", "[mlx5_0]"},
	}[d.Kind]
	return slices.DeleteFunc(slices.Concat(d.Choices, values), func(v string) bool { return v == d.Default })
}

// costChanges returns each cost's key, with a change that makes it four times as large.
func costChanges(t reflect.Type, path string, index []int) map[string]func(*model.Cluster) {
	changes := map[string]func(*model.Cluster){}
	for i := range t.NumField() {
		field, at := t.Field(i), append(slices.Clone(index), i)
		key := strings.TrimSuffix(path+"."+strings.TrimSuffix(field.Tag.Get("yaml"), ",inline"), ".")
		if field.Type.Kind() == reflect.Struct {
			maps.Copy(changes, costChanges(field.Type, key, at))
			continue
		}
		changes[key] = func(c *model.Cluster) {
			v := reflect.ValueOf(&c.Costs).Elem().FieldByIndex(at)
			switch {
			case strings.HasSuffix(key, "_from"):
				v.SetInt(1 << 10)
			case v.Kind() == reflect.Bool:
				v.SetBool(!v.Bool())
			case key == "costs.cache_saving":
				v.SetFloat(0)
			case key == "costs.cache_per_core":
				v.SetInt(v.Int() / 4)
			case strings.HasSuffix(key, "_bandwidth"):
				v.SetFloat(v.Float() / 4)
			case v.CanInt():
				v.SetInt(max(4*v.Int(), 400))
			default:
				v.SetFloat(max(4*v.Float(), 400))
			}
		}
	}
	return changes
}

// make test tries every tenth figure; make test-accuracy tries all.
func TestEstimatesKeepTheirAccuracyWithEachParameterAndCost(t *testing.T) {
	base, err := scenario.Parse("test.yaml", []byte(splitJob))
	if err != nil {
		t.Fatal(err)
	}
	var tried int
	var worst float64
	check := func(what string, cases []*bench) {
		tried++
		if !slowtest.Enabled() && tried%10 != 1 {
			return
		}
		for i, m := range shortcuts() {
			b := cases[i]
			e, err := newEstimator(t.Context(), b).of(m, b.plan(&m), never)
			ratio := e.time / timeOfRun(t, b, m)
			worst = max(worst, math.Abs(ratio-1))
			if err != nil || math.Abs(ratio-1) > 0.1 {
				t.Errorf("with %s, the estimate of %s is %.2f of its run (%v)", what, b.title(), ratio, err)
			}
			if what == "the defaults" && (!e.composed || e.extrapolated != (m.Segment > 0)) {
				t.Errorf("the estimate of %s takes no shortcut: %+v", b.title(), e)
			}
		}
	}
	cases, _ := benches(t, base)
	check("the defaults", cases)
	for _, decl := range scenario.Params() {
		d := decl.Describe()
		if d.Kind == param.KindPath {
			continue // files are no part of a simulation
		}
		runs := slices.ContainsFunc(otherValues(d), func(value string) bool {
			doc, err := base.Set(d.Key, value)
			if err != nil {
				return false
			}
			cases, err := benches(t, doc)
			if err == nil {
				check(fmt.Sprint(d.Key, " at ", value), cases)
			}
			return err == nil
		})
		if !runs {
			t.Logf("no other value of %s suits the cluster", d.Key)
		}
	}
	changes := costChanges(reflect.TypeFor[model.Costs](), "costs", nil)
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		cases, _ := benches(t, base)
		changes[key](&cases[0].simulated.Cluster)
		for _, b := range cases {
			changes[key](&b.alone.Cluster)
		}
		check(key, cases)
	}
	t.Logf("%d settings; the worst estimate is %.1f%% from its run", tried, 100*worst)
}

func TestASmallJobIsEstimatedByItsRun(t *testing.T) {
	doc, err := scenario.Parse("test.yaml", []byte(twoNodes))
	if err != nil {
		t.Fatal(err)
	}
	cases, _ := benches(t, doc)
	b := cases[1]
	e := newEstimator(t.Context(), b)
	of := func(limit float64, name string, radix ...int) estimate {
		m := coll.Method{Shape: coll.Shape{Algorithm: name, Radix: radix}}
		found, err := e.of(m, b.plan(&m), limit)
		if run := timeOfRun(t, b, m); err != nil || found.time != never && found.time != run {
			t.Errorf("%s takes %v, and its estimate is %+v (%v)", m, run, found, err)
		}
		return found
	}
	linear := of(never, "linear")
	if of(never, "kary", 7).identity != linear.identity || of(never, "kary", 6).identity == linear.identity {
		t.Error("the identity must follow the events, and not the names")
	}
	if slow := of(linear.time/2, "pipeline"); slow.time != never {
		t.Errorf("a simulation went on to %v, past its limit of %v", slow.time, linear.time/2)
	}
}
