package failures_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/scenarios/simtest"
)

var causeLine = regexp.MustCompile(`(?m)^.*# cause\n`)

func TestEachScenarioPassesOnlyWithItsCause(t *testing.T) {
	files, _ := filepath.Glob("*.yaml")
	cases := map[string]bool{}
	for _, file := range files {
		cases[file[:2]] = true
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			simtest.Run(t, file, nil)
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			s, err := scenario.Read(causeLine.ReplaceAllString(string(text), ""))
			if err == nil {
				err = launch.Check(s, backend.Options{})
			}
			if err != nil {
				t.Fatalf("without its cause it is no scenario: %v", err)
			}
			if run := launch.Run(t.Context(), s, backend.Options{}); run.Passed() {
				t.Error("it passes without its cause")
			} else if run.Outcome == result.OutcomeStall {
				t.Errorf("without its cause: %s", strings.Join(run.Problems(), "\n"))
			}
		})
	}
	if len(cases) != 19 {
		t.Errorf("found %d cases, want 19", len(cases))
	}
}

func TestFurtherMisconfigurationsHaveAnEffect(t *testing.T) {
	const job = "job: {ranks_per_node: 2}\nworkload: [{op: alltoall}]\n"
	ports := func(port string) string { return "adapters: [{name: mlx5_0, ports: [{" + port + "}]}]" }
	for cluster, expect := range map[string]string{
		"overrides: [{nodes: 1-2, " + ports("lid: 77") + "}]":          "error: both have LID 77",
		"overrides: [{nodes: 1, " + ports("lid: 0") + "}]":             "error: port 1 has LID 0",
		"node: {adapters: [{name: mlx5_0, max_qp: 3}]}":                "error: max_qp of mlx5_0 is 3",
		"node: {boot_id: 11111111-2222-3333-4444-555555555555}":        "warnings: cannot attach",
		"preset: opa-100, overrides: [{nodes: 2, psm2_version: 10.3}]": "warnings: needs version 11.2.173",
	} {
		simtest.Run(t, job+"cluster: {nodes: 3, "+cluster+"}\nexpect: {"+expect+"}", nil)
	}
}
