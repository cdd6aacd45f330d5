//go:build devices

package hfi1_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/hfi1/psm2"
	"github.com/simrun/simrun/hw/internal/pairtest"
	"github.com/simrun/simrun/internal/devicetest"
)

// departures are where libpsm2 11.2.185 differs from what its header describes.
var departures = []string{
	// psm2_mq.h describes msg_length as the length that was sent.
	"a truncated rendezvous that was awaited has its sender's length",
	// The library's source has the field, and never adds to it.
	"rx_shm_num counts",
}

func needLibrary(t *testing.T) {
	if !psm2.Compiled {
		devicetest.Unavailable(t, "built without the tag psm2")
	}
}

func start(r *pairtest.Rank) *side {
	library, err := psm2.Load()
	r.Must(err)
	_, err = library.Init()
	r.Must(err)
	return &side{Rank: r, library: library}
}

func TestLibpsm2Conforms(t *testing.T) {
	needLibrary(t)
	if !devicetest.InGuest(t) {
		return
	}
	devicetest.FakeOmniPath(t)
	t.Setenv("PSM2_DEVICES", "self,shm")
	t.Setenv("PSM2_MULTI_EP", "1")
	for name, check := range contract {
		t.Run(name, func(t *testing.T) {
			pairtest.Real(t, nil, func(r *pairtest.Rank) {
				conform(&side{Rank: r, eagerLimit: hfi1.DefaultShmEagerLimit, local: true, departs: departures}, psm2.Load, check)
			})
		})
	}
	t.Run("no active unit", func(t *testing.T) {
		t.Setenv("PSM2_DEVICES", "self,shm,hfi")
		pairtest.Real(t, nil, func(r *pairtest.Rank) {
			s := start(r)
			_, err := s.library.Open(s.options())
			s.fails(err, hfi1.DeviceFailure, "Failure in initializing endpoint")
		})
	})
	t.Run("connect times out", func(t *testing.T) {
		pairtest.Real(t, nil, func(r *pairtest.Rank) {
			s := start(r)
			e, err := s.library.Open(s.options())
			r.Must(err)
			other := binary.LittleEndian.Uint64(r.Swap(binary.LittleEndian.AppendUint64(nil, uint64(e.Address())), nil))
			if r.Self == 0 { // rank 1 neither connects nor polls
				s.fails(e.Connect([]hfi1.Address{e.Address(), hfi1.Address(other)}, 200*time.Millisecond), hfi1.Timeout, "with rank 1: Operation timed out")
			}
			r.Meet() // and neither closes, which leaves two files
		})
	})
	var left []string
	t.Run("stale files go at the next open", func(t *testing.T) {
		foreign := fmt.Sprintf("/dev/shm/psm2_shm.%dforeign", os.Getuid())
		left, _ = filepath.Glob("/dev/shm/psm2_shm.*")
		if os.WriteFile(foreign, nil, 0o600) != nil {
			t.Fatal("cannot write", foreign)
		}
		pairtest.Real(t, nil, func(r *pairtest.Rank) {
			s := start(r)
			s.connect(s.options())
			s.disconnect()
			r.Meet()
			if now, _ := filepath.Glob("/dev/shm/psm2_shm.*"); !slices.Equal(now, []string{foreign}) {
				t.Errorf("of %v there remain %v", left, now)
			}
		})
	})
}

// On a host with no adapter the library fails, and would crash if asked again.
func TestLibpsm2WithoutDevice(t *testing.T) {
	needLibrary(t)
	if _, err := os.Stat("/dev/hfi1_0"); err == nil {
		t.Skip("this host has an adapter")
	}
	t.Setenv("HFI_BACKTRACE", "1")
	t.Chdir(t.TempDir())
	library, err := psm2.Load()
	if err != nil {
		devicetest.Unavailable(t, err.Error())
	}
	for range 2 {
		if _, err := library.Init(); !errors.Is(err, hfi1.Internal) {
			t.Errorf("got %v", err)
		}
	}
	var nowhere *int
	defer func() { _ = recover() }()
	t.Errorf("read %d through nil", *nowhere)
}
