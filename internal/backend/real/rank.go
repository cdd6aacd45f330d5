//go:build linux

package real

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
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/real/affinity"
	"github.com/simrun/simrun/internal/backend/real/bootstrap"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/subgroup"
	"github.com/simrun/simrun/runtime/transport"
)

// process is one rank of a real run.
type process struct {
	*backend.Job // without a cluster or a placement

	id      int
	control *bootstrap.Run
	sites   []affinity.Site
	crowded bool // with other ranks, on fewer CPUs
	host    *hostposix.Host
	driver  hostposix.Driver
	session *transport.Session
	epoch   time.Duration // on rank 0's clock

	group     *coll.Group
	rank      coll.Rank
	workspace coll.Workspace
	traffic   backend.TrafficLog
	report    rankReport
}

// serve plays a rank's part in one run. If the process will run again, it keeps libpsm2 alive.
func serve(member *bootstrap.Member, run *bootstrap.Run, o backend.Options, again bool) {
	p := &process{Job: &backend.Job{Options: o}, id: member.Rank, control: run}
	err := p.run(again)
	if p.session != nil {
		p.report.Warnings = slices.Concat(p.session.Warnings(), p.report.Warnings)
		p.report.Traffic = p.traffic.AppendTo(nil, func(from, to int) string { return p.session.Plan.Transport(from, to).String() })
	}
	if errors.Is(err, hostposix.ErrStopped) {
		err = context.Cause(run.Context)
	}
	if start, ok := errors.AsType[*transport.StartError](err); ok {
		for _, cause := range start.Causes {
			p.report.Errors = append(p.report.Errors, result.Error{Ranks: cause.Ranks, Message: cause.Message})
		}
	} else if err != nil && !errors.Is(err, bootstrap.ErrStopped) {
		p.report.Errors = []result.Error{{Ranks: []int{p.id}, Message: err.Error()}}
	}
	run.End(encode(p.report), err != nil)
}

func (p *process) run(again bool) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	var o jobSpec
	if err := json.Unmarshal(p.control.Spec, &o); err != nil {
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
	if err := p.bind(o.MapBy); err != nil {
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
	for _, t := range p.Tasks() {
		if err := p.runTask(t); err != nil {
			return err
		}
	}
	return nil
}

// leavePrograms puts in a real rank's final report what its programs have done.
func (p *process) leavePrograms() {
	if p.Programs != nil {
		p.warn(p.Programs.Warnings()...)
		p.report.Ledger = p.Programs.Ledger(p.id)
		p.ClosePrograms()
	}
}

func (p *process) accept(o *jobSpec) error {
	values, err := param.New(scenario.Params(), o.Params...)
	if err == nil {
		values, err = values.WithEnv(os.LookupEnv)
	}
	if err != nil {
		return err
	}
	p.Scenario = &scenario.Scenario{Backend: scenario.Real, Workload: o.Workload, Params: values, Rules: o.Rules}
	p.Options.PerRank, p.Options.Traffic = o.PerRank, o.Traffic
	p.Options.RowTime, p.Options.Once = o.RowTime, o.Once
	p.Settings, err = p.Collectives(p.Library().Algorithms...)
	if err != nil {
		return err
	}
	return p.FindPrograms()
}

// gather returns every rank's value.
func gather[T any](p *process, mine T) ([]T, error) {
	parts, err := p.control.Gather(encode(mine), p.idle)
	if err != nil {
		return nil, err
	}
	return decodeAll[T](parts)
}

// idle answers the other ranks while this one waits for the coordinator.
func (p *process) idle() (err error) {
	var c host.Completion
	for moved := p.group != nil; moved; {
		moved, err = p.rank.Step(&c)
	}
	return err
}

func (p *process) bind(by scenario.MapBy) error {
	own, err := affinity.Find()
	if err != nil {
		return err
	}
	if p.sites, err = gather(p, own); err != nil {
		return err
	}
	binding := affinity.Bind(p.sites, p.id, by.Alternates())
	if binding.Crowded {
		p.warn(fmt.Sprintf("%d ranks take turns on %d CPUs, so the times show the scheduler more than the hardware", binding.Ranks, binding.CPUs))
	} else if err := hostposix.Pin(binding.CPU); err != nil {
		p.warn("ranks are not pinned: " + err.Error())
	}
	p.host = hostposix.New()
	p.crowded = binding.Crowded
	p.driver.Host, p.driver.Crowded = p.host, binding.Crowded
	p.control.Monitor(p.host.Pulse)
	context.AfterFunc(p.control.Context, p.driver.Stop)
	return nil
}

func (p *process) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(p.report.Warnings, warning) {
			p.report.Warnings = append(p.report.Warnings, warning)
		}
	}
}

// start brings up the transports and the runtime above them.
func (p *process) start(key [16]byte, again bool) error {
	type place struct {
		At  ladder.Position
		Now time.Duration
	}
	settings, omniPath := transport.ReadSettings(p.Params), &realPSM2{keep: again}
	memory := shmposix.New(shmposix.Config{Rank: p.id, Dir: settings.Shm.Directory, Warn: func(text string) { p.warn(text) }})
	part := &transport.Job{
		First: p.id, Settings: settings, Key: key, Segments: p.Segments(),
		Local:    []transport.Hardware{{Host: p.host, Memory: memory, Verbs: ibv.Load, PSM2: omniPath.load}},
		Exchange: func(mine []byte) ([][]byte, error) { return p.control.Gather(mine, omniPath.answer) },
	}
	places, err := gather(p, place{p.host.Position(), hostposix.Monotonic()})
	if err != nil {
		return err
	}
	if p.session, err = transport.Start(part); err != nil {
		return err
	}
	layout := realLayout{Plan: p.session.Plan}
	devices := coll.Devices{Host: p.host, Endpoint: p.session.Ranks[0].Endpoint}
	for _, at := range places {
		layout.positions = append(layout.positions, at.At)
	}
	hosts := map[string]int32{}
	for _, at := range p.sites {
		if _, known := hosts[at.Host]; !known {
			hosts[at.Host] = int32(len(hosts))
		}
		layout.nodes = append(layout.nodes, hosts[at.Host])
	}
	shares := len(layout.AppendSegments(nil, p.id, part.Segments)) > 0
	if shares {
		devices.Memory = memory
	}
	p.driver.Polled = p.session.Ranks[0].Polled()
	p.driver.Sleeper = memory
	if p.session.Ranks[0].Blocking() {
		p.driver.Sleeper = channelSleeper{p.session.Ranks[0], p.control}
		p.driver.Crowded = true
		p.driver.Polled = shares
	}
	p.epoch = places[0].Now
	p.host.SetEpoch(p.epoch)
	p.group = coll.NewWorld(p.Settings, layout)
	p.rank.Init(p.group, p.id, devices, &p.workspace)
	return nil
}

// realLayout is what start-up has found. Ranks do not know their switches.
type realLayout struct {
	*transport.Plan

	positions []ladder.Position
	nodes     []int32
}

func (l realLayout) Place(rank int) subgroup.Place {
	return subgroup.Place{Domain: int32(l.Domain(rank)), Position: l.positions[rank], Switch: -1, Node: l.nodes[rank]}
}
