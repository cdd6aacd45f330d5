package scenarios_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/simrun/simrun/scenarios"
)

func TestShippedScenariosLoadByName(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, example := range scenarios.Shipped() {
		d, err := scenarios.Open(example.Name)
		if err == nil {
			err = d.Check()
		}
		if err != nil {
			t.Error(err)
			continue
		}
		if s := must(d.Point(0)); s.Name != example.Name || len(s.Workload) == 0 || s.Warnings != nil || example.Summary == "" {
			t.Errorf("%s: named %q, with %d steps, summary %q and warnings %q", example.Name, s.Name, len(s.Workload), example.Summary, s.Warnings)
		}
	}
	_, err := scenarios.Open("radix-swep")
	wantError(t, err, `did you mean the shipped scenario "radix-sweep"`)
}

func TestAFileBeatsTheShippedScenarioOfItsName(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "torus.yaml", "cluster: {nodes: 3}")
	if s := must(scenarios.Load("torus.yaml")); s.Cluster.Nodes != 3 {
		t.Errorf("got %d nodes", s.Cluster.Nodes)
	}
}

func TestTheStarterTakesAnyName(t *testing.T) {
	const name = "a \"b\": #c\n"
	if s := must(scenarios.Read(string(scenarios.Template(name)))); s.Name != name {
		t.Errorf("got %q", s.Name)
	}
}

func TestOutsideScenariosLoad(t *testing.T) {
	data := os.Getenv("SIMRUN_DATA")
	if data == "" {
		t.Skip("SIMRUN_DATA is not set")
	}
	files := must(filepath.Glob(filepath.Join(data, "scenarios", "*.yaml")))
	if len(files) == 0 {
		t.Fatal("no scenarios found")
	}
	for _, file := range files {
		d, err := scenarios.Open(file)
		if err == nil {
			err = d.Check()
		}
		if err != nil {
			t.Error(err)
		}
	}
}
