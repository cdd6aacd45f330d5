package transport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/transport/internal/ib"
)

// UnreachableError says that no allowed transport joins two ranks.
type UnreachableError struct {
	Ranks [2]int
	Hosts [2]string
	// Shm, Verbs and PSM2 are each transport's reason.
	Shm, Verbs, PSM2 string
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("no transport joins rank %d (%s) and rank %d (%s). shm: %s. verbs: %s. psm2: %s",
		e.Ranks[0], e.Hosts[0], e.Ranks[1], e.Hosts[1], e.Shm, e.Verbs, e.PSM2)
}

func (p *Plan) unreachable(a, b int) error {
	return &UnreachableError{
		Ranks: [2]int{a, b}, Hosts: [2]string{p.Card(a).Host, p.Card(b).Host},
		Shm: p.whyNotShm(a, b), Verbs: p.whyNotVerbs(a, b), PSM2: p.whyNotPSM2(),
	}
}

func (p *Plan) whyNotShm(a, b int) string {
	x, y := p.Card(a), p.Card(b)
	switch {
	case !p.settings.Allowed[Shm]:
		return notAllowed
	case x.Shm.System() != y.Shm.System():
		return "they are on different hosts"
	case x.Shm != y.Shm:
		return fmt.Sprintf("rank %d is in IPC namespace %d and rank %d in IPC namespace %d",
			a, x.Shm.IPCNamespace(), b, y.Shm.IPCNamespace())
	}
	var denial string
	for i := range p.cards {
		if c := &p.cards[i]; c.Shm == x.Shm {
			denial = cmp.Or(denial, c.denied().Attach, c.denied().AttachForeign)
		}
	}
	if x.UserNamespace != y.UserNamespace {
		return fmt.Sprintf("rank %d is in user namespace %d and rank %d in user namespace %d, and attaching is denied (%s)",
			a, x.UserNamespace, b, y.UserNamespace, denial)
	}
	return "segments cannot be shared (" + denial + ")"
}

func (p *Plan) whyNotVerbs(a, b int) string {
	if !p.settings.Allowed[Verbs] {
		return notAllowed
	}
	if p.selection(a).declined == nil && p.selection(b).declined == nil {
		return fmt.Sprintf("they have no network in common: %s has %s, and %s has %s",
			p.Card(a).Host, listRails(p.selection(a).rails(), (*ib.Rail).Describe),
			p.Card(b).Host, listRails(p.selection(b).rails(), (*ib.Rail).Describe))
	}
	// Every host that declined is named, so that one run shows all that needs mending.
	var causes hostNotes
	for i := range p.cards {
		if err := p.selections[p.assignments[i].selection].declined; err != nil {
			causes.add(p.cards[i].Host, err.Error())
		}
	}
	return strings.Join(causes.lines(), "; ")
}

func (p *Plan) whyNotPSM2() string {
	if !p.settings.Allowed[PSM2] {
		return notAllowed
	}
	var causes hostNotes
	for i := range p.cards {
		if problem := p.psm2Problem(p.cards[i].Findings); problem != "" {
			causes.add(p.cards[i].Host, problem)
		}
	}
	return strings.Join(causes.lines(), "; ")
}

// collectWarnings reports what a user would expect to be used and is not. A kind of
// device that no host has is not worth a warning.
func (p *Plan) collectWarnings() {
	var notes hostNotes
	instead := "; using " + p.chosen()
	bySelection := make([][]string, len(p.selections))
	for i := range p.selections {
		bySelection[i] = p.verbsWarnings(&p.selections[i], instead)
	}
	hasUnits := false
	for i := range p.cards {
		c, s := &p.cards[i], &p.assignments[i]
		for _, text := range bySelection[s.selection] {
			notes.add(c.Host, text)
		}
		if denial := cmp.Or(c.denied().Attach, c.denied().AttachForeign); denial != "" {
			notes.add(c.Host, "some ranks cannot attach each other's shared memory ("+denial+")"+instead)
		}
		if s.domain != noDomain && p.settings.Shm.SingleCopy {
			if d := &p.domains[s.domain]; d.ranks > 1 && d.noSingleCopy != "" {
				notes.add(c.Host, d.noSingleCopy+"; large messages are copied through the segment")
			}
		}
		hasUnits = hasUnits || len(c.Findings.PSM2.Units) > 0
	}
	p.warnings = notes.lines()
	if hasUnits && !p.psm2Usable {
		p.warnings = append(p.warnings, "psm2 declined: "+p.whyNotPSM2()+instead)
	}
}

func (p *Plan) verbsWarnings(sel *selection, instead string) []string {
	switch {
	case sel.declined != nil && len(sel.findings.Verbs.Devices) > 0 && (!p.psm2 || p.settings.beats(Verbs, PSM2)):
		return []string{"verbs declined: " + sel.declined.Error() + instead}
	case sel.declined != nil || !p.verbsUsed:
		return nil
	}
	warnings := slices.Clone(sel.choice.Warnings)
	for i := range sel.choice.Rails {
		for _, r := range p.routes[int(sel.class)*p.classes:][:p.classes] {
			if len(r.paths) > 0 && !slices.ContainsFunc(r.paths, func(path ib.Path) bool { return path.From == i }) {
				rail := &sel.choice.Rails[i]
				warnings = append(warnings, fmt.Sprintf("%v is not used for peers that have no port to pair it with on its network (%s)", rail, rail.Network()))
				break
			}
		}
	}
	return warnings
}

// chosen names the transports between ranks, as in "shm and verbs".
func (p *Plan) chosen() string {
	var names []string
	for k := Shm; k <= PSM2; k++ {
		if p.Uses(k) {
			names = append(names, k.String())
		}
	}
	return cmp.Or(strings.Join(names, " and "), Self.String())
}

// hostNotes gathers the hosts that have the same thing to say, in order of appearance.
type hostNotes struct {
	texts []string
	hosts map[string][]string
}

func (n *hostNotes) add(host, text string) {
	if n.hosts == nil {
		n.hosts = map[string][]string{}
	}
	hosts, known := n.hosts[text]
	if !known {
		n.texts = append(n.texts, text)
	}
	if len(hosts) == 0 || hosts[len(hosts)-1] != host {
		n.hosts[text] = append(hosts, host)
	}
}

func (n *hostNotes) lines() []string {
	var lines []string
	for _, text := range n.texts {
		lines = append(lines, listHosts(n.hosts[text])+": "+text)
	}
	return lines
}

// listHosts names the first few distinct hosts, and counts the others.
func listHosts(hosts []string) string {
	const mostNamed = 4
	seen := make(map[string]bool, len(hosts))
	var named []string
	for _, h := range hosts {
		if !seen[h] && len(named) < mostNamed {
			named = append(named, h)
		}
		seen[h] = true
	}
	if more := len(seen) - len(named); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(named, ", "), more)
	}
	return strings.Join(named, ", ")
}
