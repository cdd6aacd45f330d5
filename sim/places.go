package sim

import "sync/atomic"

// places keeps the hands of a crew on different processors. A scheduler may leave two on
// one for most of a short run while another is idle, as those of virtual machines do.
type places struct {
	hands []place
	_     [64]byte
	// fired is the kernel's count as the window began. It stands in for the wall clock.
	fired atomic.Int64
	_     [64]byte
}

type place struct {
	processor atomic.Int32
	restUntil int64
	_         [64]byte
}

// restBetweenMoves bounds what moving costs where there is no free processor. So many
// events take about 10 ms.
const restBetweenMoves = 1 << 18

func newPlaces(hands int) *places {
	p := &places{hands: make([]place, hands)}
	for i := range p.hands {
		p.hands[i].processor.Store(noProcessor)
	}
	return p
}

const noProcessor = -1

// take notes where the calling hand is, and moves it if an earlier one is there too.
func (p *places) take(hand int) {
	own, here := &p.hands[hand], processor()
	if own.processor.Load() != here {
		own.processor.Store(here)
	}
	for i := range hand {
		if here != noProcessor && p.hands[i].processor.Load() == here && p.fired.Load() >= own.restUntil {
			own.restUntil = p.fired.Load() + restBetweenMoves
			moveAvoiding(p.taken)
			own.processor.Store(processor())
			return
		}
	}
}

func (p *places) taken(yield func(int32) bool) {
	for i := range p.hands {
		if at := p.hands[i].processor.Load(); at != noProcessor && !yield(at) {
			return
		}
	}
}
