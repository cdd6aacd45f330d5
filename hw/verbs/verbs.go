// Package verbs is libibverbs as Go interfaces. Package ibv implements them on the
// real library and package emu on the fabric model, so code written against them
// runs on both. Names, numeric values and rules are those of libibverbs.
//
// # Blocking and threads
//
// Only [Channel.Wait] may block. Posting and polling take slices, keep none of them,
// and allocate nothing unless they fail. A Library and all that is made from it belong
// to one goroutine at a time.
//
// # Memory
//
// A device reads and writes registered memory long after the call that named it.
// [PD.RegMR] therefore pins its slice until the region is closed; the slice may be on
// the Go heap or mapped. [PD.AllocMR] maps memory outside the heap, which suits pools
// of buffers: the collector never sees it, and the emulation backs it on first touch.
// Work requests name memory by address and key ([Span]), never by Go pointer, except
// for inline data, which is copied before the post returns.
//
// # Extended verbs
//
// Windows, XRC, multicast and the like are methods of [ContextEx], [PDEx], [MREx], [CQEx] and [QPEx].
// The objects of both implementations have them: assert the type, as in pd.(verbs.PDEx).
//
// # Errors
//
// Every error is an [*Error] that wraps a [syscall.Errno].
package verbs

import "time"

// Library is one process's libibverbs.
type Library interface {
	// Devices lists the devices, whether or not they can be opened. None is no error.
	Devices() ([]Device, error)
	// Open opens the device of that name.
	Open(name string) (Context, error)
}

// Context is an open device. Its ports are numbered from 1.
type Context interface {
	QueryDevice() (DeviceAttr, error)
	QueryPort(port int) (PortAttr, error)
	// QueryGID fails with ENODATA for an empty entry, and EINVAL beyond the table.
	QueryGID(port, index int) (GIDEntry, error)

	AllocPD() (PD, error)
	CreateChannel() (Channel, error)
	// CreateCQ makes a queue of at least so many entries. The channel may be nil.
	CreateCQ(entries int, channel Channel, vector int) (CQ, error)

	// NextEvent takes and acknowledges the oldest asynchronous event, if there is one.
	// On a real device it is a system call.
	NextEvent() (AsyncEvent, bool)
	// Close releases the device. Close what was made from it first.
	Close() error
}

// PD is a protection domain.
type PD interface {
	// RegMR registers buf, and pins it until the region is closed.
	RegMR(buf []byte, access Access) (MR, error)
	// AllocMR maps and registers size bytes of zeros. Closing the region unmaps them.
	AllocMR(size int, access Access) (MR, error)
	CreateQP(init QPInit) (QP, error)
	CreateSRQ(attr SRQAttr) (SRQ, error)
	CreateAH(attr AHAttr) (AH, error)
	// Close fails with EBUSY while anything made from the domain is open.
	Close() error
}

// MR is a registered memory region.
type MR interface {
	// Bytes returns the memory, which is valid until Close.
	Bytes() []byte
	// Addr returns the address of the first byte, as [Address] gives it.
	Addr() uint64
	LKey() uint32
	RKey() uint32
	Close() error
}

// CQ is a completion queue. One completion more than it holds breaks it for good.
type CQ interface {
	// Poll moves up to len(into) completions out of the queue, and returns how many.
	Poll(into []WC) (int, error)
	// Notify asks for one event on the queue's channel at the next completion, or at
	// the next solicited or failed one. Poll again afterwards: not every device raises
	// one for those already queued.
	Notify(solicitedOnly bool) error
	// Size returns how many entries the queue holds.
	Size() int
	// Close fails with EBUSY while a queue pair uses the queue.
	Close() error
}

// Channel is a completion channel.
//
// A rank that never blocks sleeps like this on either side: Notify, Poll until empty,
// Wait, Next; and if Next has nothing, return to the driver.
type Channel interface {
	// Next takes and acknowledges the oldest event, if there is one.
	Next() (CQ, bool)
	// Wait sleeps until an event is ready or about limit has passed. It may return
	// early: an emulated rank that cannot block returns at once, is parked by its
	// driver, and is woken by the event.
	Wait(limit time.Duration) error
	// Close fails with EBUSY while a completion queue uses the channel.
	Close() error
}

// QP is a queue pair.
type QP interface {
	Num() uint32
	// Cap returns the capacities granted, which are at least those asked for.
	Cap() QPCap
	// Modify applies the attributes in mask, all or none.
	Modify(attr QPAttr, mask QPMask) error
	Query() (QPAttr, error)
	// PostSend queues requests in order and returns how many it took. With an error,
	// that is the index of the one refused. A full queue gives ENOMEM; a slot is free
	// again once its own completion, or a later one, has been polled.
	PostSend(wrs []SendWR) (int, error)
	// PostRecv is as PostSend, for receives.
	PostRecv(wrs []RecvWR) (int, error)
	// Cause says why the pair failed, as in "link leaf1:7 down since 40 µs", or what
	// its oldest request is held up by. A real device does not know, and gives "".
	Cause() string
	Close() error
}

// SRQ is a shared receive queue.
type SRQ interface {
	// PostRecv is as [QP.PostRecv].
	PostRecv(wrs []RecvWR) (int, error)
	// SetLimit asks for one [EventSRQLimitReached] when fewer than limit receives remain.
	SetLimit(limit int) error
	Query() (SRQAttr, error)
	// Close fails with EBUSY while a queue pair uses the queue.
	Close() error
}

// AH is an address handle: the destination of datagrams.
type AH interface {
	Attr() AHAttr
	Close() error
}
