package wire

import (
	"sync/atomic"

	"github.com/simrun/simrun/hw/verbs"
)

// The calls of libibverbs. The replies of Open and CreateChannel bring a descriptor that is
// readable while an event waits.
var (
	Unsupported   = define[Feature, None]("unsupported")
	Devices       = define[None, DeviceList]("devices")
	Open          = define[DeviceName, Opened]("open")
	Close         = define[Owned, Closed]("close")
	QueryDevice   = define[Object, verbs.DeviceAttr]("query_device")
	QueryPort     = define[PortQuery, verbs.PortAttr]("query_port")
	QueryGID      = define[GIDQuery, verbs.GIDEntry]("query_gid")
	QueryPKey     = define[GIDQuery, PKeyEntry]("query_pkey")
	NextEvent     = define[Object, Event]("next_event")
	AllocPD       = define[Object, Object]("alloc_pd")
	RegMR         = define[NewMR, Registered]("reg_mr")
	CreateAH      = define[NewAH, Object]("create_ah")
	CreateChannel = define[Object, Object]("create_channel")
	NextCQEvent   = define[Object, Event]("next_cq_event")
	CreateCQ      = define[NewCQ, CreatedCQ]("create_cq")
	Poll          = define[PollCQ, Polled]("poll")
	Notify        = define[ArmCQ, None]("notify")
	CreateSRQ     = define[NewSRQ, CreatedSRQ]("create_srq")
	SetLimit      = define[ArmSRQ, None]("set_limit")
	QuerySRQ      = define[Object, verbs.SRQAttr]("query_srq")
	CreateQP      = define[NewQP, CreatedQP]("create_qp")
	ModifyQP      = define[QPChange, None]("modify_qp")
	QueryQP       = define[Object, verbs.QPAttr]("query_qp")
	PostSend      = define[SendList, Posted]("post_send")
	PostRecv      = define[RecvList, Posted]("post_recv")
	WatchMappings = define[Userfault, None]("watch_mappings")
	ReregMR       = define[MRChange, None]("rereg_mr")
	AllocMW       = define[NewMW, Registered]("alloc_mw")
	ResizeCQ      = define[CreatedCQ, CreatedCQ]("resize_cq")
	Clock         = define[Object, Ticks]("clock")
	Multicast     = define[Membership, None]("multicast")
	OpenXRCD      = define[NewXRCD, Object]("open_xrcd")
	CreateXRCSRQ  = define[NewXRCSRQ, CreatedSRQ]("create_xrc_srq")
	OpenXRCQP     = define[XRCPair, CreatedQP]("open_xrc_qp")
)

const (
	// MostPolled bounds the completions of one reply.
	MostPolled = 256
	// BoardQueues is how many counts a [Board] has.
	BoardQueues = 1022
)

// Board is the page of a verbs process, which spares its empty polls a request. The
// process can write anything there, so no value on it decides more than a wake-up, or that its own job has stalled.
type Board struct {
	// News changes with each completion, event or write to the process. A thread that waits for that sets Asleep.
	News, Asleep atomic.Uint32
	// Pollers holds the ids of threads that have polled an empty queue, each modulo its length, until simrun takes them.
	Pollers [61]atomic.Uint32
	// Completions counts by a queue's handle, modulo its length.
	Completions [BoardQueues]atomic.Uint32
}

// Handle names an object to its process. No two in a job are equal, so one that a forked
// child inherits names nothing. None is 0.
type Handle uint32

// The messages of those calls. A cookie is the address of the library's structure, which events give back.
type (
	Feature    struct{ Name string }
	DeviceName struct{ Name string }
	DeviceList struct{ Devices []verbs.Device }
	Object     struct{ Handle Handle }
	Owned      struct{ Context, Handle Handle }
	Opened     struct {
		Handle      Handle
		CompVectors int
	}
	// Closed counts the events that were taken for an object, and must be acknowledged.
	Closed struct{ AsyncEvents, CompletionEvents uint32 }

	PortQuery struct {
		Context Handle
		Port    int
	}
	PKeyEntry struct{ Key uint16 }
	GIDQuery  struct {
		PortQuery

		Index int
	}
	Event struct {
		Type   verbs.EventType
		Cookie uint64
		Port   int
	}

	NewMR struct {
		PD                  Handle
		Start, Length, IOVA uint64
		Access              verbs.Access
	}
	Registered struct {
		Handle     Handle
		LKey, RKey uint32
	}
	MRChange struct {
		NewMR

		MR Handle
		// Moved says that the memory changes too.
		Moved bool
	}
	// Userfault is the process's userfaultfd, or why it has none.
	Userfault struct{ FD, Error int }
	NewMW     struct {
		PD   Handle
		Type verbs.MWType
	}
	NewAH struct {
		PD   Handle
		Path verbs.AHAttr
	}

	NewCQ struct {
		Context, Channel Handle
		Cookie           uint64
		Entries, Vector  int
		Timestamps       bool
	}
	CreatedCQ struct {
		Handle  Handle
		Entries int
	}
	Ticks  struct{ Ticks uint64 }
	PollCQ struct {
		CQ   Handle
		Most int
	}
	Polled struct {
		// Drained says that the queue is empty for as long as the board has Count for it.
		Drained     bool
		Count       uint32
		Completions []verbs.WC
	}
	ArmCQ struct {
		CQ            Handle
		SolicitedOnly bool
	}

	NewSRQ struct {
		PD     Handle
		Cookie uint64
		Attr   verbs.SRQAttr
	}
	CreatedSRQ struct {
		Handle Handle
		Attr   verbs.SRQAttr
		Number uint32 // for XRC
	}
	ArmSRQ struct {
		SRQ   Handle
		Limit int
	}

	NewQP struct {
		verbs.QPInit

		PD, SendCQ, RecvCQ, SRQ Handle
		Cookie                  uint64
	}
	CreatedQP struct {
		Handle Handle
		Number uint32
		Cap    verbs.QPCap
	}
	QPChange struct {
		QP   Handle
		Mask verbs.QPMask
		Attr verbs.QPAttr
	}

	Membership struct {
		QP     Handle
		Group  verbs.GID
		LID    uint16
		Attach bool
	}

	NewXRCD struct {
		verbs.XRCDInit

		Context Handle
	}
	NewXRCSRQ struct {
		NewSRQ

		XRCD, CQ Handle
	}
	// XRCPair asks for a new receiving pair, or for the one with that number.
	XRCPair struct {
		XRCD   Handle
		Cookie uint64
		Create bool
		Number uint32
	}

	SendList struct {
		QP Handle
		// Whole asks that all requests be taken, or none.
		Whole    bool
		Requests []SendWR
	}
	SendWR struct {
		verbs.SendWR

		AH, MW, MR Handle
	}
	RecvList struct {
		// Queue is a queue pair or a shared receive queue.
		Queue    Handle
		Requests []verbs.RecvWR
	}
	Posted struct{ Taken int }
)
