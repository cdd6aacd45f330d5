package calibrate

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/compare"
)

// Two jobs on one machine get other nodes and other neighbours. So that the figures need not
// explain that, each job has two effects: on the part of its times that is the fabric's
// latency, and on the part that is its rate. They belong to no scenario, and are only reported.

// jobEffect is the logarithm of a factor on one part of one job's times.
type jobEffect struct {
	first   int // the job's first row
	onLinks bool
	// scale is its usual size.
	scale float64
}

// exposure is the share of a row's time on which an effect acts.
type exposure struct {
	effect int
	share  float64
}

// All assumed: most jobs are within about a tenth of each other, and a few are far off.
const (
	latencyScale, linkScale = 0.15, 0.05
	jobFreedom              = 2
	// pairOfNodes is the largest job whose placement is taken to be as stated.
	pairOfNodes = 2
)

// findJobs takes the rows of one file, op and number of nodes to be one job, and gives each its
// effects. A lone job has no other to differ from.
func (f *fit) findJobs(rows []compare.Row) {
	jobs := result.GroupBy(f.where(func(i int) bool { return rows[f.data[i].row].Nodes > pairOfNodes }), func(i int) string {
		row := &rows[f.data[i].row]
		return fmt.Sprint(row.File, "\n", row.Op, row.Nodes)
	})
	if len(jobs) < 2 {
		return
	}
	for _, job := range jobs {
		first, at := f.data[job[0]].row, len(f.effects)
		f.effects = append(f.effects, jobEffect{first, false, latencyScale}, jobEffect{first, true, linkScale})
		for _, i := range job {
			f.data[i].exposures = []exposure{{effect: at}, {effect: at + 1}}
		}
	}
	f.strengths = make([]float64, len(f.effects))
}

// expose finds the shares of each row's time on which its job's effects act.
func (f *fit) expose() {
	const mostShare = 0.95
	for i, o := range f.data {
		if o.exposures == nil {
			continue
		}
		var latency, onLinks float64
		for j, index := range f.free {
			switch key := f.figures[index].key; {
			case key == adapterKey+"latency", strings.HasPrefix(key, cableKey):
				latency += f.slopes.At(i, j)
			case key == lineRateKey, key == adapterKey+"bandwidth":
				onLinks -= f.slopes.At(i, j)
			}
		}
		o.exposures[0].share = min(max(latency, 0), mostShare)
		o.exposures[1].share = min(max(onLinks, 0), mostShare-o.exposures[0].share)
	}
}

// jobFactor returns by how much its job's effects lengthen a row's time.
func (f *fit) jobFactor(p *point, i int) float64 {
	factor := 1.0
	for _, e := range f.data[i].exposures {
		factor += e.share * math.Expm1(p.strengths[e.effect])
	}
	return factor
}

// Job is a job whose times differ from what the figures say, in a way that its placement or its neighbours can cause.
type Job struct {
	// Row is one of its rows.
	Row *compare.Row
	// Factor is on the time that its large messages spend on links if OnLinks, and otherwise on its latencies.
	Factor  float64
	OnLinks bool
}

func (j Job) String() string {
	part := "latencies"
	if j.OnLinks {
		part = "times on links"
	}
	return fmt.Sprintf("%s: %s on %d nodes had %.2f times the %s that the other jobs suggest. That is put down to its placement or neighbours, and left out of the figures.",
		j.Row.File, j.Row.Op, j.Row.Nodes, j.Factor, part)
}

// unusualJobs returns the effects that are large, and twice their uncertainty.
func (f *fit) unusualJobs(rows []compare.Row, covariance *mat.SymDense) (jobs []Job) {
	const large = 0.15
	for k, e := range f.effects {
		j := len(f.free) + k
		if math.Abs(f.strengths[k]) > max(large, 2*math.Sqrt(covariance.At(j, j))) {
			jobs = append(jobs, Job{&rows[e.first], math.Exp(f.strengths[k]), e.onLinks})
		}
	}
	return jobs
}
