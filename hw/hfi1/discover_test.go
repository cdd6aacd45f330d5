package hfi1_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/simrun/simrun/hw/hfi1"
)

const sys = "sys/class/infiniband/"

func tree(pathsAndTexts ...string) fstest.MapFS {
	root := fstest.MapFS{}
	for i := 0; i < len(pathsAndTexts); i += 2 {
		root[pathsAndTexts[i]] = &fstest.MapFile{Data: []byte(pathsAndTexts[i+1])}
	}
	return root
}

func TestUnitsAreFoundInDevAndSys(t *testing.T) {
	unreadable := tree("dev/hfi1_0", "", sys+"hfi1_0/ports/2/state", "4: ACTIVE\n")
	unreadable[sys+"hfi1_0/ports/1/state"] = &fstest.MapFile{Mode: fs.ModeDir}
	for name, c := range map[string]struct {
		root   fs.FS
		reason string
	}{
		"active":            {tree("dev/hfi1_0", "", sys+"hfi1_0/ports/1/state", "4: ACTIVE\n"), ""},
		"only a later unit": {tree("dev/hfi1_12", "", sys+"hfi1_12/ports/1/state", "4: ACTIVE\n"), ""},
		"unreadable port":   {unreadable, ""},
		"nothing":           {tree(), "no /dev/hfi1_N"},
		"no device file":    {tree("dev/hfi1_diag0", "", sys+"hfi1_0/ports/1/state", "4: ACTIVE\n"), "no /dev/hfi1_N"},
		"deferred":          {tree("dev/hfi1_0", "", sys+"hfi1_0/ports/1/state", "5: ACTIVE_DEFER\n"), "port 1 is in state 5: ACTIVE_DEFER"},
		"another's port":    {tree("dev/hfi1_0", "", sys+"hfi1_1/ports/1/state", "4: ACTIVE\n"), "hfi1_0 has no port"},
	} {
		_, err := hfi1.Discover(c.root)
		if (err == nil) != (c.reason == "") || err != nil && !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%s: got %v, want %q", name, err, c.reason)
		}
	}
}

func TestOnlyActiveUnitsGiveContexts(t *testing.T) {
	units, err := hfi1.Discover(tree(
		"dev/hfi1_0", "", sys+"hfi1_0/ports/1/state", "4: ACTIVE\n", sys+"hfi1_0/nctxts", "2\n",
		"dev/hfi1_1", "", sys+"hfi1_1/ports/1/state", "1: DOWN\n", sys+"hfi1_1/nctxts", "16\n"))
	if err != nil {
		t.Fatal(err)
	}
	if err := hfi1.CheckContexts(units, 16); err != nil {
		t.Error(err)
	}
	want := "17 ranks need 3 hardware contexts, at 8 ranks to each, and 2 are available"
	if err := hfi1.CheckContexts(units, 17); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
