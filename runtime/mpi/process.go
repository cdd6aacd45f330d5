package mpi

import (
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/coll"
)

// process is one rank. Its program is a coroutine, which is resumed only once what it
// waits for has come.
type process struct {
	job   *Job
	task  *Task
	rank  *coll.Rank
	host  host.Host
	comms []*communicator // not freed, oldest first; the world is the first
	// context is the highest that the rank has used.
	context                   int32
	histories                 []*history
	begun                     int
	counted, finished, exited bool

	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	err    error // ends the rank

	waiting
	requests requestTable
}

func newProcess(j *Job, rank *coll.Rank) *process {
	p := &process{job: j, rank: rank, host: rank.Host()}
	world := rank.World()
	slots, _ := world.Group().Slots() // the error is that of the first hierarchical collective
	p.adopt(&communicator{state: world, group: j.share(groupID{}, func() *group { return &group{Group: world.Group()} }), slotsEnd: slots})
	return p
}

func (p *process) begin(t *Task, counted bool) {
	p.begun++
	p.task, p.waiting, p.finished = t, waiting{}, false
	p.resume, p.stop = iter.Pull(func(yield func(struct{}) bool) {
		p.yield = yield
		p.run(counted)
	})
}

// unwinding is the panic that takes a program off its stack when the run is over.
type unwinding struct{}

var errGoexit = errors.New("the program ended its goroutine, as t.Fatal does; return an error instead")

func (p *process) run(counted bool) {
	returned := false
	defer func() {
		switch cause := recover(); {
		case cause == unwinding{}:
		case cause != nil:
			p.fail(panicError(cause))
		case !returned:
			// The exit would spread to whoever resumes the coroutine, so it waits for close.
			p.exited = true
			p.fail(errGoexit)
			p.yield(struct{}{})
		}
	}()
	p.counted = false
	p.fail(p.freeLeftovers())
	p.counted = counted
	p.fail(p.task.Program(&Comm{communicator: p.comms[0]}))
	p.fail(p.requests.unsettled())
	returned = true
}

func (p *process) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// freeLeftovers frees the communicators of the program that ran before.
func (p *process) freeLeftovers() error {
	for _, c := range slices.Clone(p.comms[1:]) {
		if err := (&Comm{communicator: c}).Free(); err != nil {
			return err
		}
	}
	return nil
}

func (p *process) progress() (done bool, err error) {
	defer func() {
		if cause := recover(); cause != nil { // in a user's operator or algorithm
			done, err = false, panicError(cause)
		}
	}()
	if !p.woken() || p.err != nil {
		return false, p.err
	}
	_, suspended := p.resume()
	p.finished = !suspended && p.err == nil
	return p.finished, p.err
}

// suspend hands the thread back until woken says to go on.
func (p *process) suspend() {
	if !p.yield(struct{}{}) {
		panic(unwinding{})
	}
	p.calls = 0
}

func (p *process) close(aside func(func())) {
	if p.exited {
		aside(p.stop)
	} else {
		p.stop()
	}
}

// panicError names a panic and the calls that led to it.
func panicError(cause any) error {
	var stack [32]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(3, stack[:])])
	var text strings.Builder
	for frame, more := frames.Next(); more && !strings.Contains(frame.Function, "mpi.(*process)."); frame, more = frames.Next() {
		if !strings.HasPrefix(frame.Function, "runtime.") {
			fmt.Fprintf(&text, "\n\t%s (%s:%d)", frame.Function, frame.File, frame.Line)
		}
	}
	return fmt.Errorf("panic: %v%s", cause, text.String())
}
