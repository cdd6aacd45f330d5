package ib

import (
	"errors"

	"github.com/simrun/simrun/hw/verbs"
)

// With XRC, each path of a connection is a sending pair and a receiving pair at either end, and
// each request names the peer's shared queue. A rank's domain is its own, so that no
// connection depends on the life of a third rank.

func (a *adapter) createSRQ(xrc bool) (_ verbs.SRQ, err error) {
	size := verbs.SRQAttr{MaxWR: a.SRQMax, MaxSGE: a.SGE}
	if !xrc {
		return a.pd.CreateSRQ(size)
	}
	context, ok := a.context.(verbs.ContextEx)
	if !ok {
		return nil, errors.New("the library has no XRC")
	}
	if a.xrcd, err = orNil(context.OpenXRCD(verbs.XRCDInit{Create: true})); err != nil {
		return nil, err
	}
	return a.xrcd.CreateSRQ(a.pd, a.cq, size)
}

// pairs returns the queue pairs of one end of a path: the one that sends first, and the one that receives last.
func (q *queue) pairs() []verbs.QP {
	if q.target == nil {
		return []verbs.QP{q.qp}
	}
	return []verbs.QP{q.qp, q.target}
}

func (l *Link) pairsPerPath() int {
	if l.Settings.XRC {
		return 2
	}
	return 1
}
