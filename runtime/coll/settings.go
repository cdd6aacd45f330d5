package coll

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/internal/engine"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

const (
	levels          = int(subgroup.Network) + 1
	messagePriority = 50
	maxSegmentSize  = 1 << 34
)

// Settings is the collectives' parameters and algorithms for one run. It never changes.
type Settings struct {
	catalog       catalog
	levels        [levels]levelSettings
	tuned         bool     // the user has chosen a radix, a level's algorithm, the groupers or where large messages begin
	idle          []string // warnings of parameters that have no effect on any layout
	rules         []*rule
	hierarchies   []hierarchy // that of the parameters, then those of the rules
	groupPriority int
	groupSize     int
	largeMessage  int64
	depth         int
	verbose       bool

	shared               bool
	userBuffers          bool
	groups               int
	banks                engine.Banks
	segments             []Segment
	lanes, payloadGroups int
	payloadGroupsSet     bool
	alignment            int64
}

type levelSettings struct {
	algorithm                                        string
	fanIn, fanOut, reduction, read, knomial, scatter schedule.Radices
	rabenseifner                                     schedule.Radices // empty unless set
	treeSet                                          bool             // the user has shaped the trees that reduce data
	keys                                             []string         // the level's own parameters that are set, if the groupers name it
}

// Segment is shared memory that every rank that shares some must create, and its
// peers on the node attach.
type Segment struct {
	ID   shm.Segment
	Name string
	Size int64
}

// SettingError is a parameter that cannot be honoured.
type SettingError struct{ Key, Cause string }

func (e *SettingError) Error() string { return e.Key + ": " + e.Cause }

// NewSettings reads the parameters. Users' algorithms join the built-in ones.
func NewSettings(v *param.Values, own ...*schedule.Algorithm) (*Settings, error) {
	s := &Settings{
		groupPriority: groupPriority.Get(v), groupSize: groupSize.Get(v), largeMessage: largeMessage.Get(v), depth: pipelineDepth.Get(v),
		verbose: verbosity.Get(v) > 0, shared: sharedPriority.Get(v) >= messagePriority,
		userBuffers: userBuffers.Get(v), groups: groupsSupported.Get(v), tuned: hierarchyParam.IsSet(v) || largeMessage.IsSet(v),
	}
	var err error
	if s.catalog, err = newCatalog(own); err != nil {
		return nil, err
	}
	groupers, err := subgroup.ParseGroupers(hierarchyParam.Get(v))
	if err != nil {
		return nil, &SettingError{hierarchyParam.Key, err.Error()}
	}
	s.addHierarchy(groupers)
	for i, level := range levelNames() {
		if err := s.readLevel(v, &s.levels[i], level); err != nil {
			return nil, err
		}
	}
	s.noteIdle(v, groupers)
	return s, s.readBanks(v)
}

func (s *Settings) readLevel(v *param.Values, l *levelSettings, level string) error {
	radix := func(p param.Ints, otherwise schedule.Radices) schedule.Radices {
		if !p.IsSetAt(v, level) && otherwise != nil {
			return otherwise
		}
		s.tuned = s.tuned || p.IsSetAt(v, level)
		return p.At(v, level)
	}
	l.fanIn, l.fanOut = radix(radixFanIn, nil), radix(radixFanOut, nil)
	l.reduction, l.read = radix(radixReduction, l.fanIn), radix(radixRead, l.fanOut)
	l.treeSet = slices.ContainsFunc([]param.Ints{radixFanIn, radixFanOut, radixReduction, radixRead}, func(p param.Ints) bool { return p.IsSetAt(v, level) })
	l.knomial, l.scatter = radix(radixKnomial, nil), radix(radixScatter, nil)
	l.rabenseifner = radix(radixRabenseifner, nil)
	name := levelAlgorithm.At(v, level)
	if name == "" {
		return nil
	}
	s.tuned = true
	var err error
	if l.algorithm, err = param.ParseChoice(name, append(s.catalog.names(schedule.Ops()...), InSwitch)); err != nil {
		key := "coll." + level + ".algorithm"
		if _, own := v.Setting(key); !own {
			key = levelAlgorithm.Key
		}
		return &SettingError{key, err.Error()}
	}
	return nil
}

