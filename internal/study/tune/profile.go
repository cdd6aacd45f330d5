package tune

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
)

// A case of a profile gets a whole search from fullWeight of the collectives' time, and below it
// that much less, down to what leastWeight gets.
const fullWeight, leastWeight = 0.1, 0.002

// program is a profile on one layout.
type program struct {
	// once makes each of its calls one time, and calls says how often the program does, by step.
	once  *scenario.Scenario
	calls []float64
	parts []scenario.Part // of once
	// empty counts the calls without data, which once leaves out: libraries return from them at once.
	empty float64
}

func newProgram(profile *scenario.Scenario) program {
	once := *profile
	once.Workload = slices.Clone(profile.Workload)
	once.Expect = nil
	p := program{once: &once, calls: make([]float64, len(once.Workload))}
	for i := range once.Workload {
		step := &once.Workload[i]
		p.calls[i] = float64(max(step.Iterations, 1))
		step.Iterations = 0
		if _, collective := step.Op.Collective(); !collective {
			step.Bytes = nil
		} else if step.Op != "barrier" {
			step.Bytes = slices.DeleteFunc(slices.Clone(step.Bytes), func(bytes int64) bool { return bytes == 0 })
			p.empty += p.calls[i] * float64(len(profile.Workload[i].Bytes)-len(step.Bytes))
		}
	}
	return p
}

// band is the calls that one case stands for: those of an op on a shape, from one power of two to below the next.
type band struct {
	op        scenario.Op
	algorithm string
	shape     scenario.Communicator
	doublings int
}

func bandOf(step *scenario.Step, bytes int64, shape scenario.Communicator) band {
	if step.Communicator != nil {
		shape = *step.Communicator
	}
	return band{step.Op, step.Algorithm, shape, bits.Len64(uint64(bytes))}
}

func shapeOf(s *scenario.Scenario) scenario.Communicator {
	placement, _ := s.Place() // the instance's check reports an error
	return scenario.Communicator{Ranks: len(placement.Slots), Nodes: placement.Nodes}
}

// condensed keeps of each band the size that moves most bytes.
func (p program) condensed() *scenario.Scenario {
	type call struct {
		step  int
		bytes int64
	}
	moved := func(c call) float64 { return p.calls[c.step] * float64(c.bytes) }
	s, job, heaviest := *p.once, shapeOf(p.once), map[band]call{}
	s.Workload = slices.Clone(s.Workload)
	for i := range s.Workload {
		for _, bytes := range s.Workload[i].Bytes {
			b, c := bandOf(&s.Workload[i], bytes, job), call{i, bytes}
			if known, ok := heaviest[b]; !ok || moved(c) > moved(known) {
				heaviest[b] = c
			}
		}
	}
	for i := range s.Workload {
		step := &s.Workload[i]
		step.Bytes = slices.DeleteFunc(slices.Clone(step.Bytes), func(bytes int64) bool { return heaviest[bandOf(step, bytes, job)] != call{i, bytes} })
	}
	return &s
}

// jobsOf returns what is searched of some scenarios: a job for each shape of communicator, and of a profile only some sizes.
func jobsOf(points []*scenario.Scenario) (jobs []*scenario.Scenario) {
	for _, point := range points {
		if point.Profile != nil {
			point = newProgram(point).condensed()
		}
		before := len(jobs)
		if point.HasCommunicators() {
			parts, _ := point.Parts() // the instance's check reports an error
			for _, part := range parts {
				if slices.ContainsFunc(part.Workload, isSearched) {
					jobs = append(jobs, part.Scenario)
				}
			}
		}
		if len(jobs) == before {
			jobs = append(jobs, point)
		}
	}
	return jobs
}

func isSearched(step scenario.Step) bool {
	_, collective := step.Op.Collective()
	return collective && len(step.Bytes) > 0
}

// addPrograms keeps the scenarios that are profiles.
func (s *Study) addPrograms(points []*scenario.Scenario) error {
	if first := points[0]; first.Expect != nil && (first.Profile != nil || first.HasCommunicators()) {
		s.warnings = append(s.warnings, "expect is not checked, as the workload does not run whole; use simrun run with the rules")
	}
	for _, point := range points {
		if point.Profile == nil {
			continue
		}
		for i, step := range point.Workload {
			if !isSearched(step) && len(s.programs) == 0 {
				s.warnings = append(s.warnings, fmt.Sprintf("step %d is left out: of a profile only the collectives count, and it is %s", i, step.Op))
			}
		}
		p := newProgram(point)
		if err := launch.Check(p.once, s.options.Launch); err != nil {
			return err
		}
		p.parts, _ = p.once.Parts() // which have been checked
		s.programs = append(s.programs, p)
	}
	return nil
}

// weigh gives each case of a profile its share of the time, once the defaults have run. It puts the heaviest
// series first, as a library that cannot tell two shapes apart follows the first rule.
func (s *Study) weigh(all []series) {
	if len(s.programs) == 0 {
		return
	}
	calls := map[band]float64{}
	for _, p := range s.programs {
		job := shapeOf(p.once)
		for i := range p.once.Workload {
			for _, bytes := range p.once.Workload[i].Bytes {
				calls[bandOf(&p.once.Workload[i], bytes, job)] += p.calls[i]
			}
		}
	}
	time := func(cases ...*tuneCase) (sum float64) {
		for _, v := range cases {
			sum += v.calls * v.defaults.time()
		}
		return sum
	}
	cases := slices.Concat(all...)
	for _, v := range cases {
		if !v.filler {
			v.calls = calls[bandOf(v.step, v.bytes, scenario.Communicator{Ranks: v.layout.Size(), Nodes: v.nodes})]
		}
	}
	total := max(time(cases...), 1)
	for _, v := range cases {
		v.weight = max(time(v)/total, leastWeight)
	}
	sortBy(all, func(s series) float64 { return -time(s...) })
}

// light reports whether a case takes too little of a program's time for a whole search.
func (b *bench) light() bool { return b.weight < fullWeight }
