//go:build linux

package guest

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	"github.com/simrun/simrun/dropin"
	"github.com/simrun/simrun/internal/backend/virtual"
	"github.com/simrun/simrun/internal/guest/mpicall"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/sim"
)

// mostMPIRanks is what the drop-in libraries have room for in a tag, and in their map of the nodes.
const mostMPIRanks = 16000

func (g *job) checkMPI(ctx context.Context, programs []string) error {
	if g.Size() > mostMPIRanks {
		return g.Errorf("job.ranks", "mpirun takes at most %d ranks, and the job has %d; profile a smaller job, and tune or run its workload", mostMPIRanks, g.Size())
	}
	for _, path := range programs {
		if holdsMPI(path) {
			return g.Errorf("workload.0.command", "%s is linked statically, so simrun cannot get beneath its MPI library; link it to Open MPI or MPICH dynamically", path)
		}
	}
	_, err := locate(ctx, dropin.MPI)
	return err
}

// holdsMPI reports whether a program has MPI_Init within itself, and no library with the real one.
func holdsMPI(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false // a script, which is judged by what it runs
	}
	defer file.Close()
	if !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return true
	}
	symbols, _ := file.Symbols() // a stripped file has none
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "PMPI_Init" && s.Section != elf.SHN_UNDEF })
}

// mpiJob is a job whose MPI library talks through the model, in virtual time.
type mpiJob struct {
	*job

	scratch string
	env     []string // what all ranks get
}

func (g *job) runMPI(ctx context.Context) (run *result.Run, err error) {
	if limit := g.Options.Timeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("the job did not end within the timeout of %v", limit))
		defer cancel()
	}
	m := &mpiJob{job: g}
	if m.scratch, err = g.processes.Scratch(); err != nil {
		return nil, err
	}
	if err := m.prepare(ctx); err != nil {
		return nil, err
	}
	var warnings []string
	server, err := mpicall.Listen(ctx, m.serverConfig(func(text string) { warnings = append(warnings, text) }))
	if err != nil {
		return nil, err
	}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for exit := range g.processes.Ended {
			server.Exited(exit)
		}
	})
	g.Guest = server
	run = virtual.Run(ctx, g.Job)
	refused := server.Conclude(run)
	g.processes.Kill()
	watcher.Wait()
	server.Close()

	run.Warnings = append(run.Warnings, warnings...)
	if ctx.Err() != nil && run.Outcome == result.OutcomeStall {
		run.Errors = []result.Error{{Message: context.Cause(ctx).Error()}}
		run.Outcome = result.OutcomeError
	}
	if refused && g.Expect != nil {
		run.Unmet = append(run.Unmet, "the program could not be run")
	}
	if g.Options.Profile != nil && run.Outcome == result.OutcomeOK {
		workload, err := os.ReadFile(m.profilePath())
		if err != nil {
			return nil, fmt.Errorf("the ranks have left no profile: %w", err)
		}
		g.Options.Profile(scenario.WithProgramTime(workload, run.Rows[0].Span.Micros()))
	}
	return run, nil
}

func (m *mpiJob) profilePath() string { return filepath.Join(m.scratch, "profile.yaml") }

func (m *mpiJob) serverConfig(warn func(string)) mpicall.Config {
	// A job as a whole may make so many fruitless tests before a loop of them is hurried to its end.
	const testsPerJob, leastPerRank = 1 << 26, 1 << 22
	t := transport.ReadSettings(m.Params)
	c := mpicall.Config{
		Slots: m.Placement.Slots, Start: m.start, Program: m.programOf, App: m.appOf, Out: m.streams.Out, Err: m.streams.Err, Scratch: m.scratch,
		EagerLimit: min(t.Shm.EagerLimit, t.Verbs.EagerLimit, t.PSM2.EagerLimit, t.PSM2.ShmEagerLimit),
		PollLimit:  max(int64(testsPerJob/m.Size()), leastPerRank, mpi.PollLimit(m.Params)),
		Grace:      m.grace(), Stalled: m.watchForStall(), Warn: warn,
	}
	if r := m.Options.Recorder; r != nil && !r.Forget {
		c.Mark = func(rank int, call string, at sim.Time) { r.Timeline.Mark(rank, call, at) }
	}
	return c
}

// watchForStall returns a check for a rank that is blocked outside MPI, which virtual time cannot tell from one that computes.
func (m *mpiJob) watchForStall() func() error {
	watchdog, looked := m.processes.Watch(m.stallAfter(), m.streams.In), time.Now()
	return func() error {
		if time.Since(looked) < watchdog.Period {
			return nil
		}
		looked = time.Now()
		if watchdog.Look(nil, false) {
			return errors.New("still blocked outside MPI, while no rank can go on, " + m.stallSuffix())
		}
		return nil
	}
}

// omniPathPort is what Open MPI's PSM2 component looks for. Every preset shows it, as that is the way onto the model.
var omniPathPort = fstest.MapFS{
	"dev/hfi1_0": {Mode: 0o666},
	"sys/class/infiniband/hfi1_0/ports/1/state": {Data: []byte("4: ACTIVE\n")},
}

// prepare finds the libraries, and fills in the environment that all ranks share.
func (m *mpiJob) prepare(ctx context.Context) error {
	preloaded, err := locate(ctx, dropin.MPI)
	if err != nil {
		return err
	}
	folders := []string{filepath.Dir(preloaded)}
	// Only the program's library knows which of these it needs.
	for name, library := range map[string]*dropin.Library{"PSM2": dropin.PSM2, "LIBFABRIC": dropin.Provider} {
		path, err := locate(ctx, library)
		if err != nil {
			m.env = append(m.env, "SIMRUN_NO_"+name+"="+err.Error())
		} else {
			folders = append(folders, filepath.Dir(path))
		}
	}
	slices.Sort(folders)
	search := strings.Join(slices.Compact(folders), ":")
	view := filepath.Join(m.scratch, "view")
	scale := m.Scenario.Job.ComputeScale
	if m.Scenario.Job.Compute == scenario.ComputeNone {
		scale = 0
	}
	m.env = append(m.env,
		m.prepend("LD_LIBRARY_PATH", search), m.prepend("LD_PRELOAD", filepath.Base(preloaded)), "FI_PROVIDER_PATH="+search,
		"SIMRUN_VIEW="+view, fmt.Sprintf("SIMRUN_COMPUTE=%.0f", scale*1e9), "SIMRUN_PROFILE=", "HWLOC_PLUGINS_PATH="+view,
	)
	if m.Options.Profile != nil {
		m.env = append(m.env, "SIMRUN_PROFILE="+m.profilePath())
	}
	// Threads that wait by spinning would be charged for this machine's lack of cores.
	for name, value := range map[string]string{"OMP_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"} {
		if m.getenv(name) == "" {
			m.env = append(m.env, name+"="+value)
		}
	}
	return os.CopyFS(view, omniPathPort)
}

func (m *mpiJob) start(p mpicall.Process) error {
	env := slices.Concat(m.env, []string{p.Ticket}, m.openMPIEnv(p.Rank, p.Local), m.hydraEnv(p.Rank, p.Local))
	cmd := m.command(p.Rank, p.Host.Name(), env...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = p.Out, p.Err, []*os.File{p.PMI}
	return m.processes.Start(p.Rank, cmd)
}
