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
	p.seatRanks()
	p.formDomains()
	p.chooseRails(nil)
	a, b, gap := p.findGap()
	if gap && p.retryOnCommonNetworks() {
		gap = false
	}
	psmObstacle := p.psm2Obstacle()
	p.psm2Usable = psmObstacle == ""
	p.psm2 = p.psm2Usable && (gap || !p.othersBeatPSM2())
	p.verbsUsed = !p.psm2 && p.needsVerbs()
	if p.psm2 {
		p.routeOverPSM2()
	}
	if err := p.checkSettings(); err != nil {
		return p, err
	}
	if gap && !p.psm2 {
		return p, p.unreachable(a, b, psmObstacle)
	}
	p.collectWarnings(psmObstacle)
	return p, p.checkContexts()
}

func (p *Plan) seatRanks() {
	p.seats = make([]seat, len(p.cards))
	for rank, card := range p.cardOf {
		s := &p.seats[card]
		switch s.ranks++; s.ranks {
		case 1:
			s.first, s.second = int32(rank), -1
		case 2:
			s.second = int32(rank)
		}
	}
	outfitOf := map[*Findings]int32{}
	p.oneNode = true
	for i := range p.cards {
		c := &p.cards[i]
		o, ok := outfitOf[c.Findings]
		if !ok {
			o = int32(len(p.outfits))
			outfitOf[c.Findings] = o
			p.outfits = append(p.outfits, outfit{findings: c.Findings})
		}
		p.seats[i].outfit = o
		p.oneNode = p.oneNode && c.Shm.System() == p.cards[0].Shm.System()
	}
}

// formDomains groups the cards by address. An address whose ranks could not attach
// across user namespaces is split along them, and ranks that could not attach even
// within theirs share nothing.
func (p *Plan) formDomains() {
	type key struct {
		address ShmAddress
		user    uint64
	}
	split := map[ShmAddress]bool{}
	for i := range p.cards {
		if c := &p.cards[i]; c.Denied.AttachForeign != "" || c.Denied.Attach != "" {
			split[c.Shm] = true
		}
	}
	keyOf := func(c *Card) key {
		if split[c.Shm] {
			return key{c.Shm, c.UserNamespace}
		}
		return key{address: c.Shm}
	}
	numbers := make(map[key]int32, len(p.cards))
	for i := range p.cards {
		if c := &p.cards[i]; c.Denied.Attach != "" || !p.settings.Allowed[Shm] {
			numbers[keyOf(c)] = noDomain
		}
	}
	for rank, card := range p.cardOf {
		s, c := &p.seats[card], &p.cards[card]
		if int(s.first) != rank {
			continue
		}
		n, ok := numbers[keyOf(c)]
		if !ok {
			n = int32(len(p.domains))
			numbers[keyOf(c)] = n
			p.domains = append(p.domains, domain{})
		}
		if s.domain = n; n == noDomain {
			continue
		}
		d := &p.domains[n]
		d.ranks += s.ranks
		if d.noSingleCopy == "" {
			d.noSingleCopy = c.Denied.SingleCopy
		}
	}
}

// chooseRails gives each outfit its rails and class, and each pair of classes its route.
func (p *Plan) chooseRails(common func(*ib.Rail) bool) {
	classOf := map[string]int32{}
	var samples [][]ib.Rail
	for i := range p.outfits {
		o := &p.outfits[i]
		o.choice, o.declined = ib.Choose(&o.findings.Verbs, &o.findings.Settings.Verbs, common)
		key := o.signature()
		class, ok := classOf[key]
		if !ok {
			class = int32(len(samples))
			classOf[key] = class
			samples = append(samples, o.rails())
		}
		o.class = class
	}
	for i := range p.seats {
		p.seats[i].class = p.outfits[p.seats[i].outfit].class
	}
	p.classes = len(samples)
	p.routes = make([]route, p.classes*p.classes)
	for a, from := range samples {
		for b := a; b < p.classes; b++ {
			paths := ib.Paths(from, samples[b])
			p.routes[b*p.classes+a] = newRoute(ib.Reverse(paths), samples[b], from)
			p.routes[a*p.classes+b] = newRoute(paths, from, samples[b])
		}
	}
}

func (o *outfit) rails() []ib.Rail {
	if o.choice == nil {
		return nil
	}
	return o.choice.Rails
}

func (o *outfit) signature() string {
	var b strings.Builder
	fmt.Fprintln(&b, o.psm2Port())
	for _, r := range o.rails() {
		fmt.Fprintln(&b, r.Adapter, r.String(), r.MTU, r.Network())
	}
	return b.String()
}

