package mpi

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
)

var pollLimit = param.Int{
	Key: "program.poll_limit", Default: 1 << 16, Min: 1, Max: 1 << 40,
	Help: "After so many fruitless Test or Iprobe calls in a row, a program's rank sleeps ever longer between them, " +
		"and at last until something arrives. An endless loop of them thus ends as a stall.",
}

// Params returns the declarations of the parameters of users' programs.
func Params() []param.Decl { return []param.Decl{pollLimit} }

// PollLimit returns the value of program.poll_limit.
func PollLimit(values *param.Values) int64 { return int64(pollLimit.Get(values)) }

// Job is the ranks that one process runs programs on. It is for launchers; programs
// have no use for it. Different ranks may be driven from different threads.
type Job struct {
	pollLimit int
	processes []*process // by world rank

	mu       sync.Mutex
	groups   map[groupID]*group
	warnings map[string]bool
}

// NewJob returns a job of so many ranks, which must be closed.
func NewJob(ranks int, v *param.Values) *Job {
	return &Job{
		pollLimit: pollLimit.Get(v), processes: make([]*process, ranks),
		groups: map[groupID]*group{}, warnings: map[string]bool{},
	}
}

// Task is a program as one step of a job's workload runs it.
type Task struct {
	Job     *Job
	Name    string
	Program Program
	// Bytes is the program's [Comm.StepBytes].
	Bytes int64
}

// Begin has a rank run the program once. Counted says whether its messages count.
func (t *Task) Begin(rank *coll.Rank, counted bool) {
	p := &t.Job.processes[rank.ID()]
	if *p == nil {
		*p = newProcess(t.Job, rank)
	}
	(*p).begin(t, counted)
}

// Progress is [host.Program.Progress] for a rank that has begun, until it is done. Its
// error is a [*Failure].
func (t *Task) Progress(rank *coll.Rank) (done bool, err error) {
	done, err = t.Job.processes[rank.ID()].progress()
	if err != nil {
		return false, &Failure{Program: t.Name, At: rank.Host().Now(), Err: err}
	}
	return done, nil
}

// Waits lists what a rank that has begun waits for that its endpoint does not know of.
func (t *Task) Waits(rank *coll.Rank) []host.Wait { return t.Job.processes[rank.ID()].waits() }

// Failure is what ended a rank's program, and when.
type Failure struct {
	Program string
	At      Time
	Err     error
}

func (f *Failure) Error() string {
	return fmt.Sprintf("program %s failed at %.3f us: %v", f.Program, f.At.Micros(), f.Err)
}

func (f *Failure) Unwrap() error { return f.Err }

// Warnings returns the fallbacks of the programs' collectives.
func (j *Job) Warnings() []string { return slices.Sorted(maps.Keys(j.warnings)) }

// Close unwinds the programs that have not returned, and is safe twice. A program that
// has called [runtime.Goexit] takes with it the goroutine that unwinds it, so aside must
// run its argument on another, and wait for that to end.
func (j *Job) Close(aside func(func())) {
	for _, p := range j.processes {
		if p != nil {
			p.close(aside)
		}
	}
}

func (j *Job) warn(warnings []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, text := range warnings {
		j.warnings[text] = true
	}
}

// groupID is unique in a job, as a rank uses each context once.
type groupID struct{ context, leader int32 }

// group is what the ranks of a communicator share.
type group struct {
	*coll.Group

	id       groupID
	indices  map[int32]int // by world rank; nil for the world
	prepared preparedCalls
}

func (g *group) indexOf(worldRank uint32) int {
	if g.indices == nil {
		return int(worldRank)
	}
	return g.indices[int32(worldRank)]
}

// share returns a group, which the first of its ranks to ask builds for all.
func (j *Job) share(id groupID, build func() *group) *group {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.groups[id] == nil {
		j.groups[id] = build()
	}
	return j.groups[id]
}

func (j *Job) forget(id groupID) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.groups, id)
}
