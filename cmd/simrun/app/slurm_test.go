//go:build devices

package app

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestJobArrayOnSlurm(t *testing.T) {
	for _, program := range []string{"sbatch", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/sbin/munged"} {
		if _, err := exec.LookPath(program); err != nil {
			if os.Getenv("CI") != "" {
				t.Fatal(err)
			}
			t.Skipf("needs slurmctld, slurmd, slurm-client and munge: %v", err)
		}
	}
	cluster, err := filepath.Abs("../../../.ci/slurm.sh")
	if err != nil {
		t.Fatal(err)
	}
	params := scriptParams("testdata/slurm")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("WITH_SLURM", cluster)
		env.Setenv("SLURM_TEST_PORT", "26917")
		return setup(env)
	}
	testscript.Run(t, params)
}
