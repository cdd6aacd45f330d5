package posix

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/simrun/simrun/hw/host"
)

type program func() (bool, error)

func (p program) Progress() (bool, error) { return p() }

type napper struct{ naps int }

func (n *napper) Watch() {}
func (n *napper) Sleep(limit time.Duration) {
	n.naps++
	time.Sleep(limit)
}

func TestCoresComeBeforeSecondThreads(t *testing.T) {
	root := fstest.MapFS{}
	for id := range 8 { // sockets interleaved, and the threads of a core side by side
		dir := fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/", id)
		root[dir+"physical_package_id"] = &fstest.MapFile{Data: fmt.Appendln(nil, id/2%2)}
		root[dir+"core_id"] = &fstest.MapFile{Data: fmt.Appendln(nil, id/4)}
	}
	var got []int
	for _, c := range describe(root, []int{0, 1, 2, 3, 4, 5, 6, 7}) {
		got = append(got, c.ID)
	}
	if want := []int{0, 4, 2, 6, 1, 5, 3, 7}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestClockCountsFromItsEpoch(t *testing.T) {
	h := New()
	epoch := Monotonic() - time.Hour
	h.SetEpoch(epoch)
	before, now, after := Monotonic(), duration(h.Now()), Monotonic()
	if slack := 100 * time.Microsecond; now < before-epoch-slack || now > after-epoch+slack {
		t.Errorf("the clock reads %v between %v and %v", now, before-epoch, after-epoch)
	}
}

func TestWaitingProgramSleepsAndHasNoPulse(t *testing.T) {
	sleeper := &napper{}
	d := Driver{Host: New(), Sleeper: sleeper}
	if err := d.Run(program(func() (bool, error) { return sleeper.naps == 3, nil })); err != nil || d.Host.Pulse() != 0 {
		t.Errorf("got %v with a pulse of %d", err, d.Host.Pulse())
	}
}

func TestWorkAndAlarmsGiveAPulse(t *testing.T) {
	for name, act := range map[string]func(h *Host){
		"charge":  func(h *Host) { h.Charge(host.Call, host.NoPeer, 0) },
		"compute": func(h *Host) { h.Compute(host.Millisecond) },
		"alarm":   func(h *Host) { h.Alarm(host.Second) },
	} {
		h, calls := New(), 0
		d := Driver{Host: h, Sleeper: &napper{}, Crowded: true}
		err := d.Run(program(func() (bool, error) {
			act(h)
			calls++
			return calls == 3, nil
		}))
		if err != nil || h.Pulse() == 0 {
			t.Errorf("%s: got %v with a pulse of %d", name, err, h.Pulse())
		}
	}
}

func TestStopEndsAWaitingProgram(t *testing.T) {
	d := Driver{Host: New(), Sleeper: &napper{}}
	go d.Stop()
	if err := d.Run(program(func() (bool, error) { return false, nil })); !errors.Is(err, ErrStopped) {
		t.Error(err)
	}
}
