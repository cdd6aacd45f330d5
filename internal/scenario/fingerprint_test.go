package scenario

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestFingerprintSeesEveryInputAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	fingerprint := func(text, schedule string) string {
		t.Helper()
		if err := os.WriteFile(filepath.Join(dir, "a.goal"), []byte(schedule), 0o600); err != nil {
			t.Fatal(err)
		}
		doc, err := Parse(filepath.Join(dir, "a.yaml"), []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		s, err := doc.Point(0)
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		if err := s.Fingerprint(&out); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	const text = `
cluster: {preset: ib-edr, nodes: 2}
job: {ranks: 2, env: {A: x, B: y, C: z}}
workload: [{op: goal, file: a.goal}, {op: bcast, type: int32}]
sweep: {seed: [1, 2]}
`
	const schedule = "num_ranks 2\n"
	base := fingerprint(text, schedule)
	if fingerprint("# A comment.\n"+strings.Replace(text, "[1, 2]", "[1, 3, 4]", 1), schedule) != base {
		t.Error("a comment, or another point, changed the fingerprint")
	}
	if fingerprint(text, schedule+"\n") == base {
		t.Error("a changed file went unseen")
	}
	for _, edit := range [][2]string{
		{"[1, 2]", "[2, 1]"},
		{"ib-edr", "ib-hdr"},
		{"nodes: 2", "nodes: 2, link: {latency: 1ps}"},
		{"B: y", "B: z"},
		{"int32", "float32"},
		{"op: bcast", "op: bcast, warmup: 0"},
		{"sweep:", "params: {psm2.eager_limit: 4KiB}\nsweep:"},
	} {
		if fingerprint(strings.Replace(text, edit[0], edit[1], 1), schedule) == base {
			t.Errorf("%q went unseen", edit[1])
		}
	}
}

// A fingerprint cannot see unexported fields, so a scenario may keep no value in one.
func TestScenariosHideNothingFromFingerprints(t *testing.T) {
	seen := map[reflect.Type]bool{reflect.TypeOf(Scenario{}.Params): true}
	var check func(reflect.Type)
	check = func(of reflect.Type) {
		if seen[of] {
			return
		}
		seen[of] = true
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			check(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				if field.IsExported() {
					check(field.Type)
				} else if of != reflect.TypeFor[Scenario]() {
					t.Errorf("%v.%s is unexported", of, field.Name)
				}
			}
		}
	}
	check(reflect.TypeFor[Scenario]())
}
