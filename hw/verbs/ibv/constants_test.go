//go:build devices && verbs && cgo

package ibv_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/internal/devicetest"
)

// The C compiler judges the names and numbers of the constants that print.
func TestConstantsMatchTheHeader(t *testing.T) {
	devicetest.Need(t, "cc")
	source := "#include <infiniband/verbs.h>\n"
	assert := func(prefix string, name fmt.Stringer, value int) {
		source += fmt.Sprintf("_Static_assert(%s%v == %d, \"\");\n", prefix, name, value)
	}
	for s := range verbs.GeneralErr + 1 {
		assert("IBV_WC_", s, int(s))
	}
	for e := range verbs.EventLastWQEReached + 4 {
		assert("IBV_EVENT_", e, int(e))
	}
	for o := range verbs.OpSendInv + 1 {
		assert("IBV_WR_", o, int(o))
	}
	for s := range verbs.QPError + 1 {
		assert("IBV_QPS_", s, int(s))
	}
	for s := range verbs.PortActiveDefer + 1 {
		assert("IBV_PORT_", s, int(s))
	}
	cc := exec.CommandContext(t.Context(), "cc", "-fsyntax-only", "-x", "c", "-")
	cc.Stdin = strings.NewReader(source)
	if output, err := cc.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
