// Package tune searches for the fastest way to run each collective of a scenario, and
// turns what it finds into rules.
package tune

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
)

// Result is what a tune found.
type Result struct {
	Objective result.Objective
	// Target is the library whose choices were searched, or "" for all of simrun's.
	Target string
	// OwnDefaults says that the defaults are the library's, for the steps that leave all to the search.
	OwnDefaults bool
	// Tolerance is what a setting may lose for being simpler, or for sharing a rule.
	Tolerance float64
	// Varied says that the settings are chosen for all the values of their risks.
	Varied bool
	Cases  []Case
	Rules  []coll.Rule
	// Scenarios has one for each layout, with the rules loaded.
	Scenarios []*scenario.Scenario
	// Run is those scenarios' runs merged, with the warnings of the search.
	Run *result.Run
}

// Case is the search for one op at one size on one layout.
type Case struct {
	result.Work

	// Tried is every distinct setting that ran, in order, with its time in the search.
	Tried []Trial
	// Best is the setting that the rules have. Default is the scenario without rules, and
	// Baseline the best flat binomial or recursive-doubling choice; it is nil if there is none.
	// With noise these three, and Ties, are timed on seeds that the search did not see.
	Best, Default Trial
	Baseline      *Trial
	// Fastest is the best that the search found, before it looked for a simpler one.
	Fastest Trial
	// Risks are what Best loses if an uncertain figure has another value, from the most.
	Risks []Risk
	// Ties are the other finalists that cannot be told from the best.
	Ties []Trial
	// Runs counts all runs, repeats included.
	Runs int
}

// Risk is a figure at another value, the best method then, and the share by which the chosen one is slower.
type Risk struct {
	scenario.Setting

	Best coll.Method
	Loss float64
}

// Trial is a setting and its time, by the objective.
type Trial struct {
	Method coll.Method
	// Time is the mean of Samples, of which there is one for each seed or repeat.
	Time    result.Time
	Samples []result.Time
	// Margin is half the width of the mean's 95% confidence interval; 0 without noise.
	Margin result.Time
}

// Ties reports whether noise leaves it open which of two trials is the faster: the
// confidence interval of their paired differences holds zero.
func (t *Trial) Ties(other *Trial) bool {
	if len(t.Samples) < 2 || len(t.Samples) != len(other.Samples) {
		return false
	}
	differences := make([]float64, len(t.Samples))
	for i := range differences {
		differences[i] = float64(t.Samples[i] - other.Samples[i])
	}
	return math.Abs(stat.Mean(differences, nil)) <= result.Margin(differences)
}

// Gain returns how many times faster t is than another.
func (t *Trial) Gain(over *Trial) float64 {
	if t.Time == 0 {
		return 1
	}
	return float64(over.Time) / float64(t.Time)
}
