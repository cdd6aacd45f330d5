//go:build linux

// Package guest runs other people's programs, a process for each rank: verbs programs on the
// wall clock (exec), and MPI programs in virtual time (mpirun).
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
	"time"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/guest/procgroup"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model"
)

const portWord, rankWord = "{port}", "{rank}"

// job is what exec and mpirun share.
type job struct {
	*backend.Job

	step      *scenario.Step
	commands  [][]string
	port      int
	processes *procgroup.Group
	streams   backend.Streams
}

func newJob(j *backend.Job) *job {
	step := j.CommandStep()
	return &job{Job: j, step: step, commands: step.Commands(), port: step.WaitPort, streams: j.Options.Streams}
}

// Check finds what would go wrong in a job's step before any process is started.
func Check(ctx context.Context, j *backend.Job) error {
	g := newJob(j)
	if err := g.checkSize(); err != nil && !j.Options.Force {
		return err
	}
	programs, err := g.findPrograms()
	if err != nil {
		return err
	}
	if !g.step.OnWallClock() {
		return g.checkMPI(ctx, programs)
	}
	return g.checkExec(ctx)
}

// Run runs a job whose step starts processes. Jobs take turns. While one runs, the calling
// process must start no other process: it would be killed as a stray.
func Run(ctx context.Context, j *backend.Job) *result.Run {
	g := newJob(j)
	run, err := g.run(ctx)
	if err != nil {
		run = &result.Run{Seed: j.Seed}
		j.CutShort(run, err)
	}
	return run
}

func (g *job) run(ctx context.Context) (run *result.Run, err error) {
	if g.processes, err = procgroup.New(g.Size()); err != nil {
		return nil, err
	}
	defer g.processes.Close()
	if g.streams.Out == nil {
		log, err := os.CreateTemp("", "simrun")
		if err != nil {
			return nil, err
		}
		defer log.Close()
		if err := os.Remove(log.Name()); err != nil {
			return nil, err
		}
		g.streams.Out, g.streams.Err = log, log
		defer func() {
			if run != nil {
				run.Output = lastLines(log)
			}
		}()
	}
	if !g.step.OnWallClock() {
		return g.runMPI(ctx)
	}
	return g.runExec(ctx)
}

// lastLines returns the end of a file: enough to see why a program failed.
func lastLines(file *os.File) []string {
	const mostBytes, mostLines = 4096, 12
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil
	}
	text := make([]byte, min(info.Size(), mostBytes))
	n, _ := file.ReadAt(text, info.Size()-int64(len(text)))
	lines := strings.Split(strings.TrimRight(string(text[:n]), "\n"), "\n")
	return lines[max(len(lines)-mostLines, 0):]
}

// findPrograms returns the files that the ranks run.
func (g *job) findPrograms() (paths []string, err error) {
	for rank := range g.Size() {
		name := g.arguments(rank)[0]
		if rank > 0 && name == g.arguments(rank - 1)[0] {
			continue
		}
		if strings.Contains(name, "/") && !filepath.IsAbs(name) {
			name = g.step.Dir + "/" + strings.TrimPrefix(name, "./")
		}
		path, err := exec.LookPath(name)
		if err != nil {
			return nil, g.Errorf("workload.0.command", "cannot run %s: %v", name, cmp.Or(errors.Unwrap(err), err))
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func (g *job) arguments(rank int) []string {
	words := strings.NewReplacer(portWord, strconv.Itoa(g.port), rankWord, strconv.Itoa(rank))
	args := slices.Clone(g.commands[g.appOf(rank)])
	for i := range args {
		args[i] = words.Replace(args[i])
	}
	return args
}

func (g *job) grace() time.Duration { return cmp.Or(g.Options.Grace, backend.DefaultGrace) }

// stallAfter is how long all ranks may wait, on the wall clock, before that is a stall.
func (g *job) stallAfter() time.Duration {
	return time.Duration(g.Scenario.Job.StallAfter / host.Nanosecond)
}

// stallSuffix ends the message of such a stall.
func (g *job) stallSuffix() string { return fmt.Sprintf("after %v (job.stall_after)", g.stallAfter()) }

// appOf returns the index of a rank's command, which is its MPI_APPNUM.
func (g *job) appOf(rank int) int { return min(rank, len(g.commands)-1) }

func (g *job) programOf(rank int) string { return filepath.Base(g.arguments(rank)[0]) }

// getenv returns a variable as the ranks inherit it.
func (g *job) getenv(name string) string {
	if value, ok := g.Scenario.Job.Env[name]; ok {
		return value
	}
	return os.Getenv(name)
}

// prepend returns the entry of the environment that puts a path first in a list of them.
func (g *job) prepend(name, path string) string {
	return name + "=" + strings.TrimSuffix(path+":"+g.getenv(name), ":")
}

// command returns a rank's process, with more entries for its environment.
func (g *job) command(rank int, node string, more ...string) *exec.Cmd {
	args, env := g.arguments(rank), g.Scenario.Job.Env
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = g.step.Dir
	cmd.Env = append(cmd.Environ(), "HWLOC_SYNTHETIC="+synthetic(g.Cluster.Spec(int(g.Placement.Slots[rank].Node))))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		cmd.Env = append(cmd.Env, name+"="+env[name])
	}
	cmd.Env = append(cmd.Env, "SIMRUN_NODE="+node, fmt.Sprint("SIMRUN_RANK=", rank), fmt.Sprint("SIMRUN_SIZE=", g.Size()))
	cmd.Env = append(cmd.Env, more...)
	cmd.Stdout, cmd.Stderr = g.streams.Out, g.streams.Err
	// A nil file must not become an interface that is not nil.
	if rank == 0 && g.streams.In != nil {
		cmd.Stdin = g.streams.In
	}
	return cmd
}

// synthetic describes a node to hwloc, which then shows it in place of the machine's own.
func synthetic(node *model.NodeSpec) string {
	domain, cache := node.CoresSharing(ladder.NUMA), node.CoresSharing(ladder.Cache)
	return fmt.Sprintf("package:%d numa:%d l3:%d l2:%d l1:1 core:1 pu:1", node.Sockets, node.CoresPerSocket/domain, domain/cache, cache)
}
