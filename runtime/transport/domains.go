package transport

import (
	"cmp"
	"slices"
)

// formDomains groups the cards by address. An address whose ranks could not attach
// across user namespaces or hosts is split along them, and ranks that could not attach
// even within theirs share nothing.
func (p *Plan) formDomains() {
	numbers := domainNumbers{rising: make([]numbered, 0, len(p.cards)), others: map[Identity]int32{}, split: map[ShmAddress]bool{}}
	for i := range p.cards {
		if c := &p.cards[i]; c.denied().AttachForeign != "" || c.denied().Attach != "" {
			numbers.split[c.Shm] = true
		}
	}
	for i := range p.cards {
		if c := &p.cards[i]; c.denied().Attach != "" || !p.settings.Allowed[Shm] {
			numbers.of(c, noDomain)
		}
	}
	p.domains = make([]domain, 0, len(p.cards))
	for rank, card := range p.cardOf {
		s, c := &p.assignments[card], &p.cards[card]
		if int(s.first) != rank {
			continue
		}
		s.domain = numbers.of(c, int32(len(p.domains)))
		switch int(s.domain) {
		case noDomain:
			continue
		case len(p.domains):
			p.domains = append(p.domains, domain{})
		}
		d := &p.domains[s.domain]
		d.ranks += s.ranks
		p.largestDomain = max(p.largestDomain, d.ranks)
		d.noSingleCopy = cmp.Or(d.noSingleCopy, c.denied().SingleCopy)
	}
}

// domainNumbers finds a card's domain. The nodes of a simulation, which may be millions,
// come in the order of their ids, and need no map.
type domainNumbers struct {
	rising []numbered
	others map[Identity]int32
	split  map[ShmAddress]bool
}

type numbered struct {
	id     uint64
	number int32
}

// of returns the number of a card's domain, which becomes fresh if it has none yet.
func (n *domainNumbers) of(c *Card, fresh int32) int32 {
	switch {
	case n.split[c.Shm]:
		return getOrPut(n.others, c.Identity, fresh)
	case c.Shm.Namespace != 0:
		return getOrPut(n.others, Identity{Shm: c.Shm}, fresh)
	}
	if last := len(n.rising) - 1; last < 0 || n.rising[last].id < c.Shm.ID {
		n.rising = append(n.rising, numbered{c.Shm.ID, fresh})
		return fresh
	}
	if i, found := slices.BinarySearchFunc(n.rising, c.Shm.ID, func(x numbered, id uint64) int { return cmp.Compare(x.id, id) }); found {
		return n.rising[i].number
	}
	return getOrPut(n.others, Identity{Shm: c.Shm}, fresh)
}

func getOrPut(m map[Identity]int32, key Identity, fresh int32) int32 {
	if known, ok := m[key]; ok {
		return known
	}
	m[key] = fresh
	return fresh
}
