package engine

import (
	"fmt"
	"slices"
	"testing"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/schedule"
)

// devices stand in for those of all ranks. They keep flags, and log what is collected and posted.
type devices struct {
	host.Host
	host.Endpoint
	shm.Memory

	flags map[shm.Addr]uint64
	idle  bool
	log   []string
}

func (d *devices) Fence()                            {}
func (d *devices) Store(flag shm.Addr, value uint64) { d.flags[flag] = value }
func (d *devices) Idle() bool                        { return d.idle }

func (d *devices) Await(flag shm.Addr, least uint64, _ int) (uint64, bool) {
	return d.flags[flag], d.flags[flag] >= least
}

func (d *devices) Charge(w host.Work, peer int, _ int64) {
	if w == host.Collect {
		d.log = append(d.log, fmt.Sprint("collect ", peer))
	}
}

func (d *devices) Send(host.RequestID, int, host.Tag, host.Buffer, host.SendMode) (bool, error) {
	d.log = append(d.log, "send")
	return true, nil
}

func (d *devices) Recv(host.RequestID, host.Tag, host.Tag, host.Buffer) error {
	d.log = append(d.log, "receive")
	return nil
}

func (d *devices) SpinRecv(_, _ host.Tag, _ host.Buffer, _ *host.Completion) bool {
	d.log = append(d.log, "spin")
	return false
}

// rankIn returns a rank whose workspace describes its part in an algorithm without data.
func rankIn(d *devices, a *schedule.Algorithm, rank, size int) *Rank {
	s := Subcollective{Algorithm: a, Call: schedule.Call{Rank: rank, Size: size, Elem: 1}}
	return &Rank{Host: d, Endpoint: d, Memory: d, ID: int32(rank), Workspace: &Workspace{Subcollective: s}}
}

func TestARingCollectsEachFlagOnceAsItComesUp(t *testing.T) {
	fanIn := &schedule.Algorithm{
		Phases: func(*schedule.Call) int { return 1 },
		Round: func(c *schedule.Call, i int, r *schedule.Round) bool {
			for child := 1; child < c.Size && c.Rank == 0; child++ {
				r.Recv(child, schedule.Region{})
			}
			if c.Rank > 0 {
				r.Send(0, schedule.Region{})
			}
			return i == 0
		},
	}
	d := &devices{flags: map[shm.Addr]uint64{}}
	layout := &RingLayout{Banks: &Banks{Count: 2, Buffers: 2, ControlSize: 64, Pipeline: true}, Ranks: []int32{0, 1, 2, 3}}
	member := func(rank int) *Rank {
		r := rankIn(d, fanIn, rank, 4)
		r.Workspace.Subcollective.Ring = new(layout.Join(rank))
		return r
	}
	root, task := member(0), Task{}
	var want []string
	for _, child := range []int{3, 1, 2} {
		if done, err := member(child).Advance(new(Task)); !done || err != nil || !root.Ready(&task) {
			t.Fatalf("rank %d did not rouse the root: %v", child, err)
		}
		done, err := root.Advance(&task)
		want = append(want, fmt.Sprint("collect ", child))
		if err != nil || done != (child == 2) || !slices.Equal(d.log, want) {
			t.Fatalf("after rank %d the root has done %q, want %q; done is %v, with %v", child, d.log, want, done, err)
		}
	}
}

func TestAReplaySendsFirstOnlyIfItBlocksOnAnIdleEndpoint(t *testing.T) {
	swap := &schedule.Algorithm{Round: func(_ *schedule.Call, i int, r *schedule.Round) bool {
		r.Recv(1, schedule.Region{})
		r.Send(1, schedule.Region{})
		return i == 0
	}}
	for _, c := range []struct {
		blocking, idle bool
		want           []string
	}{
		{true, true, []string{"send", "spin", "receive"}},
		{true, false, []string{"receive", "send"}},
		{false, true, []string{"receive", "send"}},
	} {
		d := &devices{idle: c.idle}
		r, recording := rankIn(d, swap, 0, 2), new(Recording)
		if !r.Record(recording) {
			t.Fatal("a swap does not fit a recording")
		}
		recording.Call.Blocking = c.blocking
		if done, err := r.Replay(new(Task), recording); done || err != nil || !slices.Equal(d.log, c.want) {
			t.Errorf("%+v: did %q; done is %v, with %v", c, d.log, done, err)
		}
	}
}
