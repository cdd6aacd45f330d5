//go:build linux

package real

import (
	"time"

	hostposix "github.com/simrun/simrun/hw/host/posix"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/real/affinity"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/workload"
)

// runRow runs a row that is not reported, and returns how long the rank took over it.
func (p *process) runRow(row *workload.Row) (time.Duration, error) {
	if err := p.barrier(); err != nil {
		return 0, err
	}
	start := time.Now()
	if _, err := p.drive(row); err != nil {
		return 0, err
	}
	return time.Since(start), p.barrier()
}

// drive runs the user's work. If that is cut short, it notes what the rank waited for.
func (p *process) drive(row *workload.Row) (workload.Timing, error) {
	var runner workload.Runner
	runner.Begin(&p.rank, row)
	err := p.iterate(&runner, row.Spec())
	if err != nil {
		p.report.Waiter, p.report.Idle = &backend.Waiter{Rank: p.id}, p.driver.Idle
		p.report.Waiter.Pending, p.report.Waiter.Waits = runner.Waits(&p.rank)
		if len(p.report.Waiter.Pending)+len(p.report.Waiter.Waits) == 0 {
			p.report.Waiter.Doing = "was still at work"
		}
	}
	return runner.Timing(), err
}

func (p *process) iterate(runner *workload.Runner, spec *workload.Spec) error {
	if spec.Sync != workload.Aligned {
		runner.Release()
		return p.driver.Run(runner)
	}
	aligner, err := workload.NewAligner(runner)
	if err != nil {
		return err
	}
	return p.driver.Run(aligner)
}

// barrier starts the ranks together, and keeps those that have finished answering the rest.
func (p *process) barrier() error {
	row, err := workload.NewRow(p.group, workload.Spec{Request: coll.Request{Op: schedule.Barrier, Algorithm: "dissemination"}, Iterations: 1})
	if err != nil {
		return err
	}
	var runner workload.Runner
	runner.Begin(&p.rank, row)
	runner.Release()
	return p.driver.Run(&runner)
}

// alignClocks sets every clock by rank 0's. Clocks drift apart, so it comes before each row.
func (p *process) alignClocks() error {
	if affinity.OneClock(p.sites) {
		return nil
	}
	comparison := affinity.Compare(p.sites, p.id, p.rank.Endpoint(), hostposix.Monotonic)
	if err := p.driver.Run(comparison); err != nil {
		return err
	}
	ahead, err := gather(p, comparison.Ahead)
	if err == nil {
		p.host.SetEpoch(p.epoch + ahead[affinity.Timekeeper(p.sites, p.id)])
	}
	return err
}
