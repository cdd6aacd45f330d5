package procgroup

import (
	"hash/maphash"
	"os"
	"slices"
	"time"
)

// looksPerStall is how many looks in a row must find that nothing has moved.
const looksPerStall = 4

// Watchdog tells when a group's processes only wait for each other. It errs towards no: a thread
// that computes, has a timer running, or may be waiting for simrun's input could still go on.
type Watchdog struct {
	// Period is the time between two looks.
	Period time.Duration

	group   *Group
	input   string // simrun's own, as /proc names it, if more can come from it
	threads map[int]thread
	still   int // looks in a row
	seed    maphash.Seed
	digest  uint64
}

// Watch returns a watchdog that takes so long to find a stall. Input is that of the first member, or nil.
func (g *Group) Watch(stallAfter time.Duration, input *os.File) *Watchdog {
	return &Watchdog{Period: stallAfter / looksPerStall, group: g, input: liveInput(input), seed: maphash.MakeSeed()}
}

// Look is to be called once a period, and reports whether the group has stalled. Since the last
// look, pollers are the threads that have polled an empty queue, and busy says that something
// beyond the processes has happened or is due to.
func (w *Watchdog) Look(pollers []int, busy bool) (stalled bool) {
	before := w.threads
	w.threads = map[int]thread{}
	pids := w.group.processes()
	for _, pid := range pids {
		for _, now := range threadsOf(pid) {
			w.threads[now.id] = now
			busy = busy || !w.waits(before[now.id], now, slices.Contains(pollers, now.id))
		}
	}
	busy = busy || len(w.threads) != len(before)
	if !busy && len(pollers) > 0 {
		// A library that polls the adapter in vain may be at work all the while through shared memory.
		digest, ok := w.digestOf(pids)
		busy = !ok || w.still > 0 && digest != w.digest
		w.digest = digest
	}
	w.still++
	if busy {
		w.still = 0
	}
	return w.still >= looksPerStall
}

// A thread that only polls goes back to sleep within longestPoll. Its CPU time is known to a tick.
const (
	longestPoll = 100 * time.Microsecond
	tick        = 10 * time.Millisecond
)

// waits reports whether a thread has only waited between two looks.
func (w *Watchdog) waits(before, now thread, polled bool) bool {
	sleeps := now.sleeps - before.sleeps
	switch {
	case before.id == 0:
		return false
	case sleeps == 0:
		return now.asleep && now.blockedWithoutTimer(w.input)
	}
	return polled && now.cpu-before.cpu <= time.Duration(sleeps)*longestPoll+tick
}

// processes lists the members and all their offspring.
func (g *Group) processes() []int {
	childrenOf := childrenByParent()
	pids := slices.DeleteFunc(childrenOf[os.Getpid()], func(pid int) bool { return slices.Contains(g.unrelated, pid) })
	for i := 0; i < len(pids); i++ {
		pids = append(pids, childrenOf[pids[i]]...)
		delete(childrenOf, pids[i]) // a number that was reused during the listing could close a cycle
	}
	return pids
}
