package scenario_test

import (
	"bytes"
	"flag"
	"os"
	"regexp"
	"testing"

	"github.com/google/renameio/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/scenarios"
)

var update = flag.Bool("update", false, "rewrite the generated files")

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for path, want := range map[string][]byte{
		"../../docs/reference.md":         must(scenario.Reference()),
		"../../docs/scenario.schema.json": scenario.Schema(),
	} {
		if *update {
			if err := renameio.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is stale; run make generate", path)
		}
	}
}

func TestTheReferenceExampleIsValid(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(must(scenario.Reference()))
	d := must(parse(string(example[1])))
	if err := d.Check(); err != nil || d.Len() != 8 {
		t.Errorf("%d points: %v", d.Len(), err)
	}
}

func TestEveryDefaultIsAValidSetting(t *testing.T) {
	d := must(parse("cluster: {nodes: 1}"))
	for _, decl := range scenario.Params() {
		p := decl.Describe()
		if p.Help == "" {
			t.Errorf("%s has no help", p.Key)
		}
		if p.Default == "" {
			continue
		}
		if err := must(d.Set(p.Key, p.Default)).Check(); err != nil {
			t.Error(err)
		}
	}
}

func TestTheSchemaAgreesWithTheReader(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("scenario.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(scenario.Schema())))); err != nil {
		t.Fatal(err)
	}
	schema := must(compiler.Compile("scenario.json"))
	valid := map[string]bool{
		clean: true, swept: true, uneven: true,
		"cluster: {node: {memlock: unlimited, adapters: [{ports: [{mtu: 4k, lid: -1}]}]}}\nworkload: {op: pingpong, pairs: [[0, 1]]}": true,
		"cluster: {}\nparams: {shm.bandwidth: auto, transports: [self, shm]}":                                                         true,

		"name: x":                                             false,
		"cluster: {nodez: 2}":                                 false,
		"cluster: {nodes: 0}":                                 false,
		"cluster: {preset: myrinet}":                          false,
		"cluster: {link: {latency: 5GB}}":                     false,
		"cluster: {overrides: [{nodes: 0, socket: 1}]}":       false,
		"{cluster: {}, workload: [{op: sort}]}":               false,
		"{cluster: {}, workload: [{op: bcast, bytes: 1 ms}]}": false,
		"{cluster: {}, params: {nope: 1}}":                    false,
		"{cluster: {}, sweep: {nope: [1]}}":                   false,
	}
	for _, example := range scenarios.Shipped() {
		valid[string(scenarios.Template(example.Name))] = true
	}
	for text, want := range valid {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		if bySchema, byReader := schema.Validate(value), check(text); (bySchema == nil) != want || (byReader == nil) != want {
			t.Errorf("%s\nwant valid: %v\nschema: %v\nreader: %v", text, want, bySchema, byReader)
		}
	}
}
