package wiring

import (
	"cmp"
	"errors"

	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/transport"
)

// Plan returns the plan that the ranks would agree on if they had devices, without
// giving them any: it probes one node of each description, and makes one card for all
// the ranks of a node or container that are equally far from its adapters. Like [transport.Draft], it may return a plan that
// is only fit to be described, along with an error.
func Plan(w *hostemu.World, env map[string]string, s *transport.Settings) (*transport.Plan, error) {
	sv := survey{world: w, env: env, settings: s, cardOf: make([]int32, w.Size())}
	sv.makeCards()
	if err := sv.probeSamples(); err != nil {
		return nil, err
	}
	sv.deny()
	plan, err := transport.Draft(sv.cards, sv.cardOf)
	gap, ok := errors.AsType[*transport.UnreachableError](err)
	if !ok {
		return plan, err
	}
	// The error shows the two ranks' addresses, which must be their own and not a sample's.
	own, probeErr := sv.probe(gap.Ranks[:])
	if probeErr != nil {
		return nil, probeErr
	}
	cards := append([]transport.Card(nil), sv.cards...)
	for i, rank := range gap.Ranks {
		cards[sv.cardOf[rank]].Findings = own[i]
	}
	_, err = transport.Agree(cards, sv.cardOf)
	return plan, err
}

type survey struct {
	world    *hostemu.World
	env      map[string]string
	settings *transport.Settings

	cards  []transport.Card
	cardOf []int32
	first  []int32 // each card's lowest rank
	apart  bool    // some rank has a container or a boot id from the scenario

	// The identityKey of the last card, and what it reads from /proc.
	key      identityKey
	identity transport.Identity
}

// makeCards makes the cards, with their identities.
func (sv *survey) makeCards() {
	type cell struct {
		node             int
		container        hostemu.Container
		relevantPosition ladder.Position
	}
	w := sv.world
	nodes := w.Machine().Cluster().Nodes
	plain, contained := make([]int32, nodes), map[cell]int32{} // 1 + the index of the card
	sv.cards = make([]transport.Card, 0, min(nodes, w.Size()))
	sv.first = make([]int32, 0, min(nodes, w.Size()))
	identities := map[identityKey]transport.Identity{}
	for rank := range sv.cardOf {
		at := cell{w.NodeIndex(rank), w.Container(rank), relevantPosition(w, rank)}
		card, bare := plain[at.node], at == cell{node: at.node}
		if !bare {
			card = contained[at]
		}
		if card == 0 {
			sv.cards = append(sv.cards, transport.Card{Identity: sv.identify(rank, identities)})
			sv.first = append(sv.first, int32(rank))
			card = int32(len(sv.cards))
			if bare {
				plain[at.node] = card
			} else {
				contained[at] = card
			}
		}
		sv.cardOf[rank] = card - 1
	}
}

// relevantPosition is as much of a rank's position as its choice of adapter can depend on.
func relevantPosition(w *hostemu.World, rank int) ladder.Position {
	if !w.Node(rank).Spec().OffersNearerAdapters() {
		return ladder.Position{}
	}
	return w.Host(rank).Position().Within(ladder.NUMA)
}

// deviceView is equal for ranks that find the same devices at the same distances.
type deviceView struct {
	spec             *model.NodeSpec
	relevantPosition ladder.Position
}

func outlookOf(w *hostemu.World, rank int) deviceView {
	return deviceView{w.Node(rank).Spec(), relevantPosition(w, rank)}
}

// identityKey is all that a rank's /proc depends on, but for a boot id of the node's own.
type identityKey struct {
	container hostemu.Container
	bootID    string
}

func (sv *survey) identify(rank int, known map[identityKey]transport.Identity) transport.Identity {
	node := sv.world.Node(rank)
	key := identityKey{sv.world.Container(rank), node.Spec().BootID}
	if rank == 0 || key != sv.key {
		if _, ok := known[key]; !ok {
			known[key] = transport.Identify(sv.world.Host(rank))
		}
		sv.key, sv.identity, sv.apart = key, known[key], sv.apart || key != identityKey{}
	}
	id := sv.identity
	id.Host = node.Name()
	if key.bootID == "" && key.container.BootID == "" {
		id.Shm = transport.NewShmAddress(uint64(node.Index()), id.Shm.IPCNamespace())
	}
	return id
}

func (sv *survey) probeSamples() error {
	sampleOf := map[deviceView]int{}
	var samples []int
	for _, rank := range sv.first {
		if o := outlookOf(sv.world, int(rank)); sampleOf[o] == 0 {
			samples = append(samples, int(rank))
			sampleOf[o] = len(samples)
		}
	}
	findings, err := sv.probe(samples)
	if err != nil {
		return err
	}
	for i, rank := range sv.first {
		sv.cards[i].Findings = findings[sampleOf[outlookOf(sv.world, int(rank))]-1]
	}
	return nil
}

// probe runs the runtime's own discovery in a small world beside the job's.
func (sv *survey) probe(ranks []int) ([]*transport.Findings, error) {
	devices, err := NewDevices(hostemu.NewWorld(sv.world.Machine(), hostemu.Config{
		Ranks: len(ranks), Env: sv.env,
		Place: func(i int) hostemu.Place { return sv.world.Place(ranks[i]) },
	}))
	if err != nil {
		return nil, err
	}
	findings := make([]*transport.Findings, len(ranks))
	for i := range findings {
		findings[i] = transport.Probe(devices.Hardware(i), sv.settings)
	}
	return findings, nil
}

// deny fills in what the ranks would learn from trying each other's memory.
func (sv *survey) deny() {
	if !sv.settings.Allowed[transport.Shm] {
		return
	}
	noSingleCopy := &transport.Denials{SingleCopy: shm.ErrNoSingleCopy.Error()}
	first, denials := map[transport.ShmAddress]int{}, map[transport.ShmAddress]string{}
	for i := range sv.cards {
		c, node := &sv.cards[i], sv.world.Node(int(sv.first[i]))
		if !node.Spec().SingleCopy {
			c.Denied = noSingleCopy
		}
		if !sv.apart {
			continue
		}
		switch other, ok := first[c.Shm]; {
		case !ok:
			first[c.Shm] = i
		case sv.world.Node(int(sv.first[other])) != node:
			denials[c.Shm] = "they are on different hosts that have the same boot id"
		case sv.cards[other].UserNamespace != c.UserNamespace:
			denials[c.Shm] = "they are in different user namespaces: permission denied"
		}
	}
	for i := 0; i < len(sv.cards) && len(denials) > 0; i++ {
		if c := &sv.cards[i]; denials[c.Shm] != "" {
			c.Denied = new(*cmp.Or(c.Denied, &transport.Denials{}))
			c.Denied.AttachForeign = denials[c.Shm]
		}
	}
}
