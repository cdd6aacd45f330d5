package engine

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/schedule"
)

// sharedBytes adds payloads to the flags of devices.
type sharedBytes struct {
	*devices

	data   map[shm.Addr][]byte
	writes int
}

func (m *sharedBytes) Write(to shm.Addr, src host.Buffer) {
	m.data[to] = bytes.Clone(src.Bytes())
	m.writes++
}

func (m *sharedBytes) Read(dst host.Buffer, from shm.Addr) { copy(dst.Bytes(), m.data[from]) }

// broadcaster is one rank of a bcast from rank 0, through two banks of two buffers of 100 bytes.
type broadcaster struct {
	*Rank

	described Subcollective
	task      Task
	done      bool
}

func broadcast(ranks int, message []byte) ([]broadcaster, *sharedBytes) {
	fanOut := &schedule.Algorithm{
		Phases: func(*schedule.Call) int { return 1 },
		Round: func(c *schedule.Call, i int, r *schedule.Round) bool {
			for child := 1; child < c.Size && c.Rank == 0; child++ {
				r.Send(child, c.Out())
			}
			if c.Rank > 0 {
				r.Recv(0, c.Out())
			}
			return i == 0
		},
	}
	memory := &sharedBytes{devices: &devices{flags: map[shm.Addr]uint64{}}, data: map[shm.Addr][]byte{}}
	layout := &RingLayout{Banks: &Banks{Count: 2, Buffers: 2, ControlSize: 64, BufferSize: 128, Fragment: 100, PayloadRings: 1, Pipeline: true}}
	all := make([]broadcaster, ranks)
	for rank := range all {
		layout.Ranks = append(layout.Ranks, int32(rank))
		r := rankIn(memory.devices, fanOut, rank, ranks)
		r.Memory = memory
		s := r.Workspace.Subcollective
		s.Call.Bytes = int64(len(message))
		s.Ring, s.Out = new(layout.Join(rank)), host.Bytes(make([]byte, len(message)))
		all[rank] = broadcaster{Rank: r, described: s}
	}
	copy(all[0].described.Out.Bytes(), message)
	return all, memory
}

// progress is one turn of the rank's progress loop.
func (b *broadcaster) progress() (err error) {
	b.Recycle()
	if !b.done && b.Ready(&b.task) {
		b.Workspace.Subcollective = b.described
		b.done, err = b.Advance(&b.task)
	}
	return err
}

func TestAWriterRunsAheadByOneRingAndNoMore(t *testing.T) {
	ranks, memory := broadcast(3, make([]byte, 1000))
	for range 20 {
		for rank := range 2 { // the third is late
			if err := ranks[rank].progress(); err != nil {
				t.Fatal(err)
			}
		}
	}
	waits := fmt.Sprint(ranks[0].task.Waits())
	if memory.writes != 4 || waits != "[{2 the release of a bank of buffers}]" {
		t.Errorf("the root wrote %d fragments, and waits for %s", memory.writes, waits)
	}
}

func TestABankIsReusedOnlyAfterAllHaveReadIt(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		message := make([]byte, 1+random.IntN(3000))
		for i := range message {
			message[i] = byte(random.Uint32())
		}
		ranks, _ := broadcast(2+random.IntN(6), message)
		for range 3000 {
			if err := ranks[random.IntN(len(ranks))].progress(); err != nil {
				t.Fatal(err)
			}
		}
		for rank, b := range ranks {
			if !b.done || !bytes.Equal(b.described.Out.Bytes(), message) {
				t.Fatalf("seed %d: rank %d of %d lacks the %d bytes; done is %v", seed, rank, len(ranks), len(message), b.done)
			}
		}
	}
}

func TestAFlagFromAnotherCollectiveIsNamed(t *testing.T) {
	ranks, _ := broadcast(2, []byte("hello"))
	ranks[0].described.Signature, ranks[1].described.Signature = Sign(schedule.Bcast, 0, 5), Sign(schedule.Allreduce, 0, 5)
	if err := ranks[0].progress(); err != nil {
		t.Fatal(err)
	}
	if err := ranks[1].progress(); fmt.Sprint(err) != "rank 0 called bcast" {
		t.Errorf("got %v", err)
	}
}
