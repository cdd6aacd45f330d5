// Package expect declares what a scenario expects of its run, and holds a result against it.
package expect

import (
	"errors"
	"slices"

	"github.com/simrun/simrun/internal/scenario/result"
)

// Spec is what must be true of a run.
type Spec struct {
	Outcome    result.Outcome   `yaml:"outcome" choices:"ok,error,stall" help:"How the run ends. By default ok, or error if the keys error or rank are given."`
	Error      []string         `yaml:"error" help:"Text that an error must contain. Each text of a list must be in one and the same error."`
	Rank       *int             `yaml:"rank" help:"A rank that this error must be about. With no text, the first error, which is the root cause."`
	Exit       []Ending         `yaml:"exit" help:"Under exec and mpirun, the statuses and signals that a rank may end with, as in [0, 1, SIGABRT]. By default any status, and no signal. A rank that has to be ended counts as SIGTERM."`
	Warnings   []string         `yaml:"warnings" help:"Texts, each of which some warning must contain. An empty list allows no warning."`
	Transports []Transport      `yaml:"transports" help:"What carries the messages between ranks."`
	Metrics    []Metric         `yaml:"metrics" help:"Bounds on rows of the results. Each entry must select a row, and hold for all that it selects."`
	Counters   map[string]Bound `yaml:"counters" help:"Bounds on the run's counters, by name, as in {verbs.resent: \"> 0\"}."`
	Ports      []Port           `yaml:"ports" help:"Bounds on the counters of adapters' ports."`
	Links      []Link           `yaml:"links" help:"Bounds on the counters of links."`
}

// Transport expects what carries the messages of two ranks.
type Transport struct {
	Between [2]int `yaml:"between" required:"true" help:"Two ranks, as [0, 1]."`
	Is      string `yaml:"is" required:"true" choices:"self,shm,verbs,psm2" help:"Their transport."`
}

// Metric selects rows, and bounds their figures.
type Metric struct {
	Op    string `yaml:"op" help:"Selects the rows of this op."`
	Bytes *int64 `yaml:"bytes" unit:"size" help:"Selects the rows of this size."`
	Step  *int   `yaml:"step" help:"Selects the rows of this step, from 0."`

	Algorithm string `yaml:"algorithm" help:"The algorithm that really ran."`
	Verified  *bool  `yaml:"verified" help:"Whether payloads were carried and checked."`
	Avg       Bound  `yaml:"avg_us" help:"A bound such as \"< 20\", \">= 5\", \"10..20\" or \"0\"."`
	Min       Bound  `yaml:"min_us" help:"A bound."`
	Max       Bound  `yaml:"max_us" help:"A bound."`
	Span      Bound  `yaml:"span_us" help:"A bound."`
	Messages  Bound  `yaml:"messages" help:"A bound."`
	Rate      Bound  `yaml:"mb_per_s" help:"A bound."`
	Nodes     Bound  `yaml:"nodes" help:"A bound."`
	Ranks     Bound  `yaml:"ranks" help:"A bound."`
}

// Port bounds the counters of an adapter's port.
type Port struct {
	Port             string `yaml:"port" required:"true" help:"The port, as in \"node3 mlx5_0:1\"."`
	SentMessages     Bound  `yaml:"sent_messages" help:"A bound."`
	SentBytes        Bound  `yaml:"sent_bytes" help:"A bound."`
	ReceivedMessages Bound  `yaml:"received_messages" help:"A bound."`
	ReceivedBytes    Bound  `yaml:"received_bytes" help:"A bound."`
	Dropped          Bound  `yaml:"dropped" help:"A bound."`
}

// Link bounds the counters of one direction of a cable.
type Link struct {
	From       string `yaml:"from" required:"true" help:"The port that it leaves, as in leaf1:7."`
	Messages   Bound  `yaml:"messages" help:"A bound."`
	Bytes      Bound  `yaml:"bytes" help:"A bound."`
	Dropped    Bound  `yaml:"dropped" help:"A bound."`
	Busy       Bound  `yaml:"busy_us" help:"A bound."`
	Delay      Bound  `yaml:"delay_us" help:"A bound."`
	CreditWait Bound  `yaml:"credit_wait_us" help:"A bound."`
}

// Validate refuses what no run could meet, or any would.
func (s *Spec) Validate() error {
	switch {
	case s.Outcome == result.OutcomeOK && s.ofError():
		return errors.New("a run that ends ok has no error; change the outcome, or remove the keys error and rank")
	case slices.Contains(s.Error, "") || slices.Contains(s.Warnings, ""):
		return errors.New("every message contains an empty text; give some words of it")
	}
	return nil
}

var errNoBound = errors.New("this entry checks nothing; add a bound to it")

// Validate refuses an entry that only selects.
func (m *Metric) Validate() error {
	if *m == (Metric{Op: m.Op, Bytes: m.Bytes, Step: m.Step}) {
		return errNoBound
	}
	return nil
}

// Validate refuses an entry that only selects.
func (p *Port) Validate() error {
	if *p == (Port{Port: p.Port}) {
		return errNoBound
	}
	return nil
}

// Validate refuses an entry that only selects.
func (l *Link) Validate() error {
	if *l == (Link{From: l.From}) {
		return errNoBound
	}
	return nil
}

func (s *Spec) ofError() bool { return len(s.Error) > 0 || s.Rank != nil }

// Counts reports whether s, which may be nil, needs the run's counters.
func (s *Spec) Counts() bool { return s != nil && len(s.Counters)+len(s.Ports)+len(s.Links) > 0 }
