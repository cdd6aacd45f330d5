package wire

import (
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
)

// DrawView brings the files that a rank sees of its node up to date.
var DrawView = define[None, None]("draw_view")

// AwaitFence serves a rank of MPI on verbs, with [Publish] and [Lookup]. The request says which
// fence it has come to, and the reply which all ranks have.
var AwaitFence = define[Fence, Fence]("fence")

// Fence numbers a rank's fences from 1.
type Fence struct{ Number int }

// The calls behind /dev/infiniband/rdma_cm, to which librdmacm writes its commands. The reply of
// OpenCM brings a descriptor that is readable while an event waits.
var (
	OpenCM       = define[None, Object]("open_cm")
	CloseCM      = define[Object, Closed]("close_cm") // a channel, an ID or a membership
	NextCMEvent  = define[Object, CMEvent]("next_cm_event")
	CreateID     = define[NewID, Object]("create_id")
	MigrateID    = define[Migration, Closed]("migrate_id")
	SetOption    = define[IDOption, None]("set_option")
	BindAddr     = define[IDAddresses, None]("bind_addr")
	Listen       = define[IDNumber, None]("listen") // with the backlog
	ResolveAddr  = define[IDAddresses, None]("resolve_addr")
	ResolveRoute = define[Object, None]("resolve_route")
	QueryRoute   = define[Object, Route]("query_route")
	InitQPAttr   = define[IDNumber, QPChange]("init_qp_attr") // with the state
	Connect      = define[Handshake, None]("connect")
	Accept       = define[Handshake, None]("accept")
	Reject       = define[Handshake, None]("reject")
	Establish    = define[Object, None]("establish")
	NotifyID     = define[Object, None]("notify_id")
	Disconnect   = define[Object, None]("disconnect")
	JoinGroup    = define[NewMembership, Object]("join_group")
)

// The messages of those calls. Private data follows as a slice.
type (
	// SocketAddress has an IPv4 address in the first bytes of IP. Its family is 0 if there is none.
	SocketAddress struct {
		Family, Port uint16
		IP           [16]byte
	}
	NewID struct {
		Channel Handle
		Cookie  uint64
		Space   emu.PortSpace
		Type    verbs.QPType
	}
	Migration struct{ ID, Channel Handle }
	IDNumber  struct {
		ID     Handle
		Number int
	}
	IDOption struct {
		ID                 Handle
		Level, Name, Value int
	}
	IDAddresses struct {
		ID                  Handle
		Source, Destination SocketAddress
	}
	Route struct {
		emu.Route

		Source, Destination SocketAddress
	}
	Handshake struct {
		ID     Handle
		Cookie uint64 // of an ID that accepts
		Param  emu.ConnParam
	}
	NewMembership struct {
		ID     Handle
		Cookie uint64
		Group  SocketAddress
	}
	// CMEvent has the cookie of its ID or membership. So has its handle, unless it offers a new ID.
	CMEvent struct {
		Type     emu.CMEventType
		Status   int
		Cookie   uint64
		Handle   Handle
		Datagram bool
		Path     verbs.AHAttr
		Param    emu.ConnParam
	}
)
