package mpi_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/simrun/simrun/runtime/mpi"
)

func TestWildcardsMatchInOrderOfArrival(t *testing.T) {
	succeed(t, dealt(5)+once, func(c *mpi.Comm) error {
		if me := c.Rank(); me > 0 {
			c.Compute(mpi.Time(5-me) * mpi.Millisecond)
			return mpi.Send(c, make([]int32, me*2000), 0, 10+me)
		}
		for from := 4; from > 0; from-- {
			probed := got(mpi.Probe(c, mpi.AnySource, mpi.AnyTag))
			received := got(mpi.Recv(c, make([]int32, 9000), mpi.AnySource, mpi.AnyTag))
			want := mpi.Status{Source: from, Tag: 10 + from, Bytes: int64(from) * 8000}
			same([]mpi.Status{probed, received}, want, want)
		}
		return nil
	})
}

func TestSendrecvShiftsLargeMessagesRoundARing(t *testing.T) {
	for _, ranks := range []int{1, 7} {
		run := succeed(t, dealt(ranks)+"workload: [{op: program, name: main, bytes: 100000, warmup: 1, iterations: 3}]", func(c *mpi.Comm) error {
			n := int(c.StepBytes())
			right := (c.Rank() + 1) % ranks
			left := (c.Rank() + ranks - 1) % ranks
			data := func(rank int) []byte { return series(n, func(i int) byte { return byte(i*rank + rank) }) }
			in := make([]byte, n)
			same([]int64{got(mpi.Sendrecv(c, data(c.Rank()), right, 0, in, left, 0)).Bytes}, 100000)
			same(in, data(left)...)
			return nil
		})
		if want := int64(ranks / 7 * 7); run.Rows[0].Messages != want {
			t.Errorf("%d ranks: %d messages, want %d", ranks, run.Rows[0].Messages, want)
		}
	}
}

func TestOnlyASynchronousSendWaitsForItsReceiver(t *testing.T) {
	succeed(t, dealt(2)+once, func(c *mpi.Comm) error {
		if c.Rank() == 1 {
			c.Compute(mpi.Millisecond)
			same([]mpi.Time{c.Now()}, mpi.Millisecond)
			return mpi.WaitAll(mpi.Irecv(c, []int{0}, 0, 2), nil, mpi.Irecv(c, []int{0}, 0, 1))
		}
		must(mpi.Send(c, []int{1}, 1, 1))
		sent := c.Now()
		must(mpi.Ssend(c, []int{2}, 1, 2))
		same([]bool{sent < 10*mpi.Microsecond, c.Now() > mpi.Millisecond}, true, true)
		return nil
	})
}

func TestWaitAnyReportsEachRequestOnce(t *testing.T) {
	succeed(t, dealt(4)+once, func(c *mpi.Comm) error {
		if me := c.Rank(); me > 0 {
			c.Compute(mpi.Time(me%3) * mpi.Millisecond)
			return mpi.WaitAll(mpi.Issend(c, []int{me}, 0, 0))
		}
		requests := make([]*mpi.Request, 4)
		for from := 1; from < 4; from++ {
			requests[from] = mpi.Irecv(c, []int{0}, from, 0)
		}
		same(series(4, func(int) int {
			index, _, err := mpi.WaitAny(requests...)
			return got(index, err)
		}), 3, 1, 2, -1)
		return nil
	})
}

// The sender takes far longer than the poll limit lasts, so the poller is asleep by then.
func TestPollingSeesAMessageAsItArrives(t *testing.T) {
	succeed(t, dealt(2)+"params: {program.poll_limit: 50}\n"+once, func(c *mpi.Comm) error {
		if c.Rank() == 1 {
			for tag := range 3 {
				c.Compute(mpi.Second)
				must(mpi.Send(c, []int{tag}, 0, tag))
			}
			return nil
		}
		first, last := mpi.Irecv(c, []int{0}, 1, 0), mpi.Irecv(c, []int{0}, 1, 2)
		tested := func(r *mpi.Request) bool {
			done, _, err := r.Test()
			return got(done, err)
		}
		for !tested(last) && !tested(first) {
			c.Compute(10 * mpi.Nanosecond)
		}
		same([]mpi.Time{c.Now() / (100 * mpi.Microsecond)}, 10_000)
		for found := false; !found && !tested(last); {
			found, _, _ = mpi.Iprobe(c, 1, 1)
		}
		same([]mpi.Time{c.Now() / (100 * mpi.Microsecond)}, 20_000)
		return mpi.WaitAll(last, mpi.Irecv(c, []int{0}, 1, 1))
	})
}

