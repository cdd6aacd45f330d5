//go:build linux

package launch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/simrun/simrun/hw/host"
	hostposix "github.com/simrun/simrun/hw/host/posix"
	shmposix "github.com/simrun/simrun/hw/shm/posix"
	"github.com/simrun/simrun/hw/verbs/ibv"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/subgroup"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/launch/internal/hub"
	"github.com/simrun/simrun/scenarios/launch/internal/seat"
	"github.com/simrun/simrun/scenarios/result"
)

// process is one rank of a real run.
type process struct {
	*job // without a cluster or a placement

	id      int
	hub     *hub.Run
	seats   []seat.Seat
	host    *hostposix.Host
	driver  hostposix.Driver
	session *transport.Session
	epoch   time.Duration // on rank 0's clock

	group   *coll.Group
	rank    coll.Rank
	desk    coll.Desk
	traffic trafficLog
	last    farewell
}

// serve plays a rank's part in one run. If the process will run again, it keeps libpsm2 alive.
func serve(member *hub.Member, run *hub.Run, o Options, again bool) {
	p := &process{job: &job{options: o}, id: member.Rank, hub: run}
	err := p.run(again)
	if p.session != nil {
		p.last.Warnings = slices.Concat(p.session.Warnings(), p.last.Warnings)
		p.last.Traffic = p.traffic.appendTo(nil, func(from, to int) string { return p.session.Plan.Transport(from, to).String() })
	}
	if errors.Is(err, hostposix.ErrStopped) {
		err = context.Cause(run.Context)
	}
	if start, ok := errors.AsType[*transport.StartError](err); ok {
		for _, cause := range start.Causes {
			p.last.Errors = append(p.last.Errors, result.Error{Ranks: cause.Ranks, Message: cause.Message})
		}
	} else if err != nil && !errors.Is(err, hub.ErrStopped) {
		p.last.Errors = []result.Error{{Ranks: []int{p.id}, Message: err.Error()}}
	}
	run.End(encode(p.last), err != nil)
}

func (p *process) run(again bool) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	var o order
	if err := json.Unmarshal(p.hub.Order, &o); err != nil {
		return fmt.Errorf("the ranks run different versions of this program: %w", err)
	}
	for name, value := range o.Env {
		if _, set := os.LookupEnv(name); !set && os.Setenv(name, value) == nil {
			defer func() { _ = os.Unsetenv(name) }()
		}
	}
	if err := p.accept(&o); err != nil {
		return err
	}
	if err := p.takeSeat(o.MapBy); err != nil {
		return err
	}
	// With one CPU, a second thread of Go's could only take turns with this one.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if err := p.start(o.Key, again); err != nil {
		return err
	}
	defer func() {
		if closeErr := p.session.Close(); err == nil {
			err = closeErr
		}
	}()
	defer p.leavePrograms()
	for _, t := range p.tasks() {
		if err := p.runTask(t); err != nil {
			return err
		}
	}
	return nil
}

// leavePrograms puts in a real rank's last word what its programs have done.
func (p *process) leavePrograms() {
	if p.programs != nil {
		p.warn(p.programs.Warnings()...)
		p.last.Ledger = p.programs.Ledger(p.id)
		p.closePrograms()
	}
}

func (p *process) accept(o *order) error {
	values, err := param.New(scenarios.Params(), o.Params...)
	if err == nil {
		values, err = values.WithEnv(os.LookupEnv)
	}
	if err != nil {
		return err
	}
	p.Scenario = &scenarios.Scenario{Backend: scenarios.Real, Workload: o.Workload, Params: values, Rules: o.Rules}
	p.options.PerRank, p.options.Traffic = o.PerRank, o.Traffic
	p.settings, err = p.Collectives(p.library().Algorithms...)
	if err != nil {
		return err
	}
	return p.findPrograms()
}

// gather returns every rank's value.
func gather[T any](p *process, mine T) ([]T, error) {
	parts, err := p.hub.Gather(encode(mine), p.idle)
	if err != nil {
		return nil, err
	}
	return decodeAll[T](parts)
}

