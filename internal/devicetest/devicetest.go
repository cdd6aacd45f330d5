// Package devicetest helps the tests that need real devices, launchers or outside programs.
package devicetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Unavailable skips a test with the reason, or fails it in CI.
func Unavailable(t *testing.T, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Need calls [Unavailable] unless the programs are installed.
func Need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Unavailable(t, program+" is not installed")
		}
	}
}

// Script returns the path of a script in the folder .ci.
func Script(name string) string {
	dir, _ := os.Getwd() // a test starts in its package's folder
	for {
		path := filepath.Join(dir, ".ci", name)
		if _, err := os.Stat(path); err == nil || dir == filepath.Dir(dir) {
			return path
		}
		dir = filepath.Dir(dir)
	}
}

// InGuest reports whether this is the QEMU guest. If it is not, it runs the calling
// top-level test there, with libpsm2 at hand, and the caller has nothing left to do.
func InGuest(t *testing.T) bool {
	t.Helper()
	if os.Getenv("SIMRUN_GUEST") != "" {
		return true
	}
	Need(t, "qemu-system-x86_64")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), Script("guest.sh"), self, "-test.v", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	cmd.Env = append(os.Environ(), "GUEST_TIMEOUT=540", "GUEST_LIBS=/usr/lib/x86_64-linux-gnu/libpsm2.so.2")
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Errorf("in the guest: %v", err)
	}
	return false
}

// FakeOmniPath gives the guest the two files without which libpsm2 will not start,
// even for its self and shm devices.
func FakeOmniPath(t *testing.T) {
	t.Helper()
	if os.Getenv("SIMRUN_GUEST") == "" {
		t.Fatal("only the guest's /dev may be changed")
	}
	const sysfs = "/tmp/hfi1_0"
	if err := os.WriteFile("/dev/hfi1_0", nil, 0o666); err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(sysfs, 0o777); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HFI_SYSFS_PATH", sysfs)
}
