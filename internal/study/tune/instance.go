package tune

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// instance is a scenario on one layout, and how its settings are timed.
type instance struct {
	scenario *scenario.Scenario
	settings *coll.Settings
	layout   coll.Layout
	nodes    int
	// simulated is the job that estimates run.
	simulated *backend.Job
	// busy has a slot for each core that estimates may use, and is nil if they are made in turn.
	busy chan struct{}
	// fingerprint stands for the scenario in the keys of kept runs.
	fingerprint func() ([]byte, error)

	launch            backend.Options
	objective         result.Objective
	target            Target
	tolerance, effort float64
	// variants are the instance with other figures, and varied says that the settings are chosen for them too.
	variants []variant
	varied   bool
	only     func(coll.Method) bool
	// repeats are the seeds or repeats that judge a finalist, and searchRepeats those of any other setting.
	repeats, searchRepeats int
	// resolution is the least gain, as a share, that the search takes for more than noise.
	resolution float64
}

// Repeats where times vary, unless the user says otherwise.
const (
	noisySeeds  = 16
	realRepeats = 5
)

func newInstance(s *scenario.Scenario, o *Options) (*instance, error) {
	if err := launch.Check(s, o.Launch); err != nil {
		return nil, err
	}
	at := &instance{scenario: s, launch: o.Launch, objective: o.Objective, target: o.Target, repeats: 1, searchRepeats: 1}
	at.only = o.Only
	at.effort = cmp.Or(o.Effort, 1)
	at.tolerance, at.varied = o.Tolerance, len(o.Vary) > 0
	switch noise := &s.Cluster.Noise; {
	case s.Backend == scenario.Real:
		at.repeats, at.resolution = realRepeats, 0.02
	case noise.Jitter > 0 || noise.Skew > 0 || noise.Interrupts.Duration > 0 || s.Shuffle:
		at.repeats, at.resolution = noisySeeds, 0.002
	}
	if at.repeats > 1 && o.Repeats > 0 {
		at.repeats = o.Repeats
	}
	at.searchRepeats = max(1, at.repeats/4)
	at.fingerprint = sync.OnceValues(func() ([]byte, error) {
		hash := sha256.New()
		err := s.Fingerprint(hash)
		return hash.Sum(nil), err
	})
	var err error
	if at.settings, err = s.Collectives(at.algorithms()...); err != nil {
		return nil, err
	}
	if at.layout, err = launch.Layout(s, o.Launch); err != nil {
		return nil, &RunError{err.Error()}
	}
	return at, nil
}

// algorithms returns the user's own.
func (at *instance) algorithms() []*schedule.Algorithm {
	if at.launch.Library == nil {
		return nil
	}
	return at.launch.Library.Algorithms
}

// adopt takes the layout that a run had, which under a launcher is not the scenario's.
func (at *instance) adopt(ranks, nodes int) (err error) {
	placement, _ := at.scenario.Place()
	if ranks != at.layout.Size() || nodes != placement.Nodes {
		at.layout = blocks{ranks, nodes}
	}
	at.nodes = nodes
	at.simulated, err = at.simulatedJob()
	for _, other := range at.variants {
		err = cmp.Or(err, other.instance.adopt(ranks, nodes))
	}
	return err
}

// blocks is ranks that fill nodes in turn, of whose sockets nothing is known.
type blocks struct{ ranks, nodes int }

func (l blocks) Size() int { return l.ranks }

func (l blocks) Place(rank int) subgroup.Place {
	node := int32(rank * l.nodes / l.ranks)
	return subgroup.Place{Node: node, Domain: node, Position: ladder.Unbound(), Switch: -1}
}

func (blocks) Reaches(_, _ int, _ string) bool { return true }

func (blocks) SingleCopy(int) bool { return true }

// series returns a case for each op and size. One rule serves all steps that share both,
// so only the first is searched.
func (at *instance) series() (all []series, warnings []string) {
	for i := range at.scenario.Workload {
		step := &at.scenario.Workload[i]
		if _, ok := step.Op.Collective(); !ok {
			continue
		}
		for _, bytes := range step.Bytes {
			v := &tuneCase{search: &search{bench: newBench(at, i, step, bytes)}}
			n := slices.IndexFunc(all, func(s series) bool { return s[0].op == v.op && s[0].named == v.named })
			if n < 0 {
				all = append(all, series{v})
			} else if same := slices.IndexFunc(all[n], func(other *tuneCase) bool { return other.bytes == bytes }); same < 0 {
				all[n] = append(all[n], v)
			} else if first := all[n][same].index; first != i {
				warnings = append(warnings, fmt.Sprintf("steps %d and %d share a rule for %s of %d bytes, which is tuned for step %d", first, i, v.op, bytes, first))
			}
		}
	}
	for i, s := range all {
		sortBy(s, func(v *tuneCase) float64 { return float64(v.bytes) })
		all[i] = s.filled()
	}
	return all, warnings
}
