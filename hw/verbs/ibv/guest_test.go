//go:build devices && verbs && cgo

package ibv_test

import (
	"errors"
	"flag"
	"net/netip"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/ibv"
	"github.com/simrun/simrun/hw/verbs/internal/verbstest"
	"github.com/simrun/simrun/internal/devicetest"
)

var ownAdapter = flag.Bool("own-adapter", false, "run the conformance suite on this host's adapter")

func TestOwnAdapter(t *testing.T) {
	if !*ownAdapter {
		t.Skip("runs only with -own-adapter")
	}
	library, err := ibv.Load()
	if err != nil {
		t.Fatal(err)
	}
	verbstest.Conform(t, verbstest.OnLibrary(library), nil)
}

func TestSoftRoCE(t *testing.T) {
	if !devicetest.InGuest(t) {
		return
	}
	library, err := ibv.Load()
	if err != nil {
		t.Fatal(err)
	}
	t.Run("conformance", func(t *testing.T) { verbstest.Conform(t, verbstest.OnLibrary(library), softRoCEDepartures()) })

	if _, err := library.Open("mlx5_9"); !errors.Is(err, syscall.ENODEV) {
		t.Errorf("opening a missing device: %v", err)
	}
	context := made(library.Open("rxe0"))
	t.Run("GID table", func(t *testing.T) {
		e := made(context.QueryGID(1, 1))
		if e.GID.Addr() != netip.MustParseAddr("192.0.2.1") || e.Type != verbs.GIDTypeRoCEv2 || e.Subnet != netip.MustParsePrefix("192.0.2.0/24") {
			t.Errorf("got %+v", e)
		}
		if _, err := context.QueryGID(1, 9); !errors.Is(err, syscall.ENODATA) {
			t.Errorf("an empty entry: %v", err)
		}
	})
	t.Run("no allocation", func(t *testing.T) { postAndPoll(t, context) })
	t.Run("locked memory", func(t *testing.T) { exceedLockedMemory(t, context) })
}

// made returns what a call made, for calls that the test depends on.
func made[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// postAndPoll uses a failed pair, whose requests come straight back.
func postAndPoll(t *testing.T, context verbs.Context) {
	pd, cq := made(context.AllocPD()), made(context.CreateCQ(16, nil, 0))
	qp := made(pd.CreateQP(verbs.QPInit{Type: verbs.RC, SendCQ: cq, RecvCQ: cq, Cap: verbs.QPCap{MaxSendWR: 8, MaxSendSGE: 1, MaxRecvWR: 64, MaxInlineData: 8}}))
	attr := verbs.QPAttr{
		Port: 1, PathMTU: verbs.MTU1024, DestQPN: qp.Num(),
		AH: verbs.AHAttr{Port: 1, Global: true, SGIDIndex: 1, DGID: made(context.QueryGID(1, 1)).GID},
	}
	for _, mask := range []verbs.QPMask{verbs.MaskRCInit, verbs.MaskRCRTR, verbs.MaskRCRTS} {
		attr.State++
		made(0, qp.Modify(attr, mask))
	}
	made(0, qp.Modify(verbs.QPAttr{State: verbs.QPError}, verbs.MaskState))
	sends := []verbs.SendWR{{Opcode: verbs.OpSend, Flags: verbs.SendInline, Inline: []byte("payload")}}
	receives, completions := make([]verbs.RecvWR, 1), make([]verbs.WC, 4)
	if n := testing.AllocsPerRun(20, func() {
		made(qp.PostSend(sends))
		made(qp.PostRecv(receives))
		for made(cq.Poll(completions)) == 0 {
			runtime.Gosched()
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func exceedLockedMemory(t *testing.T, context verbs.Context) {
	// The guest's root is exempt from the limit, so this thread gives that up. It ends with the subtest.
	runtime.LockOSThread()
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := errors.Join(
		unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: 64 << 10, Max: unix.RLIM_INFINITY}),
		unix.Capset(&header, &sets[0]),
	); err != nil {
		t.Fatal(err)
	}
	_, err := made(context.AllocPD()).AllocMR(1<<20, verbs.AccessAll)
	if !errors.Is(err, syscall.ENOMEM) || !strings.Contains(err.Error(), "ulimit -l) is 64 KiB") {
		t.Errorf("got %v", err)
	}
}
