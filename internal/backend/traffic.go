package backend

import (
	"github.com/simrun/simrun/internal/scenario/result"
)

// TrafficLog sums one thread's messages by pair. The zero value is empty.
type TrafficLog struct{ pairs map[pair]volume }

type pair struct {
	from, to  int32
	published bool // by the shared-memory engine
}

type volume struct{ messages, bytes int64 }

// Add is what a [coll.Workspace] is told to call.
func (l *TrafficLog) Add(from, to int, bytes int64, published bool) {
	if from == to {
		return
	}
	if l.pairs == nil {
		l.pairs = map[pair]volume{}
	}
	p := pair{int32(from), int32(to), published}
	sum := l.pairs[p]
	l.pairs[p] = volume{sum.messages + 1, sum.bytes + bytes}
}

func (l *TrafficLog) AppendTo(flows []result.Flow, transport func(from, to int) string) []result.Flow {
	for p, sum := range l.pairs {
		flow := result.Flow{Src: p.from, Dst: p.to, Transport: "shm", Messages: sum.messages, Bytes: sum.bytes}
		if !p.published {
			flow.Transport = transport(int(p.from), int(p.to))
		}
		flows = append(flows, flow)
	}
	return flows
}