func (s *Settings) readBanks(v *param.Values) error {
	b := engine.Banks{
		Count: powerOfTwo(bankCount.Get(v)), Buffers: powerOfTwo(bankBuffers.Get(v)),
		ControlSize: roundUp(controlSize.Get(v), 8), Fragment: minFragment.Get(v),
		PayloadRings: 2 * int64(min(payloadGroups.Get(v), s.groups)),
		Probes:       probeCount.Get(v), BarrierProbes: pollLoops.Get(v), Pipeline: usePipeline.Get(v),
	}
	if most := maxFragment.Get(v); most > 0 && most < b.Fragment {
		if minFragment.IsSet(v) {
			return &SettingError{maxFragment.Key, fmt.Sprintf("%d is below %s, %d; raise it or leave it out", most, minFragment.Key, b.Fragment)}
		}
		b.Fragment = most
	}
	b.BufferSize = roundUp(b.Fragment, 64)
	slots, buffers := ringParts(&b, s.groups)
	if slots > maxSegmentSize/b.ControlSize || buffers > maxSegmentSize/b.BufferSize {
		return &SettingError{bankBuffers.Key, fmt.Sprintf(
			"%d banks of %d buffers overflow the %s that a segment may hold; lower them, %s or the sizes",
			b.Count, b.Buffers, param.FormatSize(maxSegmentSize), groupsSupported.Key)}
	}
	s.banks, s.payloadGroups, s.alignment = b, payloadGroups.Get(v), controlAlignment.Get(v)
	s.payloadGroupsSet = payloadGroups.IsSet(v)
	s.layOutSegments()
	return nil
}

func (s *Settings) layOutSegments() {
	s.lanes = 1
	buffered := s.payloadGroups
	for _, h := range s.hierarchies {
		s.lanes = max(s.lanes, h.lane+1)
		if !s.payloadGroupsSet {
			buffered = max(buffered, len(h.local()))
		}
	}
	b := &s.banks
	b.PayloadRings = 2 * int64(min(buffered*s.lanes, s.groups))
	if slots, buffers := ringParts(b, s.groups); s.shared {
		s.segments = []Segment{
			{engine.ControlSegment, "sm_ctl_mem", roundUp(roundUp(slots*b.ControlSize+page, s.alignment), page)},
			{engine.PayloadSegment, "sm_payload_mem", roundUp(buffers*b.BufferSize, page)},
		}
	}
}

// ringParts counts a rank's control slots and buffers.
func ringParts(b *engine.Banks, groups int) (slots, buffers int64) {
	return (b.Count*b.Buffers + b.Count) * 2 * int64(groups), b.Count * b.Buffers * b.PayloadRings
}

// hierarchy is a list of groupers. Those that group a node's ranks in different ways
// take their shared memory from different lanes: slot i of lane l is i*lanes + l. So
// each has the buffers that it would have alone.
type hierarchy struct {
	groupers []subgroup.Grouper
	lane     int
}

// local returns the groupers up to the last that works within a node.
func (h *hierarchy) local() []subgroup.Grouper {
	n := len(h.groupers)
	for n > 0 && h.groupers[n-1].Level > subgroup.Node {
		n--
	}
	return h.groupers[:n]
}

// addHierarchy returns the index of a hierarchy, which may be known already.
func (s *Settings) addHierarchy(groupers []subgroup.Grouper) int {
	if i := slices.Index(groupers, subgroup.Grouper{Level: subgroup.Run}); i >= 0 {
		groupers = slices.Clone(groupers)
		groupers[i].Size = s.groupSize
	}
	if i := slices.IndexFunc(s.hierarchies, func(h hierarchy) bool { return slices.Equal(h.groupers, groupers) }); i >= 0 {
		return i
	}
	h := hierarchy{groupers: groupers}
	clashes := func(other hierarchy) bool {
		n := min(len(h.local()), len(other.local()))
		return other.lane == h.lane && !slices.Equal(h.groupers[:n], other.groupers[:n])
	}
	for slices.ContainsFunc(s.hierarchies, clashes) {
		h.lane++
	}
	s.hierarchies = append(s.hierarchies, h)
	return len(s.hierarchies) - 1
}

// Groupers returns the groupers that the parameters name.
func (s *Settings) Groupers() []subgroup.Grouper { return s.hierarchies[0].groupers }

// Segments returns the shared memory that each rank needs, numbered below 2.
func (s *Settings) Segments() []Segment { return s.segments }

// RingBytes returns how much a rank can publish in one ring before it uses a buffer again.
func (s *Settings) RingBytes() int64 { return s.banks.Count * s.banks.Buffers * s.banks.Fragment }

func powerOfTwo(n int) int64 { return 1 << bits.Len(uint(n-1)) }

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }
