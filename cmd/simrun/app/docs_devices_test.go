//go:build devices

package app

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/simrun/simrun/dropin"
	"github.com/simrun/simrun/internal/devicetest"
)

func TestDocsWithOutsidePrograms(t *testing.T) {
	devicetest.Need(t, "go", "make", "mpicc", "mpirun", "srun", "ibstat", "ibv_rc_pingpong", "rping", "ib_write_bw", "ucx_perftest")
	cache := t.TempDir()
	eachPage(t, func(t *testing.T, page string) {
		if strings.Contains(readFile(t, page), "```console") {
			t.Parallel()
			(&reader{t: t, cache: cache, outside: outsideCommand}).follow(page)
		}
	})
}

var (
	usesSlurm = regexp.MustCompile(`^srun | --slurm\b`)
	goTest    = regexp.MustCompile(`\bgo test `)
	// clusters counts those of Slurm, each of which needs ports of its own.
	clusters atomic.Int32
)

// outsideCommand prepares a line of a console block. Those for developers run in the checkout. Of
// them, make only shows what it would do, and go test builds its tests, reads its flags and must
// find one to run: in full they take long, or would run this very test.
func outsideCommand(r *reader, line string) *exec.Cmd {
	inCheckout := func(line string) *exec.Cmd {
		cmd := shellCommand(r.t, checkout, line)
		cmd.Env = os.Environ()
		return cmd
	}
	switch {
	case strings.HasPrefix(line, "make "):
		return inCheckout("make -n " + strings.TrimPrefix(line, "make "))
	case goTest.MatchString(line):
		if !strings.Contains(line, " -run ") {
			line += " -run ."
		}
		return inCheckout("listed=$(" + strings.Replace(line, " -run ", " -list ", 1) + `) && echo "$listed" | grep ^Test`)
	case strings.HasPrefix(line, "go "):
		return inCheckout("GOBIN=" + r.dir + " " + line)
	}
	if strings.Contains(line, "$PREFIX") {
		if err := dropin.MPI.Build(r.t.Context(), r.dir+"/lib/simrun"); err != nil {
			r.t.Fatal(err)
		}
		line = "PREFIX=" + r.dir + "; " + line
	}
	cmd := r.shell(line)
	// Open MPI's own launcher, on one small host and with only loopback.
	for _, setting := range strings.Fields(`ALLOW_RUN_AS_ROOT=1 ALLOW_RUN_AS_ROOT_CONFIRM=1 MCA_rmaps_base_oversubscribe=1 MCA_oob_tcp_if_include=lo`) {
		cmd.Env = append(cmd.Env, "OMPI_"+setting)
	}
	if !strings.HasPrefix(line, "simrun ") {
		cmd.Env = append(cmd.Env, "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader")
	}
	if usesSlurm.MatchString(line) {
		cmd.Path = devicetest.Script("slurm.sh")
		cmd.Env = append(cmd.Env, fmt.Sprint("SLURM_TEST_PORT=", 27007+10*clusters.Add(1)))
		cmd.Args = append([]string{cmd.Path}, cmd.Args...)
	}
	return cmd
}