func TestALoopThatWatchesTheClockEnds(t *testing.T) {
	succeed(t, dealt(1)+"params: {program.poll_limit: 50}\n"+once, func(c *mpi.Comm) error {
		for c.Now() < 100*mpi.Nanosecond {
			continue
		}
		for c.Now() < mpi.Second {
			_, _, _ = mpi.Iprobe(c, 0, 0)
		}
		return nil
	})
}

func TestTruncationIsAnErrorThatAProgramMayHandle(t *testing.T) {
	succeed(t, dealt(2)+once, func(c *mpi.Comm) error {
		for _, n := range []int{3, 30000} {
			if c.Rank() == 0 {
				must(mpi.Send(c, series(n, func(i int) int16 { return int16(i + 1) }), 1, 0))
				continue
			}
			room := make([]int16, 3)
			_, err := mpi.Recv(c, room[:2], 0, 0)
			same([]bool{errors.Is(err, mpi.ErrTruncated)}, true)
			same(room, 1, 2, 0)
		}
		return mpi.Barrier(c)
	})
}

func TestBadArgumentsAreReturned(t *testing.T) {
	succeed(t, dealt(2)+once, func(c *mpi.Comm) error {
		one, two, four := []int{0}, []int{0, 0}, make([]int, 4)
		freed := got(c.Dup())
		must(freed.Free())
		second := func(_ mpi.Status, err error) error { return err }
		for _, refusal := range []struct {
			err  error
			want string
		}{
			{mpi.Send(c, one, 2, 0), "there is no rank 2"},
			{mpi.Send(c, one, mpi.AnySource, 0), "there is no rank -1"},
			{mpi.Send(c, one, 0, mpi.AnyTag), "tag -1"},
			{mpi.Send(c, []string{""}, 0, 0), "type string cannot be sent"},
			{mpi.Bcast(c, []struct{ P *int }{{}}, 0), "cannot be sent"},
			{mpi.Bcast(c, []struct{}{{}}, 0), "cannot be sent"},
			{second(mpi.Recv(c, one, -2, 0)), "there is no rank -2"},
			{second(mpi.Probe(c, 0, -2)), "tag -2"},
			{second(mpi.Sendrecv(c, two, 0, 0, two[1:], 0, 0)), "overlap"},
			{mpi.Bcast(c, one, 2), "the root is 2"},
			{mpi.Allreduce(c, one, two, mpi.Sum), "in has 1 elements, but out has 2"},
			{mpi.Allreduce(c, four[:2], four[1:3], mpi.Sum), "overlap"},
			{mpi.Allreduce(c, one, one, nil), "the operator is nil"},
			{mpi.Allreduce(c, []float32{0}, []float32{0}, mpi.BitOr), "needs an integer type"},
			{mpi.Allreduce(c, []affine{{}}, []affine{{}}, mpi.Sum), "not defined on"},
			{mpi.Allreduce(c, one, one, mpi.Ordered(compose)), "but the elements are int"},
			{mpi.Allgather(c, one, four), "not 1 for each of 2 ranks"},
			{mpi.Alltoall(c, one, []int{0}), "do not make equal blocks"},
			{mpi.Allgatherv(c, one, four, mpi.Layout{Counts: one}), "1 counts"},
			{mpi.Allgatherv(c, one, four, mpi.Layout{Counts: []int{1, 1}, Offsets: []int{0, 4}}), "lies outside"},
			{mpi.Allgatherv(c, one, four, mpi.Layout{Counts: []int{2, 2}}), "its own block has 1"},
			{mpi.Barrier(c.Using(mpi.Choice{Algorithm: "brook"})), "bruck"},
			{mpi.Barrier(c.Using(mpi.Choice{Algorithm: "kary", Radix: []int{1}})), "radix of 1"},
			{mpi.Barrier(freed), "freed"},
			{mpi.Send(freed, one, 0, 0), "freed"},
			{freed.Free(), "freed"},
			{c.Free(), "the world cannot be freed"},
		} {
			if refusal.err == nil || !strings.Contains(refusal.err.Error(), refusal.want) {
				return fmt.Errorf("got %w, want %q", refusal.err, refusal.want)
			}
		}
		return mpi.Barrier(c)
	})
}
