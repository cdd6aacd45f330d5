// Package mpi is the API for users' own programs. A [Program] is an ordinary blocking
// Go function that runs once for each rank, unchanged on every backend.
//
// The names are MPI's. Buffers are slices of numbers, or of arrays or structs of
// numbers, and carry their own counts. A function whose name starts with I returns at
// once: it borrows its slices until the [Request] is done, and reports errors there.
//
// Bad arguments and truncated messages are errors that a program may handle. A failed
// device, or ranks found to disagree on a collective, end the run.
//
// A rank's [Comm] and requests belong to the goroutine that its program was called
// on. Ranks must affect each other through this package alone: on the real backend
// they are separate processes.
package mpi

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/schedule"
)

// Program is what each rank runs. An error or a panic ends the run.
type Program func(world *Comm) error

// Library is what a user adds to simrun. It must not change while a run uses it.
type Library struct {
	// Programs are run by the workload steps {op: program, name: KEY}.
	Programs map[string]Program
	// Algorithms join the built-in ones, wherever an algorithm may be named.
	Algorithms []*schedule.Algorithm
}

// Time is an instant or a duration, in picoseconds.
type Time = host.Time

// Common durations.
const (
	Nanosecond  = host.Nanosecond
	Microsecond = host.Microsecond
	Millisecond = host.Millisecond
	Second      = host.Second
)
