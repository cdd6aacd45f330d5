package mpi

import (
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

// Job is the ranks that one process runs programs on. It is for launchers; programs
// have no use for it. Different ranks may be driven from different threads.
type Job struct {
	program   Program
	bytes     int64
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

// Load sets the program that ranks begin from now on, and its [Comm.StepBytes].
func (j *Job) Load(program Program, bytes int64) { j.program, j.bytes = program, bytes }

// Begin has a rank run the program once. Counted says whether its messages count.
func (j *Job) Begin(rank *coll.Rank, counted bool) {
	if j.processes[rank.ID()] == nil {
		j.processes[rank.ID()] = newProcess(j, rank)
	}
	j.processes[rank.ID()].begin(counted)
}

// Progress is [host.Program.Progress] for a rank that has begun, until it is done.
func (j *Job) Progress(rank *coll.Rank) (done bool, err error) {
	return j.processes[rank.ID()].progress()
}

// Waits lists what a rank waits for that its endpoint does not know of.
func (j *Job) Waits(rank int) []host.Wait {
	if p := j.processes[rank]; p != nil {
		return p.waits()
	}
	return nil
}

// Warnings returns the fallbacks of the programs' collectives.
func (j *Job) Warnings() []string { return slices.Sorted(maps.Keys(j.warnings)) }

// Close unwinds the programs that have not returned. It is safe twice.
func (j *Job) Close() {
	for _, p := range j.processes {
		if p != nil {
			p.close()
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

	id      groupID
	indices map[int32]int // by world rank; nil for the world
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
