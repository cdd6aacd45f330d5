//go:build linux

package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/dropin"
	"github.com/simrun/simrun/hw/verbs"
	verbsemu "github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/virtual"
	"github.com/simrun/simrun/internal/guest/procgroup"
	"github.com/simrun/simrun/internal/guest/verbscall"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/sim"
)

const (
	portWord, rankWord = "{port}", "{rank}"
	// mostProcesses is the largest job that Exec starts without [Options.Force].
	mostProcesses = 1024
)

// Exec runs a process for each rank, whose libibverbs is the emulated devices of its node.
// It returns an error if nothing could be started; any other failure is part of the result.
// Until it returns, the calling process must start no other: it would be killed as a stray.
func Exec(ctx context.Context, s *scenario.Scenario, p Programs, o backend.Options) (*result.Run, error) {
	if ranks, err := s.Ranks(); err == nil && ranks > mostProcesses && !o.Force {
		return nil, s.Errorf("job.ranks", "exec would start %d processes; set job.ranks to at most %d, or give --force", ranks, mostProcesses)
	}
	if s.Cluster.LogGP != nil {
		return nil, s.Errorf("cluster.loggp", "exec needs adapters, which LogGP has not; remove the key")
	}
	stage, err := virtual.NewStage(s, o)
	if err != nil {
		return nil, err
	}
	defer stage.Verbs.Close()
	e := &execution{Programs: p, stage: stage, run: &result.Run{Outcome: result.OutcomeOK}, killed: make(chan int, stage.World.Size())}
	if err := e.prepare(ctx); err != nil {
		return nil, err
	}
	if e.server, err = verbscall.Listen(e.serverConfig()); err != nil {
		return nil, err
	}
	defer e.server.Close()
	if e.processes, err = procgroup.New(stage.World.Size()); err != nil {
		return nil, err
	}
	stage.OnKill = e.kill
	e.supervise(ctx, o.Timeout)
	e.run.Traffic = e.traffic.AppendTo(nil, func(int, int) string { return "verbs" })
	stage.Finish(e.run)
	return e.run, nil
}

// execution is one call of Exec.
type execution struct {
	Programs

	stage     *virtual.Stage
	library   string // its folder
	server    *verbscall.Server
	processes *procgroup.Group
	killed    chan int // the ranks that faults have killed
	// The server adds to the traffic and to the run's warnings until it is stopped.
	traffic backend.TrafficLog
	run     *result.Run
}

// prepare finds what would go wrong before any process is started.
func (e *execution) prepare(ctx context.Context) (err error) {
	switch ranks := e.stage.World.Size(); {
	case len(e.Commands) == 0 || slices.ContainsFunc(e.Commands, func(c []string) bool { return len(c) == 0 }):
		return errors.New("a command is empty")
	case len(e.Commands) > ranks:
		return e.stage.Job.Errorf("job.ranks", "there are %d commands, and the job's ranks are only %d", len(e.Commands), ranks)
	}
	if err := e.choosePort(); err != nil {
		return err
	}
	for rank := range e.stage.World.Size() {
		if name := e.arguments(rank)[0]; rank < len(e.Commands) || name != e.arguments(rank - 1)[0] {
			if _, err := exec.LookPath(name); err != nil {
				return fmt.Errorf("cannot run %s: %w", name, cmp.Or(errors.Unwrap(err), err))
			}
		}
	}
	library, err := dropin.Verbs.Locate(ctx)
	e.library = filepath.Dir(library)
	if strings.ContainsAny(e.library, ":;") {
		return fmt.Errorf("LD_LIBRARY_PATH cannot name %s; move simrun to a folder with no : or ; in its path", e.library)
	}
	return err
}

func (e *execution) choosePort() (err error) {
	if e.Port == 0 {
		if slices.ContainsFunc(slices.Concat(e.Commands...), func(arg string) bool { return strings.Contains(arg, portWord) }) {
			e.Port, err = procgroup.FreePort()
		}
		return err
	}
	taken, err := procgroup.Listening(e.Port)
	if taken {
		return fmt.Errorf("something already listens on TCP port %d; leave the choice to simrun, by writing %s in the commands", e.Port, portWord)
	}
	return err
}

func (e *execution) serverConfig() verbscall.Config {
	config := verbscall.Config{World: e.stage.World, Fabric: e.stage.Verbs, Warn: func(text string) {
		if e.run.Warnings = append(e.run.Warnings, text); e.Warn != nil {
			e.Warn(text)
		}
	}}
	if e.stage.Job.Options.Traffic {
		config.Delivered = func(from, to int, d verbsemu.Delivery) {
			if d.Opcode == verbs.OpRead {
				from, to = to, from
			}
			e.traffic.Add(from, to, d.Bytes, false)
		}
	}
	return config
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
	if r := e.stage.Job.Options.Recorder; r != nil {
		e.server.Do(func(now sim.Time) {
			r.Timeline.Rows = append(r.Timeline.Rows, filepath.Base(e.arguments(rank)[0]))
			r.Timeline.Enter(rank, 0, now)
		})
	}
}

func (e *execution) recordEnd(rank int) {
	if r := e.stage.Job.Options.Recorder; r != nil {
		e.server.Do(func(now sim.Time) { r.Timeline.Leave(rank, now) })
	}
}

func (e *execution) arguments(rank int) []string {
	words := strings.NewReplacer(portWord, strconv.Itoa(e.Port), rankWord, strconv.Itoa(rank))
	args := slices.Clone(e.Commands[min(rank, len(e.Commands)-1)])
	for i := range args {
		args[i] = words.Replace(args[i])
	}
	return args
}

func (e *execution) command(rank int) *exec.Cmd {
	args, env := e.arguments(rank), e.stage.Job.Scenario.Job.Env
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = os.Environ()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		cmd.Env = append(cmd.Env, name+"="+env[name])
	}
	libraries := e.library
	if others := cmp.Or(env["LD_LIBRARY_PATH"], os.Getenv("LD_LIBRARY_PATH")); others != "" {
		libraries += ":" + others
	}
	cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+libraries, e.server.Ticket(rank), "SIMRUN_NODE="+e.stage.World.Node(rank).Name(),
		fmt.Sprint("SIMRUN_RANK=", rank), fmt.Sprint("SIMRUN_SIZE=", e.stage.World.Size()))
	// A nil file must not become an interface that is not nil.
	if rank == 0 && e.Stdin != nil {
		cmd.Stdin = e.Stdin
	}
	if e.Stdout != nil {
		cmd.Stdout = e.Stdout
	}
	if e.Stderr != nil {
		cmd.Stderr = e.Stderr
	}
	return cmd
}
