package failures_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/launch"
	"github.com/simrun/simrun/scenarios/result"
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
			s, err := scenarios.Read(causeLine.ReplaceAllString(string(text), ""))
			if err == nil {
				err = launch.Check(s, launch.Options{})
			}
			if err != nil {
				t.Fatalf("without its cause it is no scenario: %v", err)
			}
			if run := launch.Run(t.Context(), s, launch.Options{}); run.Passed() {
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
