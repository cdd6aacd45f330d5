package engine

import (
	"fmt"
	"slices"
	"testing"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/schedule"
)

// transcript is a host and an endpoint that note every call, and complete nothing by themselves.
type transcript struct {
	host.Host
	host.Endpoint

	calls []string
}

func (tr *transcript) Charge(w host.Work, _ int, bytes int64) {
	tr.calls = append(tr.calls, fmt.Sprintf("work %d on %d", w, bytes))
}

func (tr *transcript) Send(_ host.RequestID, to int, _ host.Tag, buf host.Buffer, mode host.SendMode) (bool, error) {
	tr.calls = append(tr.calls, fmt.Sprintf("send %q to %d in mode %d", buf.Bytes(), to, mode))
	return false, nil
}

func (tr *transcript) Recv(_ host.RequestID, tag, _ host.Tag, buf host.Buffer) error {
	tr.calls = append(tr.calls, fmt.Sprintf("receive %d from %d", buf.Len(), tag.Source))
	return nil
}

// exchanger returns the first of two members, whose world ranks are 7 and 9. It swaps five
// bytes with the other, and then copies two and sends those.
func exchanger() (*Rank, *transcript) {
	in, out := schedule.Region{Space: schedule.In, Len: 5}, schedule.Region{Space: schedule.Out, Len: 5}
	a := &schedule.Algorithm{Round: func(_ *schedule.Call, i int, r *schedule.Round) bool {
		if i == 0 {
			r.Recv(1, out)
			r.Send(1, in)
		} else {
			r.Copy(out.Slice(0, 2), in.Slice(3, 2))
			r.SyncSend(1, out.Slice(0, 2))
		}
		return i < 2
	}}
	tr := new(transcript)
	return &Rank{Host: tr, Endpoint: tr, ID: 7, Workspace: &Workspace{Subcollective: Subcollective{
		Algorithm: a, Call: schedule.Call{Size: 2, Elem: 1}, Members: []int32{2, 0}, Ranks: []int32{9, 8, 7},
		In: host.Bytes([]byte("hello")), Out: host.Bytes(make([]byte, 5)),
	}}}, tr
}

func TestARoundStartsOnlyWhenTheLastHasEndedReplayedOrNot(t *testing.T) {
	want := []string{
		"receive 5 from 9", `send "hello" to 9 in mode 0`, fmt.Sprintf("work %d on 0", host.Round),
		fmt.Sprintf("work %d on 2", host.Copy), fmt.Sprintf(`send "lo" to 9 in mode %d`, host.Synchronous), fmt.Sprintf("work %d on 0", host.Round),
	}
	for _, replayed := range []bool{false, true} {
		r, tr := exchanger()
		advance := r.Advance
		if replayed {
			recording := new(Recording)
			if !r.Record(recording) {
				t.Fatal("two rounds do not fit a recording")
			}
			advance = func(t *Task) (bool, error) { return r.Replay(t, recording) }
		}
		var task Task
		for completed, calls := range []int{2, 2, 5, 6} {
			if completed > 0 {
				if err := task.Complete(new(host.Completion), 0); err != nil {
					t.Fatal(err)
				}
			}
			done, err := advance(&task)
			if err != nil || done != (completed == 3) || !slices.Equal(tr.calls, want[:calls]) {
				t.Fatalf("replayed %v, after %d completions: did %q; done is %v, with %v", replayed, completed, tr.calls, done, err)
			}
		}
	}
}

func TestALongStepGoesInPiecesAndIsNotRecorded(t *testing.T) {
	r, tr := exchanger()
	r.Workspace.Subcollective.Piece = 3
	want := []string{"receive 3 from 9", "receive 2 from 9", `send "hel" to 9 in mode 0`, `send "lo" to 9 in mode 0`}
	if _, err := r.Advance(new(Task)); err != nil || !slices.Equal(tr.calls, want) {
		t.Errorf("did %q, with %v", tr.calls, err)
	}
	if r.Record(new(Recording)) {
		t.Error("it was recorded, and would be replayed whole")
	}
}

func TestAMessageFromAnotherCollectiveIsNamed(t *testing.T) {
	mine := Sign(schedule.Bcast, 0, 8)
	for _, c := range []struct {
		theirs Signature
		size   int64
		want   string
	}{
		{mine, 8, "<nil>"},
		{Sign(schedule.Reduce, 0, 8), 8, "rank 3 called reduce"},
		{Sign(schedule.Bcast, 1, 8), 8, "rank 3 called it with another root"},
		{Sign(schedule.Bcast, 0, 16), 8, "rank 3 called it with another size"},
		{mine, 4, "rank 3 called it with another size, and sent 4 bytes where 8 were due"},
	} {
		tag := host.Tag{Source: 3, Context: uint32(c.theirs) << SignatureShift}
		if !tag.Matches(host.Tag{Source: 3, Context: uint32(mine) << SignatureShift}, anySignature()) {
			t.Errorf("%s: the receive does not take the message", c.want)
		}
		task := Task{pending: 1}
		err := task.Complete(&host.Completion{ID: receiving, Envelope: host.Envelope{Tag: tag, Size: c.size}, Room: 8}, mine)
		if fmt.Sprint(err) != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
