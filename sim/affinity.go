package sim

import "sync/atomic"

// affinity keeps the workers on different processors. A scheduler may leave two on
// one for most of a short run while another is idle, as those of virtual machines do.
type affinity struct {
	workers []workerPlace
	_       [64]byte
	// fired is the kernel's count as the window began. It stands in for the wall clock.
	fired atomic.Int64
	_     [64]byte
}

type workerPlace struct {
	processor atomic.Int32
	restUntil int64
	_         [64]byte
}

// restBetweenMoves bounds what moving costs where there is no free processor. So many
// events take about 10 ms.
const restBetweenMoves = 1 << 18

func newAffinity(workers int) *affinity {
	a := &affinity{workers: make([]workerPlace, workers)}
	for i := range a.workers {
		a.workers[i].processor.Store(noProcessor)
	}
	return a
}

const noProcessor = -1

// take notes where the calling worker is, and moves it if an earlier one is there too.
func (a *affinity) take(worker int) {
	own, here := &a.workers[worker], processor()
	if own.processor.Load() != here {
		own.processor.Store(here)
	}
	for i := range worker {
		if here != noProcessor && a.workers[i].processor.Load() == here && a.fired.Load() >= own.restUntil {
			own.restUntil = a.fired.Load() + restBetweenMoves
			moveAvoiding(a.taken)
			own.processor.Store(processor())
			return
		}
	}
}

func (a *affinity) taken(yield func(int32) bool) {
	for i := range a.workers {
		if at := a.workers[i].processor.Load(); at != noProcessor && !yield(at) {
			return
		}
	}
}
