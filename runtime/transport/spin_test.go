package transport_test

import (
	"bytes"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/hw/host"
)

type spinningEndpoint interface {
	host.Endpoint
	host.SpinReceiver
}

// spinner receives rank 0's messages one by one, and posts a receive only where SpinRecv declines.
type spinner struct {
	endpoint spinningEndpoint
	host     host.Host
	// begin is when it first looks, by which some messages have come.
	begin    host.Time
	messages []message
	// drains says after which message it takes in all that has come, as unexpected.
	drains int

	next, spun int
	buffer     []byte // of the receive that is posted
}

func (r *spinner) Progress() (bool, error) {
	if r.host.Now() < r.begin {
		r.host.Alarm(r.begin)
		return false, nil
	}
	for ; r.next < len(r.messages); r.next++ {
		m, c := r.messages[r.next], host.Completion{}
		if r.buffer == nil {
			r.buffer = make([]byte, m.Size-m.Short)
			if r.endpoint.SpinRecv(host.Tag{User: 8}, host.Exact(), host.Bytes(r.buffer), &c) {
				return false, fmt.Errorf("message %d was taken under another tag", r.next)
			}
			if r.endpoint.SpinRecv(host.Tag{User: 7}, host.Exact(), host.Bytes(r.buffer), &c) {
				r.spun, c.ID = r.spun+1, 1
			} else if err := r.endpoint.Recv(1, host.Tag{User: 7}, host.Exact(), host.Bytes(r.buffer)); err != nil {
				return false, err
			}
		}
		if c.ID == 0 {
			if ok, err := r.endpoint.Poll(&c); !ok {
				return false, err
			}
		}
		if c.Size != int64(m.Size) || c.Room != int64(len(r.buffer)) || !bytes.Equal(r.buffer, m.content(r.next)[:len(r.buffer)]) {
			return false, fmt.Errorf("message %d, %+v, came as %+v with %v", r.next, m, c, r.buffer)
		}
		r.buffer = nil
		if r.next == r.drains {
			if _, err := r.endpoint.Poll(&c); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

func TestSpinningKeepsOrderAndCredits(t *testing.T) {
	spun := 0
	rapid.Check(t, func(t *rapid.T) {
		var messages []message
		for range rapid.IntRange(1, 6).Draw(t, "bursts") {
			m := message{
				To: 1, Size: rapid.SampledFrom([]int{0, 8, 24, 25, 9000}).Draw(t, "size"),
				Mode: rapid.SampledFrom([]host.SendMode{host.Standard, host.Standard, host.Synchronous, host.Paced}).Draw(t, "mode"),
			}
			m.Short = rapid.SampledFrom([]int{0, 0, m.Size / 2}).Draw(t, "short")
			messages = append(messages, repeat(rapid.SampledFrom([]int{1, 3, 40}).Draw(t, "count"), m)...)
		}
		c := build(t, "cluster: {nodes: 1}\njob: {ranks: 2}").start()
		receiver := &spinner{
			host: c.world.Host(1), begin: host.Time(rapid.IntRange(0, 5).Draw(t, "begin")) * host.Microsecond,
			messages: messages, drains: rapid.IntRange(-1, 20).Draw(t, "drains"),
		}
		receiver.endpoint, _ = c.Ranks[1].Endpoint.(spinningEndpoint)
		programs := []host.Program{
			&script{host: c.world.Host(0), endpoint: c.Ranks[0].Endpoint, messages: messages, buffers: map[int][]byte{}}, receiver,
		}
		must(t, c.run(func(rank int) host.Program { return programs[rank] }))
		spun += receiver.spun
	})
	if spun == 0 {
		t.Error("SpinRecv never took a message")
	}
}
