//go:build linux

package guest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/verbs"
	verbsemu "github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/virtual"
	"github.com/simrun/simrun/internal/guest/mpicall"
	"github.com/simrun/simrun/internal/guest/procgroup"
	"github.com/simrun/simrun/internal/guest/verbscall"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

func (g *job) checkExec(ctx context.Context) error {
	if g.Has("expect.transports") {
		return g.Errorf("expect.transports", "programs under exec choose their own transports; remove the key")
	}
	if g.port != 0 {
		if taken, _ := procgroup.Listening(g.port); taken { // the run reports an error
			return fmt.Errorf("something already listens on TCP port %d; leave the choice to simrun, by writing %s in the commands", g.port, portWord)
		}
	}
	_, err := g.locateExec(ctx)
	return err
}

// execution is a job whose libibverbs is the emulated devices of each rank's node.
type execution struct {
	*job

	devices *virtual.Devices
	env     []string // what all ranks get
	server  *verbscall.Server
	keys    *mpicall.Keys // under mpirun
	killed  chan int      // the ranks that faults have killed
	// The server adds to these, and to the run's warnings, until it is stopped.
	traffic  backend.TrafficLog
	messages int64
	run      *result.Run
}

func (g *job) runExec(ctx context.Context) (_ *result.Run, err error) {
	e := &execution{job: g, run: &result.Run{Outcome: result.OutcomeOK}, killed: make(chan int, g.Size())}
	if g.port == 0 && slices.ContainsFunc(g.step.Command, func(arg string) bool { return strings.Contains(arg, portWord) }) {
		if g.port, err = procgroup.FreePort(); err != nil {
			return nil, err
		}
	}
	scratch, err := g.processes.Scratch()
	if err != nil {
		return nil, err
	}
	if e.env, err = g.preload(ctx, filepath.Join(scratch, "lib")); err != nil {
		return nil, err
	}
	if e.devices, err = virtual.NewDevices(ctx, g.Job); err != nil {
		return nil, err
	}
	defer e.devices.Verbs.Close()
	if err := e.configureUCX(scratch); err != nil {
		return nil, err
	}
	config := verbscall.Config{World: e.devices.World, Fabric: e.devices.Verbs, Start: e.devices.Began(), Scratch: scratch, Warn: e.warn, Delivered: e.count}
	if g.step.Op == scenario.MPIRun {
		e.keys = mpicall.NewKeys(g.Placement.Slots, g.appOf, scratch, e.devices.World)
		config.Keys = e.keys
	}
	e.server, err = verbscall.Listen(config)
	if err != nil {
		return nil, err
	}
	defer e.server.Close()
	if err := e.server.ListAddresses(); err != nil {
		return nil, err
	}
	e.devices.OnKill = e.kill
	ends := e.supervise(ctx)
	if e.keys != nil {
		e.checkJoined()
	}
	if !e.server.Reached() {
		e.warn("no rank reached the emulated adapters: the program uses no verbs, or is static or set-uid, or was started without LD_PRELOAD")
	}
	if e.run.Outcome == result.OutcomeOK {
		e.run.Rows = []result.Row{e.row(ends)}
	}
	e.run.Traffic = e.traffic.AppendTo(nil, func(int, int) string { return "verbs" })
	e.devices.Finish(e.run)
	return e.run, nil
}

// configureUCX keeps UCX from asking this machine's kernel for routes between RoCE ports. It takes
// a file, since releases that lack the setting would warn of it. All would warn of the file's variable.
func (e *execution) configureUCX(folder string) error {
	const settings = "UCX_IB_ROCE_REACHABILITY_MODE=local_subnet\nUCX_WARN_UNUSED_ENV_VARS=n\n"
	machine := e.devices.World.Machine()
	for id := range model.PortID(machine.Ports()) {
		if machine.PortInfo(id).Spec.LinkLayer == model.Ethernet && e.getenv("UCX_CONFIG_DIR") == "" {
			e.env = append(e.env, "UCX_CONFIG_DIR="+folder)
			return os.WriteFile(filepath.Join(folder, "ucx.conf"), []byte(settings), 0o400)
		}
	}
	return nil
}

func (e *execution) warn(text string) {
	if e.streams.Warn != nil {
		e.streams.Warn(text)
	}
	e.run.Warnings = append(e.run.Warnings, text)
}

func (e *execution) count(from, to int, d verbsemu.Delivery) {
	if d.Opcode == verbs.OpRead {
		from, to = to, from
	}
	e.messages++
	if e.Options.Traffic {
		e.traffic.Add(from, to, d.Bytes, false)
	}
}

// row gives the job's time, from when each rank ended.
func (e *execution) row(ends []result.Time) result.Row {
	row := result.Row{
		Op: string(e.step.Op), Algorithm: e.step.Program(), Nodes: e.Placement.Nodes, Ranks: e.Size(), Messages: e.messages,
		Min: slices.Min(ends), Max: slices.Max(ends), Span: slices.Max(ends),
	}
	for _, end := range ends {
		row.Avg += end / result.Time(len(ends))
	}
	if e.Options.PerRank {
		row.RankTimes = ends
	}
	return row
}

// kill is called by a fault, and so by the server.
func (e *execution) kill(rank int) {
	e.server.Kill(rank)
	select {
	case e.killed <- rank:
	default: // only a rank that is killed twice finds no room, and the job is ending by then
	}
}

// recordStart and recordEnd show a rank's process as one slice of the timeline, if there is one.
func (e *execution) recordStart(rank int) {
	if r := e.Options.Recorder; r != nil {
		e.server.Do(func(now sim.Time) {
			r.Timeline.Rows = append(r.Timeline.Rows, e.programOf(rank))
			r.Timeline.Enter(rank, 0, now)
		})
	}
}

func (e *execution) recordEnd(rank int) (end result.Time) {
	e.server.Do(func(now sim.Time) {
		end = result.Time(now - e.devices.Began())
		if r := e.Options.Recorder; r != nil {
			r.Timeline.Leave(rank, now)
		}
	})
	return end
}

func (e *execution) process(rank int) *exec.Cmd {
	env := slices.Concat(e.env, e.server.View(rank), []string{e.server.Ticket(rank)})
	if e.keys != nil {
		env = append(env, e.launcherEnv(rank)...)
	}
	return e.command(rank, e.devices.World.Node(rank).Name(), env...)
}