// idle answers the other ranks while this one waits for the hub.
func (p *process) idle() (err error) {
	var c host.Completion
	for moved := p.group != nil; moved; {
		moved, err = p.rank.Step(&c)
	}
	return err
}

func (p *process) takeSeat(by scenarios.MapBy) error {
	own, err := seat.Find()
	if err != nil {
		return err
	}
	if p.seats, err = gather(p, own); err != nil {
		return err
	}
	binding := seat.Bind(p.seats, p.id, by == scenarios.BySocket || by == scenarios.ByNode)
	if binding.Crowded {
		p.warn(fmt.Sprintf("%d ranks take turns on %d CPUs, so the times show the scheduler more than the hardware", binding.Ranks, binding.CPUs))
	} else if err := hostposix.Pin(binding.CPU); err != nil {
		p.warn("ranks are not pinned: " + err.Error())
	}
	p.host = hostposix.New()
	p.driver.Host, p.driver.Crowded = p.host, binding.Crowded
	p.hub.Monitor(p.host.Pulse)
	context.AfterFunc(p.hub.Context, p.driver.Stop)
	return nil
}

func (p *process) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(p.last.Warnings, warning) {
			p.last.Warnings = append(p.last.Warnings, warning)
		}
	}
}

// start brings up the transports and the runtime above them.
func (p *process) start(key [16]byte, again bool) error {
	type place struct {
		Socket int32
		Now    time.Duration
	}
	settings, omniPath := transport.ReadSettings(p.Params), &realPSM2{keep: again}
	memory := shmposix.New(shmposix.Config{Rank: p.id, Dir: settings.Shm.Directory, Warn: func(text string) { p.warn(text) }})
	part := &transport.Job{
		First: p.id, Settings: settings, Key: key, Segments: p.segments(),
		Local:    []transport.Hardware{{Host: p.host, Memory: memory, Verbs: ibv.Load, PSM2: omniPath.load}},
		Exchange: func(mine []byte) ([][]byte, error) { return p.hub.Gather(mine, omniPath.answer) },
	}
	places, err := gather(p, place{int32(p.host.Socket()), hostposix.Monotonic()})
	if err != nil {
		return err
	}
	if p.session, err = transport.Start(part); err != nil {
		return err
	}
	layout, devices := realLayout{Plan: p.session.Plan}, coll.Devices{Host: p.host, Endpoint: p.session.Ranks[0].Endpoint}
	for _, at := range places {
		layout.sockets = append(layout.sockets, at.Socket)
	}
	hosts := map[string]int32{}
	for _, at := range p.seats {
		if _, known := hosts[at.Host]; !known {
			hosts[at.Host] = int32(len(hosts))
		}
		layout.nodes = append(layout.nodes, hosts[at.Host])
	}
	shares := len(layout.AppendSegments(nil, p.id, part.Segments)) > 0
	if shares {
		devices.Memory = memory
	}
	p.driver.Sleeper, p.driver.Polled = memory, p.session.Ranks[0].Polled()
	if p.session.Ranks[0].Blocking() {
		p.driver.Sleeper, p.driver.Crowded, p.driver.Polled = channelSleeper{p.session.Ranks[0], p.hub}, true, shares
	}
	p.epoch = places[0].Now
	p.host.SetEpoch(p.epoch)
	p.group = coll.NewWorld(p.settings, layout)
	p.rank.Init(p.group, p.id, devices, &p.desk)
	p.rank.Dedicate()
	return nil
}

// realLayout is what start-up has found. Ranks do not know their switches.
type realLayout struct {
	*transport.Plan

	sockets, nodes []int32
}

func (l realLayout) Place(rank int) subgroup.Place {
	return subgroup.Place{Domain: int32(l.Domain(rank)), Socket: l.sockets[rank], Switch: -1, Node: l.nodes[rank]}
}
