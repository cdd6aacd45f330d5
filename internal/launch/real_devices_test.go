//go:build devices

package launch_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/simrun/simrun/hw/hfi1/psm2"
	"github.com/simrun/simrun/hw/verbs/ibv"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/devicetest"
)

func TestRealCollectivesOverSoftRoCE(t *testing.T) {
	if !ibv.Compiled {
		devicetest.Unavailable(t, "built without the tag verbs")
	}
	if !devicetest.InGuest(t) {
		return
	}
	carriesEveryCollective(t, "verbs", 4, "transports: [self, verbs]", "[8, 20000]")
	for _, params := range []string{"verbs.use_blocking: true", "verbs.use_srq: false, verbs.on_demand_threshold: 0"} {
		succeeds(t, onReal(t, `job: {ranks: 3}
params: {transports: [self, verbs], %s}
workload: [{op: alltoall, bytes: [8, 100000], iterations: 5, warmup: 0}, {op: bandwidth, window: 200, iterations: 2, warmup: 0}]`, params), backend.Options{})
	}
}

func TestRealCollectivesOverLibpsm2(t *testing.T) {
	if !psm2.Compiled {
		devicetest.Unavailable(t, "built without the tag psm2")
	}
	if !devicetest.InGuest(t) {
		return
	}
	devicetest.FakeOmniPath(t)
	root := t.TempDir()
	for name, text := range map[string]string{"dev/hfi1_0": "", "sys/class/infiniband/hfi1_0/ports/1/state": "4: ACTIVE\n"} {
		path := filepath.Join(root, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	// PSM2_DEVICES is not set: the run works only if the runtime leaves out the adapter, as all ranks share a node.
	carriesEveryCollective(t, "psm2", 4, "psm2.root: "+strconv.Quote(root), "[8, 20000]")
	if left, _ := filepath.Glob("/dev/shm/*"); len(left) > 0 {
		t.Error("left behind:", left)
	}
}
