package transport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/runtime/transport/internal/ib"
	"github.com/simrun/simrun/runtime/transport/internal/psm"
)

// Agree decides how the ranks communicate. Rank r has the card cards[cardOf[r]], and
// every card belongs to some rank. The plan keeps both slices.
//
// Agree is pure, so every process that calls it with the same cards comes to the same
// plan, or the same error. If some pair cannot be joined, that is an [*UnreachableError].
func Agree(cards []Card, cardOf []int32) (*Plan, error) {
	p, err := Draft(cards, cardOf)
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Draft is Agree for reports: even with an error it returns a plan, which may only be described.
func Draft(cards []Card, cardOf []int32) (*Plan, error) {
	p := &Plan{settings: cards[cardOf[0]].Findings.Settings, cards: cards, cardOf: cardOf}
	p.shmFirst = p.settings.beats(Shm, Verbs)
	p.assignCards()
	p.formDomains()
	common := p.onCommonNetwork()
	p.chooseRails(ib.Reach{Common: common})
	a, b, gap := p.findUnreachablePair()
	if gap && p.retryOnCommonNetworks(common) {
		gap = false
	}
	p.psm2Usable = !slices.ContainsFunc(p.selections, func(sel selection) bool { return p.psm2Problem(sel.findings) != "" })
	p.psm2 = p.psm2Usable && (gap || !p.othersBeatPSM2())
	p.verbsUsed = !p.psm2 && p.needsVerbs()
	if p.psm2 {
		p.routeOverPSM2()
	}
	if err := p.checkSettings(); err != nil {
		return p, err
	}
	if gap && !p.psm2 {
		return p, p.unreachable(a, b)
	}
	p.collectWarnings()
	return p, p.checkContexts()
}

func (p *Plan) assignCards() {
	p.assignments = make([]assignment, len(p.cards))
	for rank, card := range p.cardOf {
		s := &p.assignments[card]
		s.ranks++
		switch s.ranks {
		case 1:
			s.first, s.second = int32(rank), -1
		case 2:
			s.second = int32(rank)
		}
	}
	selectionOf := map[*Findings]int32{}
	p.oneNode = true
	for i := range p.cards {
		c := &p.cards[i]
		sel, ok := selectionOf[c.Findings]
		if !ok {
			sel = int32(len(p.selections))
			selectionOf[c.Findings] = sel
			p.selections = append(p.selections, selection{findings: c.Findings})
		}
		p.assignments[i].selection = sel
		p.oneNode = p.oneNode && c.Shm == p.cards[0].Shm && c.node() == p.cards[0].node()
	}
}

func (p *Plan) allShareMemory() bool {
	return len(p.domains) == 1 && int(p.domains[0].ranks) == p.Size()
}

// needsVerbs reports whether, PSM2 aside, verbs is the transport of some pair.
func (p *Plan) needsVerbs() bool {
	if p.Size() == 1 || p.allShareMemory() && p.shmFirst {
		return false
	}
	return slices.ContainsFunc(p.routes, func(r route) bool { return len(r.paths) > 0 })
}

// othersBeatPSM2 reports whether transports of higher priority join all pairs.
func (p *Plan) othersBeatPSM2() bool {
	shm, verbs := p.settings.beats(Shm, PSM2), p.settings.beats(Verbs, PSM2)
	everywhere := !slices.ContainsFunc(p.routes, func(r route) bool { return len(r.paths) == 0 })
	return shm && verbs || shm && p.allShareMemory() || verbs && everywhere
}

// psm2Problem says why PSM2, which must serve all ranks or none, cannot serve one.
func (p *Plan) psm2Problem(f *Findings) string {
	switch inv := &f.PSM2; {
	case inv.Problem != "" || inv.UsesHardware(false):
	case !p.oneNode:
		return "PSM2_DEVICES is " + inv.Devices + ", which reaches no other node or IPC namespace: add hfi"
	case p.Size() > 1 && !inv.UsesMemory():
		return "PSM2_DEVICES is " + inv.Devices + ", which reaches no other rank: add shm"
	}
	return f.PSM2.Problem
}

func (p *Plan) checkSettings() error {
	for i := range p.cards {
		if s := p.cards[i].Findings.Settings; s != p.settings && s.jobWide() != p.settings.jobWide() {
			return fmt.Errorf("rank %d (%s) has other settings than rank 0 (%s): all must agree on %s",
				p.assignments[i].first, p.cards[i].Host, p.Card(0).Host, jobWideKeys)
		}
	}
	return nil
}

// checkContexts makes sure that the ranks of each node can share its hardware contexts.
func (p *Plan) checkContexts() error {
	if !p.psm2 {
		return nil
	}
	staysOnNode := psm.StaysOnNode(p.oneNode, p.Size())
	ranks := make(map[node]int, len(p.cards))
	for i := range p.cards {
		ranks[p.cards[i].node()] += int(p.assignments[i].ranks)
	}
	var short hostNotes
	for i := range p.cards {
		c := &p.cards[i]
		if inv := &c.Findings.PSM2; inv.UsesHardware(staysOnNode) {
			if err := hfi1.CheckContexts(inv.Units, ranks[c.node()]); err != nil {
				short.add(c.Host, err.Error())
			}
		}
	}
	if lines := short.lines(); len(lines) > 0 {
		return fmt.Errorf("psm2: %s; run fewer ranks on each node", strings.Join(lines, "; "))
	}
	return nil
}
