package sim

import (
	"sync/atomic"
	"time"
)

// places keeps the hands of a crew on different processors. A scheduler may leave two on
// one for most of a short run while another is idle, as those of virtual machines do.
type places struct {
	hands []place
}

type place struct {
	processor atomic.Int32
	moved     time.Time
	_         [64]byte
}

// restBetweenMoves bounds what moving costs where there is no free processor.
const restBetweenMoves = 10 * time.Millisecond

func newPlaces(hands int) *places {
	p := &places{make([]place, hands)}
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
		if here != noProcessor && p.hands[i].processor.Load() == here && time.Since(own.moved) > restBetweenMoves {
			own.moved = time.Now()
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
