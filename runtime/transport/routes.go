package transport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/transport/internal/ib"
)

// chooseRails gives each selection its rails and class, and each pair of classes its route.
func (p *Plan) chooseRails(reach ib.Reach) {
	classOf := map[string]int32{}
	var samples [][]ib.Rail
	for i := range p.selections {
		sel := &p.selections[i]
		sel.choice, sel.declined = ib.Choose(&sel.findings.Verbs, &sel.findings.Settings.Verbs, reach)
		key := sel.signature()
		class, ok := classOf[key]
		if !ok {
			class = int32(len(samples))
			classOf[key] = class
			samples = append(samples, sel.rails())
		}
		sel.class = class
	}
	for i := range p.assignments {
		p.assignments[i].class = p.selections[p.assignments[i].selection].class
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

func (sel *selection) rails() []ib.Rail {
	if sel.choice == nil {
		return nil
	}
	return sel.choice.Rails
}

func (sel *selection) signature() string {
	var b strings.Builder
	fmt.Fprintln(&b, sel.psm2Port())
	for _, r := range sel.rails() {
		fmt.Fprintln(&b, r.Adapter, r.String(), r.MTU, r.Rate, r.Network(), sel.choice.ReadDepth())
	}
	return b.String()
}

func (sel *selection) psm2Port() Port {
	unit, port := sel.findings.PSM2.FirstPort()
	return Port{unit, port}
}

func newRoute(paths []ib.Path, from, to []ib.Rail) route {
	r := route{paths: paths}
	for _, path := range paths {
		a, b := &from[path.From], &to[path.To]
		r.rails = append(r.rails, Rail{Port{a.Device, a.Port}, Port{b.Device, b.Port}, path.MTU.Bytes(), path.Rate})
	}
	return r
}

func (p *Plan) routeOverPSM2() {
	ports := make([]Port, p.classes)
	for i := range p.selections {
		ports[p.selections[i].class] = p.selections[i].psm2Port()
	}
	for i := range p.routes {
		p.routes[i].rails = []Rail{{From: ports[i/p.classes], To: ports[i%p.classes]}}
	}
}

// findUnreachablePair returns two ranks that neither shm nor verbs joins. Two ranks of each class
// that do not share memory are enough to stand for all of it.
func (p *Plan) findUnreachablePair() (a, b int, found bool) {
	samples := make([][]int32, p.classes)
	for i := range p.assignments {
		s := &p.assignments[i]
		w := &samples[s.class]
		for _, rank := range [...]int32{s.first, s.second} {
			if rank >= 0 && (len(*w) == 0 || len(*w) == 1 && !s.shares(p.assignment(int((*w)[0])))) {
				*w = append(*w, rank)
			}
		}
	}
	all := slices.Concat(samples...)
	slices.Sort(all)
	for i, x := range all {
		for _, y := range all[i+1:] {
			if sx, sy := p.assignment(int(x)), p.assignment(int(y)); !sx.shares(sy) && len(p.route(sx, sy).paths) == 0 {
				return int(x), int(y), true
			}
		}
	}
	return 0, 0, false
}

// onCommonNetwork returns [ib.Reach.Common] for the job.
func (p *Plan) onCommonNetwork() func(*ib.Rail) bool {
	var offers [][]ib.Rail
	seen := map[string]bool{}
	for _, sel := range p.selections {
		rails := ib.UsableRails(&sel.findings.Verbs, &sel.findings.Settings.Verbs)
		var networks strings.Builder
		for _, r := range rails {
			fmt.Fprintln(&networks, r.Network())
		}
		if !seen[networks.String()] {
			seen[networks.String()] = true
			offers = append(offers, rails)
		}
	}
	return func(r *ib.Rail) bool {
		return !slices.ContainsFunc(offers, func(rails []ib.Rail) bool {
			return !slices.ContainsFunc(rails, func(other ib.Rail) bool { return r.Reaches(&other) })
		})
	}
}

// retryOnCommonNetworks chooses again among the ports that reach every rank, for when
// some host's best adapter leads elsewhere. It reports whether that joined all pairs.
func (p *Plan) retryOnCommonNetworks(common func(*ib.Rail) bool) bool {
	if slices.ContainsFunc(p.selections, func(sel selection) bool { return sel.declined != nil }) {
		return false // which another choice would only hide
	}
	p.chooseRails(ib.Reach{Common: common, Required: true})
	if _, _, gap := p.findUnreachablePair(); gap {
		p.chooseRails(ib.Reach{Common: common})
		return false
	}
	return true
}
