package coll

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/runtime/schedule"
)

// sendMode paces the collectives in which a rank can run ahead.
func (p *Plan) sendMode() host.SendMode {
	switch op := p.request.Op; {
	case (op == schedule.Reduce || op == schedule.Gather) && p.hasIncast():
		return host.Incast
	case op.OneWay():
		return host.Paced
	}
	return host.Standard
}

// hasIncast reports whether some root takes in more messages than it has windows for.
func (p *Plan) hasIncast() bool {
	if p.group.Size() <= messaging.MaxWindows {
		return false
	}
	var round schedule.Round
	for part := range p.Parts {
		if part.Call.Size <= messaging.MaxWindows || part.Shared {
			continue
		}
		call, senders := part.Call, map[int]bool{}
		call.Rank = call.Root
		for i := range call.Size {
			round.Reset()
			if !part.Algorithm.Round(&call, i, &round) {
				break
			}
			for _, step := range round.Steps {
				if step.Kind == schedule.RecvStep {
					senders[step.Peer] = true
				}
				if len(senders) > messaging.MaxWindows {
					return true
				}
			}
		}
	}
	return false
}
