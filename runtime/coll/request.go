package coll

import (
	"fmt"

	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
)

// Request describes a collective, in the same words on all ranks.
type Request struct {
	Op schedule.Op
	// Bytes is the whole buffer, or one block if the op is blockwise.
	Bytes int64
	Root  int
	// Reducer is needed where the op reduces.
	Reducer *datatype.Reducer
	// Elem is the size of an element where there is no Reducer to give it. 0 is 1.
	Elem int64
	// Algorithm is a name, [Hierarchical], [OpenMPI], or [Auto], as "" is.
	Algorithm string
	// Radix, if given, replaces the parameters' radices, at every level.
	Radix []int
	// Segment, unless 0, cuts the message into pipelined pieces of that size.
	Segment int64
	// Unequal says that the blocks differ in size. Bytes is then the rank's own.
	Unequal bool
	// SizesOnly says that no buffer has memory behind it.
	SizesOnly bool
	// Undisturbed promises that no fault or noise changes the pace of a rank.
	Undisturbed bool
}

// RequestError is a request that cannot be served. Field is algorithm, radix, root or bytes.
type RequestError struct{ Field, Cause string }

func (e *RequestError) Error() string { return e.Cause }

func refuse(field, format string, args ...any) error {
	return &RequestError{Field: field, Cause: fmt.Sprintf(format, args...)}
}

func (r *Request) ordered() bool { return r.Op.Reduces() && r.Reducer.Ordered }

// unsuited says why an algorithm cannot serve the request, or "".
func (r *Request) unsuited(a *schedule.Algorithm) string {
	switch {
	case r.ordered() && !a.KeepsOrder:
		return "does not fold in rank order, which an operator that does not commute needs"
	case r.Unequal && !a.UnequalBlocks:
		return "needs equal blocks"
	}
	return ""
}

func (r *Request) unsuitedHierarchy() string { return r.unsuited(&schedule.Algorithm{}) }
