package scenarios_test

import (
	"os"
	"strings"
	"testing"

	"github.com/simrun/simrun/scenarios"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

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
	if err == nil || !strings.Contains(err.Error(), `did you mean the shipped scenario "radix-sweep"`) {
		t.Errorf("a misspelt name gave %v", err)
	}
}

func TestAFileBeatsTheShippedScenarioOfItsName(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("torus.yaml", []byte("cluster: {nodes: 3}"), 0o600); err != nil {
		t.Fatal(err)
	}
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
