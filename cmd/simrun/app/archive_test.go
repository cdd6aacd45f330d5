//go:build devices

package app

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestArchiveRunsAnywhere(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.Command("make", "-C", checkout, "dist", "DIST="+dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	shell(t, dir, "tar -xzf simrun-*.tar.gz --strip-components=1", 0)
	if printed := shell(t, dir, "bin/simrun run radix-sweep --format json", 0); !strings.Contains(printed, `"barrier"`) {
		t.Errorf("it printed\n%s", printed)
	}
	// A crash exits with 2 as well, so the message counts.
	const refusal = "ulimit -v 1048576; bin/simrun run one-node --set cluster.nodes=1000000000000 2>&1"
	for range 20 {
		if printed := shell(t, dir, refusal, 2); !strings.Contains(printed, "is too large; the limit is") {
			t.Fatalf("with 1 GiB of addresses it printed\n%.500s", printed)
		}
	}
	for _, name := range []string{"lib/simrun/libibverbs.so.1", "share/doc/simrun/docs/reference.md", "share/bash-completion/completions/simrun"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty: %v", name, err)
		}
	}
}
