//go:build linux

package real

import (
	"context"
	"errors"
	"slices"

	hostposix "github.com/simrun/simrun/hw/host/posix"
	"github.com/simrun/simrun/internal/backend/real/affinity"
	"github.com/simrun/simrun/internal/backend/real/bootstrap"
	"github.com/simrun/simrun/internal/ladder"
)

// Survey finds the job's resources. Under a launcher every rank must call it, and the
// others wait for the first however long that takes.
func Survey(ctx context.Context) (*Resources, error) {
	own, err := affinity.Find()
	if err := errors.Join(err, bootstrap.CheckLauncher()); err != nil {
		return nil, err
	}
	if !bootstrap.Launched() {
		return describe([]affinity.Site{own}), nil
	}
	l := &launched
	l.Lock()
	defer l.Unlock()
	if err := join(ctx, minStallTimeout); err != nil {
		return nil, err
	}
	if l.coordinator != nil {
		go announceResources(ctx, l.coordinator)
	}
	part, err := l.member.Next(ctx)
	if err != nil {
		return nil, err
	}
	part.End(encode(own), false)
	verdict, err := part.Verdict()
	if err != nil {
		return nil, err
	}
	if len(verdict) == 0 {
		return nil, errors.New("one of the launcher's ranks has died, or does not run this command")
	}
	return decode[*Resources](verdict)
}

// announceResources gives every rank the resources, or nothing if one of them has not answered.
func announceResources(ctx context.Context, c *bootstrap.Coordinator) {
	outcome := c.Run(ctx, nil, minStallTimeout)
	var answers [][]byte
	for _, record := range outcome.Ranks {
		answers = append(answers, record.Last)
	}
	var verdict []byte
	if sites, err := decodeAll[affinity.Site](answers); err == nil {
		verdict = encode(describe(sites))
	}
	c.Announce(outcome, verdict)
}

// describe runs on the host of the first site.
func describe(sites []affinity.Site) *Resources {
	r := &Resources{NodeCores: hostposix.CountCores()}
	var hosts []string
	var allowed []int
	for rank, s := range sites {
		if !slices.Contains(hosts, s.Host) {
			hosts = append(hosts, s.Host)
		}
		at := Rank{Host: slices.Index(hosts, s.Host), Position: ladder.Unbound()}
		pinned := affinity.Bind(sites, rank, ladder.Node)
		for _, cpu := range s.CPUs {
			if cpu.ID == pinned.CPU && !pinned.Crowded {
				at.Position = cpu.Position
			}
			if at.Host == 0 {
				allowed = append(allowed, cpu.ID)
			}
		}
		r.Ranks = append(r.Ranks, at)
	}
	for _, cpu := range hostposix.Describe(slices.Compact(slices.Sorted(slices.Values(allowed)))) {
		if cpu.Thread == 0 {
			r.Cores = append(r.Cores, Core{CPU: cpu.ID, Position: cpu.Position})
		}
	}
	return r
}