func (o *outfit) psm2Port() Port {
	unit, port := o.findings.PSM2.FirstPort()
	return Port{unit, port}
}

func newRoute(paths []ib.Path, from, to []ib.Rail) route {
	r := route{paths: paths}
	for _, path := range paths {
		a, b := &from[path.From], &to[path.To]
		r.rails = append(r.rails, Rail{Port{a.Device, a.Port}, Port{b.Device, b.Port}, path.MTU.Bytes()})
	}
	return r
}

func (p *Plan) routeOverPSM2() {
	ports := make([]Port, p.classes)
	for i := range p.outfits {
		ports[p.outfits[i].class] = p.outfits[i].psm2Port()
	}
	for i := range p.routes {
		p.routes[i].rails = []Rail{{From: ports[i/p.classes], To: ports[i%p.classes]}}
	}
}

// findGap returns two ranks that neither shm nor verbs joins. Two ranks of each class
// that do not share memory are enough to stand for all of it.
func (p *Plan) findGap() (a, b int, found bool) {
	witnesses := make([][]int32, p.classes)
	for i := range p.seats {
		s := &p.seats[i]
		w := &witnesses[s.class]
		for _, rank := range [...]int32{s.first, s.second} {
			if rank >= 0 && (len(*w) == 0 || len(*w) == 1 && !s.shares(p.seat(int((*w)[0])))) {
				*w = append(*w, rank)
			}
		}
	}
	all := slices.Concat(witnesses...)
	slices.Sort(all)
	for i, x := range all {
		for _, y := range all[i+1:] {
			if sx, sy := p.seat(int(x)), p.seat(int(y)); !sx.shares(sy) && len(p.route(sx, sy).paths) == 0 {
				return int(x), int(y), true
			}
		}
	}
	return 0, 0, false
}

// retryOnCommonNetworks chooses again among the ports that reach every rank, for when
// some host's first adapter leads elsewhere. It reports whether that joined all pairs.
func (p *Plan) retryOnCommonNetworks() bool {
	var offers [][]ib.Rail
	seen := map[string]bool{}
	for _, o := range p.outfits {
		rails := ib.UsableRails(&o.findings.Verbs, &o.findings.Settings.Verbs)
		if len(rails) == 0 {
			return false
		}
		var networks strings.Builder
		for _, r := range rails {
			fmt.Fprintln(&networks, r.Network())
		}
		if !seen[networks.String()] {
			seen[networks.String()] = true
			offers = append(offers, rails)
		}
	}
	p.chooseRails(func(r *ib.Rail) bool {
		return !slices.ContainsFunc(offers, func(rails []ib.Rail) bool {
			return !slices.ContainsFunc(rails, func(other ib.Rail) bool { return r.Reaches(&other) })
		})
	})
	if _, _, gap := p.findGap(); gap {
		p.chooseRails(nil)
		return false
	}
	return true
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

// psm2Obstacle says why PSM2, which must serve all ranks or none, cannot.
func (p *Plan) psm2Obstacle() string {
	var causes hostNotes
	for i := range p.cards {
		c := &p.cards[i]
		switch inv := &c.Findings.PSM2; {
		case inv.Problem == notAllowed:
			return notAllowed
		case inv.Problem != "":
			causes.add(c.Host, inv.Problem)
		case !p.oneNode && !inv.UsesHardware(false):
			causes.add(c.Host, "PSM2_DEVICES is "+inv.Devices+", which reaches no other node: add hfi")
		}
	}
	return strings.Join(causes.lines(), "; ")
}

func (p *Plan) checkSettings() error {
	for i := range p.cards {
		if s := p.cards[i].Findings.Settings; s != p.settings && s.jobWide() != p.settings.jobWide() {
			return fmt.Errorf("rank %d (%s) has other settings than rank 0 (%s): all must agree on %s",
				p.seats[i].first, p.cards[i].Host, p.Card(0).Host, jobWideKeys)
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
	ranks := make(map[uint64]int, len(p.cards))
	for i := range p.cards {
		ranks[p.cards[i].Shm.System()] += int(p.seats[i].ranks)
	}
	var short hostNotes
	for i := range p.cards {
		c := &p.cards[i]
		if inv := &c.Findings.PSM2; inv.UsesHardware(staysOnNode) {
			if err := hfi1.CheckContexts(inv.Units, ranks[c.Shm.System()]); err != nil {
				short.add(c.Host, err.Error())
			}
		}
	}
	if lines := short.lines(); len(lines) > 0 {
		return fmt.Errorf("psm2: %s; run fewer ranks on each node", strings.Join(lines, "; "))
	}
	return nil
}
