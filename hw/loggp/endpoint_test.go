package loggp

import (
	"slices"
	"testing"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/model"
)

func TestASynchronousSendWaitsForItsReceive(t *testing.T) {
	cluster, _ := model.Preset(model.DefaultPreset)
	m, err := model.New(&cluster, model.Config{})
	if err != nil {
		t.Fatal(err)
	}
	w := emu.NewWorld(m, emu.Config{Ranks: 2, Place: func(rank int) emu.Place { return emu.Place{Core: int32(rank)} }})
	n := NewNetwork(w, &model.LogGP{Latency: 1000, Overhead: 100, GapPerByte: 2, EagerLimit: 64})
	a, b, tag := n.Endpoint(0), n.Endpoint(1), host.Tag{User: 7}
	settle := func(err error) {
		t.Helper()
		if err == nil {
			err = m.Kernel.Run(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
	}

	settle(b.Recv(1, tag, host.Exact(), host.Buffer{}))
	if !b.Cancel(1) || b.Cancel(1) {
		t.Error("a receive must be cancelled once")
	}
	_, err = a.Send(2, 1, tag, host.Bytes([]byte("hello")), host.Synchronous)
	settle(err)
	if got, _ := b.Probe(host.Tag{}, host.Tag{}); got != (host.Envelope{Tag: tag, Size: 5}) || w.Host(1).Now() != 100+1000+100+4*2 {
		t.Errorf("the receiver has %+v at %d", got, w.Host(1).Now())
	}
	var got host.Completion
	if done, _ := a.Poll(&got); done || !slices.Equal(a.Waits(), []host.Wait{{Peer: 1, What: "a matching receive"}}) {
		t.Errorf("done is %v, and the sender waits for %v", done, a.Waits())
	}

	w.Host(1).Compute(792)
	into := make([]byte, 4)
	settle(b.Recv(3, tag, host.Exact(), host.Bytes(into)))
	if ok, _ := b.Poll(&got); !ok || got != (host.Completion{ID: 3, Envelope: host.Envelope{Tag: tag, Size: 5}, Room: 4}) || string(into) != "hell" {
		t.Errorf("received %q as %+v", into, got)
	}
	if ok, _ := a.Poll(&got); !ok || got != (host.Completion{ID: 2}) || w.Host(0).Now() != 2000 || a.Waits() != nil {
		t.Errorf("the send ends as %+v at %d", got, w.Host(0).Now())
	}
}
