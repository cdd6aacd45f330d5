package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"heat": main}) }

func TestExample(t *testing.T) {
	scenario, err := filepath.Abs("heat.yaml")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("SCENARIO", scenario)
		env.Setenv("XDG_CACHE_HOME", env.WorkDir)
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		return nil
	}})
}
