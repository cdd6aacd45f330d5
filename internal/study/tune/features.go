package tune

import (
	"math"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/runtime/subgroup"
)

// features are what the error of a setting's estimate may depend on. Numbers are logarithms.
type features struct {
	// levels has the top tier at the network's place, whatever its level.
	levels            [subgroup.Network + 1]levelFeatures
	segment, estimate float64
	cut               bool
}

type levelFeatures struct {
	algorithm string // "" if there is no such level
	// The first radix and the last, up and then down.
	radices [4]float64
}

func (s *search) featuresOf(at setting, time float64) features {
	t := features{cut: at.segment > 0, estimate: math.Log(time), segment: math.Log2(float64(max(s.bytes, 1)))}
	if s.op.Blockwise() {
		t.segment = math.Log2(2 * largestPiece)
	}
	if t.cut {
		t.segment = math.Log2(float64(at.segment))
	}
	for i, shape := range at.shapes {
		level := &t.levels[at.tiers[i].level]
		if at.tiers[i].top {
			level = &t.levels[subgroup.Network]
		}
		level.algorithm = shape.Algorithm
		for way, list := range [][]int{shape.Radix, shape.Out()} {
			if len(list) > 0 {
				level.radices[2*way] = math.Log2(float64(list[0]))
				level.radices[2*way+1] = math.Log2(float64(list[len(list)-1]))
			}
		}
	}
	return t
}

// leastTwinDoubt is the doubt from which so many candidates could win that twins would use up the runs.
const leastTwinDoubt = 0.05

type twinKey struct {
	family

	estimate float64
}

// shareFeatures gives a candidate the features of any other of its family with the very same
// estimate. They differ only off the critical path, so one run speaks for both.
func (s *search) shareFeatures(c *candidate) {
	key := twinKey{family{c.structure, c.segment}, c.estimate}
	if twin := s.twins[key]; twin == nil {
		s.twins[key] = c
	} else if c.doubt > leastTwinDoubt && c.doubt < guesswork {
		c.features = twin.features
	}
}

// What each difference between two settings takes off the logarithm of their errors' correlation.
// They are assumed, and tried on drawn scenarios.
const (
	otherLevels                       = 0.5
	otherTop, otherLower              = 1.0, 0.5 // algorithm
	perRadixDoubling                  = 0.25     // times one of those
	otherCut, perSegmentDoubling      = 0.8, 0.3
	otherEstimate, sameEstimateWithin = 0.12, 0.005
)

// correlation is the correlation of two settings' errors.
func correlation(a, b *features) float64 {
	distance := perSegmentDoubling*math.Abs(a.segment-b.segment) + otherEstimate*min(math.Abs(a.estimate-b.estimate)/sameEstimateWithin, 1)
	if a.cut != b.cut {
		distance += otherCut
	}
	for level := range a.levels {
		x, y, weight := &a.levels[level], &b.levels[level], otherLower
		if level == int(subgroup.Network) {
			weight = otherTop
		}
		if (x.algorithm == "") != (y.algorithm == "") {
			distance += otherLevels
		}
		if x.algorithm != y.algorithm {
			distance += weight
		}
		for i := range x.radices {
			distance += weight * perRadixDoubling * math.Abs(x.radices[i]-y.radices[i])
		}
	}
	return math.Exp(-distance)
}

// guesswork is the doubt of an estimate that says little.
const guesswork = 0.3

// doubt returns the usual error of an estimate, as a share. Those of extrapolating and composing
// are rounded from drawn scenarios, and the others assumed.
func (s *search) doubt(e estimate) float64 {
	noise, variance := &s.scenario.Cluster.Noise, 0.0
	short, _ := s.shortened()
	for _, cause := range [...]struct {
		applies bool
		share   float64
	}{
		{true, 0.002},
		{e.extrapolated, 0.02},
		{e.composed, 0.01},
		{e.composed && e.pipelined, 0.04},
		{s.scenario.Backend == scenario.Emu, 0.03},
		{!s.aligned() && short.Iterations < s.step.Iterations, 0.03},
		{s.repeats > 1, 0.02},
		{noise.Skew > 0 || noise.Interrupts.Duration > 0, 0.05},
		{s.scenario.Backend == scenario.Real || len(s.scenario.Faults) > len(s.simulated.Faults), guesswork},
	} {
		if cause.applies {
			variance += cause.share * cause.share
		}
	}
	return math.Sqrt(variance)
}
