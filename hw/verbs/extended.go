package verbs

// ContextEx is a context with the verbs that not every device has. One that lacks them gives EOPNOTSUPP.
type ContextEx interface {
	Context
	// CreateTimestampCQ is CreateCQ for a queue that fills in [WC.Timestamp].
	CreateTimestampCQ(entries int, channel Channel, vector int) (CQ, error)
	// Clock reads the clock of the timestamps.
	Clock() (uint64, error)
	OpenXRCD(init XRCDInit) (XRCD, error)
}

// PDEx is a protection domain that has windows.
type PDEx interface {
	PD
	AllocMW(t MWType) (MW, error)
}

// MREx is a region that can be changed.
type MREx interface {
	MR
	// Rereg gives the region other rights and, unless they are nil, another domain and other
	// memory. Its keys may change. What AllocMR has mapped cannot be replaced.
	Rereg(pd PD, buf []byte, access Access) error
}

// CQEx is a completion queue that can be resized.
type CQEx interface {
	CQ
	// Resize keeps the completions, and fails with EINVAL if they would not fit.
	Resize(entries int) error
}

// QPEx is a queue pair that can bind windows of type 1, and join multicast groups.
type QPEx interface {
	QP
	// BindMW posts a request with only ID, Flags and Bind, and gives the window a new key.
	BindMW(wr *SendWR) error
	// AttachMcast has a datagram pair receive what is sent to a group, at [McastQPN].
	// The pair cannot be closed until it is detached.
	AttachMcast(group GID, lid uint16) error
	DetachMcast(group GID, lid uint16) error
}

// McastQPN is the destination of a datagram for a multicast group.
const McastQPN = 0xffffff

// MW is a memory window: a key that gives peers part of a region, and is cheap to revoke.
type MW interface {
	Type() MWType
	// RKey returns the key of the latest bind that was posted.
	RKey() uint32
	Close() error
}

// MWType says how a window is bound.
type MWType int

const (
	// MWType1 is bound by [QPEx.BindMW] for all pairs of its domain. A bind of no bytes revokes it.
	MWType1 MWType = 1
	// MWType2 is bound by OpBindMW for that pair alone. OpLocalInv or the peer's OpSendInv revokes it.
	MWType2 MWType = 2
)

// Bind is what a window is to show. The region needs [AccessMWBind].
type Bind struct {
	MW           MW
	MR           MR
	Addr, Length uint64
	Access       Access
}

// NextKey returns a window's next key. Only the last byte is the user's to choose.
func NextKey(key uint32) uint32 { return key&^0xff | (key+1)&0xff }

// XRCDInit says which XRC domain to open.
type XRCDInit struct {
	// File is by what a node's processes share a domain. On a real device it must exist;
	// the emulation only compares the names. With none, the domain is the caller's own.
	File string
	// Create makes the domain if there is none, and Exclusive then refuses one that there is.
	Create, Exclusive bool
}

// XRCD is an XRC domain. Each of its receiving pairs serves all of its shared receive queues,
// so one connection reaches every process of a node.
type XRCD interface {
	// CreateSRQ makes a queue whose receives complete on cq.
	CreateSRQ(pd PD, cq CQ, attr SRQAttr) (XRCSRQ, error)
	// CreateQP makes a pair of the type XRCRecv. It lasts until all who have it open have closed it.
	CreateQP() (QP, error)
	OpenQP(number uint32) (QP, error)
	// Close fails with EBUSY while anything made from it is open.
	Close() error
}

// XRCSRQ is a shared receive queue that senders name in [SendWR.RemoteSRQN].
type XRCSRQ interface {
	SRQ
	Num() uint32
}
