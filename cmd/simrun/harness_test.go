//go:build devices

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/simrun/simrun/internal/devicetest"
)

// TestMain lets a copy of the test binary be simrun.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "simrun" {
		main()
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// user is somebody other than root, with simrun in their home and no library installed.
type user struct {
	home, simrun, probe string
	isOwner             bool // it is whoever runs the tests after all
}

func newUser(t *testing.T) *user {
	devicetest.Need(t, "cc", "ibv_rc_pingpong", "ib_write_bw")
	if exec.Command("cc", "-E", "-include", "infiniband/verbs.h", "-x", "c", os.DevNull).Run() != nil {
		devicetest.Unavailable(t, "libibverbs-dev is not installed")
	}
	home := t.TempDir()
	u := &user{home: home, simrun: filepath.Join(home, "simrun"), probe: filepath.Join(home, "probe")}
	must(0, os.Chmod(filepath.Dir(home), 0o711))
	must(0, os.WriteFile(u.simrun, must(os.ReadFile(must(os.Executable()))), 0o755))
	if output, err := exec.Command("cc", "-O1", "-Wall", "-o", u.probe, "testdata/probe.c", "-libverbs", "-pthread").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if os.Geteuid() == 0 {
		must(0, os.Chown(home, nobody, nobody))
	}
	return u
}

const nobody = 65534

func (u *user) command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.WaitDelay = u.home, 5*time.Second
	cmd.Env = []string{"HOME=" + u.home, "TMPDIR=" + u.home, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	if os.Geteuid() == 0 && !u.isOwner {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// run returns both streams of a command that must end with that status.
func (u *user) run(t *testing.T, status int, args ...string) string {
	t.Helper()
	cmd := u.command(t, args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%q: %v, want status %d:\n%s", args, err, status, output)
	}
	return string(output)
}

// exec runs simrun exec on two nodes, with more keys for the scenario.
func (u *user) exec(t *testing.T, status int, keys string, args ...string) string {
	t.Helper()
	return u.run(t, status, append([]string{u.simrun, "exec", u.scenario(keys)}, args...)...)
}

func (u *user) scenario(keys string) string {
	if !strings.Contains(keys, "cluster:") {
		keys += "\ncluster: {preset: ib-edr, nodes: 2}"
	}
	if !strings.Contains(keys, "job:") {
		keys += "\njob: {ranks_per_node: 1}"
	}
	name := filepath.Join(u.home, "scenario.yaml")
	must(0, os.WriteFile(name, []byte(keys), 0o644))
	return name
}

// pair returns the arguments that run a stock tool as a server and its client.
func pair(tool string, flags ...string) []string {
	return append(flags, strings.Fields(fmt.Sprintf("-- %[1]s -p {port} : %[1]s -p {port} localhost", tool))...)
}

// shows checks how many times a pattern, in which ^ and $ match at each line, is found.
func shows(t *testing.T, output string, times int, pattern string) {
	t.Helper()
	if n := len(regexp.MustCompile("(?m)"+pattern).FindAllString(output, -1)); n != times {
		t.Errorf("%q is found %d times, want %d:\n%s", pattern, n, times, output)
	}
}
