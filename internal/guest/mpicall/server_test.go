//go:build linux

package mpicall

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/virtual"
	"github.com/simrun/simrun/internal/guest/channel"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/sim"
)

// runBatches runs two ranks whose processes each submit one batch, and end once it is answered.
// It returns the answers too.
func runBatches(t *testing.T, batches ...[]byte) (*result.Run, [][]byte) {
	s, err := scenario.Read("cluster: {nodes: 2}\njob: {ranks_per_node: 1}\nworkload: [{op: mpirun, command: [a]}]")
	if err != nil {
		t.Fatal(err)
	}
	j, err := backend.NewJob(s, backend.Options{})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server := newServer(ctx, Config{Slots: j.Placement.Slots, Program: func(int) string { return "a" }, Stalled: func() error { return nil }, Warn: func(string) {}})
	server.started, j.Guest = len(batches), server
	var answers [][]byte
	for id, batch := range batches {
		r := &server.ranks[id]
		r.join(&channel.Peer{Page: make([]byte, mailboxSize), Memory: channel.MemoryOf(-1)})
		r.inMPI, r.finalized = true, true
		box := r.mailbox.Load()
		box.Length.Store(uint32(copy(box.Data[:], batch)))
		box.Full.Store(1)
		r.notify(signal{exit: &result.Exit{Rank: id}})
		answers = append(answers, box.Data[:])
	}
	run := virtual.Run(ctx, j)
	server.Conclude(run)
	return run, answers
}

var (
	anyTag  = wire.Pattern{From: 0, Sender: wire.AnyRank}
	receive = wire.Yield.Append(wire.Receive.Append(nil, wire.Incoming{Request: wire.Request{ID: 9}, Pattern: anyTag, Size: 5}),
		wire.Pause{Until: wire.Completed, Call: "MPI_Recv"})
)

func sendAfter(wait sim.Time) []byte {
	batch := wire.Charge.Append(nil, wire.Work{Kind: wire.Sleeping, Amount: int64(wait)})
	batch = wire.Send.Append(batch, wire.Outgoing{To: 1, Tag: 1<<40 | 7, Immediate: 3, Size: 8, Inline: []byte("12345678")})
	return wire.Yield.Append(batch, wire.Pause{})
}

func TestAMessageArrivesWholeAndAfterItsSendersSleep(t *testing.T) {
	var arrivals []sim.Time
	for _, wait := range []sim.Time{0, sim.Second} {
		run, answers := runBatches(t, sendAfter(wait), receive)
		var news wire.News
		if !wire.Read(&wire.Reader{Rest: answers[1]}, &news) || len(news.Completions) != 1 || run.Outcome != result.OutcomeOK {
			t.Fatalf("%+v, after %v", news, run.Errors)
		}
		got, want := news.Completions[0], wire.Envelope{From: 0, Tag: 1<<40 | 7, Immediate: 3, Size: 8}
		if got.ID != 9 || got.Envelope != want || string(got.Inline) != "12345" {
			t.Errorf("got %+v", got)
		}
		arrivals = append(arrivals, sim.Time(news.Now))
	}
	if arrivals[0] <= 0 || arrivals[1]-arrivals[0] != sim.Second {
		t.Errorf("it arrived at %v", arrivals)
	}
}

func TestAReceiveThatNobodyMatchesIsNamed(t *testing.T) {
	run, _ := runBatches(t, wire.Yield.Append(nil, wire.Pause{}), receive)
	const want = "rank 1, in MPI_Recv, waits for a message with any tag from rank 0 (which has finished)"
	if run.Outcome != result.OutcomeStall || !strings.Contains(fmt.Sprint(run.Errors), want) {
		t.Errorf("%s: %v", run.Outcome, run.Errors)
	}
}

func FuzzBatch(f *testing.F) {
	others := wire.Start.Append(nil, wire.None{})
	others = wire.Publish.Append(others, wire.Entry{Key: wire.Key{Name: "k"}, Value: wire.Value{Type: pmixString, Bytes: []byte("v")}})
	others = wire.Cancel.Append(wire.Lookup.Append(others, wire.Key{Name: "pmix.lpeers"}), wire.Request{ID: 9})
	f.Add(slices.Concat(others, sendAfter(1)), receive)
	f.Add(wire.Yield.Append(nil, wire.Pause{Until: wire.Fenced}), wire.Yield.Append(nil, wire.Pause{Until: wire.Looked, Probing: true, Spun: 5}))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		if run, _ := runBatches(t, first, second); strings.Contains(fmt.Sprint(run.Errors), "panic") {
			t.Fatal(run.Errors)
		}
	})
}

func FuzzPMI(f *testing.F) {
	f.Add("cmd=put kvsname=simrun key=a value=b=c")
	f.Fuzz(func(t *testing.T, line string) {
		k := newKeyStore(make([]scenario.Slot, 2), func(int) int { return 0 }, "")
		fields := pmiFields(line)
		if _, err := k.answerPMI(0, fields); err != nil || fields["cmd"] != "put" || fields["key"] == "PMI_process_mapping" {
			return
		}
		if reply, _ := k.answerPMI(0, pmiFields("cmd=get key="+fields["key"])); pmiFields(reply)["value"] != fields["value"] {
			t.Errorf("after %q, get gives %q", line, reply)
		}
	})
}
