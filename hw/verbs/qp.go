package verbs

// QPType is the service of a queue pair.
type QPType int

// The services.
const (
	RC QPType = 2 // reliable connection
	UC QPType = 3 // unreliable connection
	UD QPType = 4 // unreliable datagram
	// XRCSend only sends, and needs no RecvCQ. Its peer is an XRCRecv pair, which an [XRCD] makes.
	XRCSend QPType = 9
	XRCRecv QPType = 10
)

// QPInit describes a new queue pair.
type QPInit struct {
	Type           QPType
	SendCQ, RecvCQ CQ
	SRQ            SRQ // or nil
	Cap            QPCap
	SignalAll      bool
}

// QPCap is the size of a pair's queues.
type QPCap struct {
	MaxSendWR, MaxRecvWR   int
	MaxSendSGE, MaxRecvSGE int
	MaxInlineData          int
}

// QPState is the state of a queue pair.
type QPState int

// The states.
const (
	QPReset QPState = iota
	QPInitialized
	QPRTR // ready to receive
	QPRTS // ready to send
	QPSQD // send queue draining or drained
	QPSQE // send queue failed; only unreliable pairs have it
	QPError
)

func (s QPState) String() string { return nameOf(int(s), "RESET INIT RTR RTS SQD SQE ERR") }

// QPAttr holds the attributes of a queue pair. A [QPMask] says which count.
type QPAttr struct {
	State, CurState QPState
	NotifyDrained   bool
	Access          Access
	PKeyIndex       uint16
	Port            int
	QKey            uint32
	AH              AHAttr
	PathMTU         MTU
	DestQPN         uint32
	RQPSN, SQPSN    uint32
	// MaxRdAtomic and MaxDestRdAtomic bound the reads and atomics in flight from and to the pair.
	MaxRdAtomic, MaxDestRdAtomic uint8
	// MinRNRTimer is the code of the wait asked of a sender that finds no receive:
	// 1 is 10 µs, 12 is 640 µs, 31 is 491.52 ms and 0 is 655.36 ms.
	MinRNRTimer uint8
	// Timeout is the wait for an acknowledgement: 4.096 µs << Timeout, or for ever if 0.
	Timeout uint8
	// RetryCount and RNRRetry are at most 7. Only an RNRRetry of 7 is endless.
	RetryCount, RNRRetry uint8
}

// QPMask is a set of ibv_qp_attr_mask bits.
type QPMask uint32

// The attributes.
const (
	MaskState QPMask = 1 << iota
	MaskCurState
	MaskNotifyDrained
	MaskAccess
	MaskPKeyIndex
	MaskPort
	MaskQKey
	MaskAH
	MaskPathMTU
	MaskTimeout
	MaskRetryCount
	MaskRNRRetry
	MaskRQPSN
	MaskMaxRdAtomic
	MaskAltPath
	MaskMinRNRTimer
	MaskSQPSN
	MaskMaxDestRdAtomic
	MaskPathMigState
	MaskCap
	MaskDestQPN
)

// The attributes that each step from RESET to RTS requires. XRC takes those of RC, and UC its MaskRCInit.
const (
	MaskRCInit = MaskState | MaskPKeyIndex | MaskPort | MaskAccess
	MaskRCRTR  = MaskState | MaskAH | MaskPathMTU | MaskDestQPN | MaskRQPSN | MaskMaxDestRdAtomic | MaskMinRNRTimer
	MaskRCRTS  = MaskState | MaskTimeout | MaskRetryCount | MaskRNRRetry | MaskSQPSN | MaskMaxRdAtomic
	MaskUCRTR  = MaskState | MaskAH | MaskPathMTU | MaskDestQPN | MaskRQPSN
	MaskUCRTS  = MaskState | MaskSQPSN
	MaskUDInit = MaskState | MaskPKeyIndex | MaskPort | MaskQKey
	MaskUDRTR  = MaskState
	MaskUDRTS  = MaskState | MaskSQPSN
)

// AHAttr is the path to a port. InfiniBand needs DLID; Ethernet needs Global and DGID.
type AHAttr struct {
	Port int // the local one
	DLID uint16
	SL   uint8

	Global                 bool
	DGID                   GID
	SGIDIndex              int
	HopLimit, TrafficClass uint8
	FlowLabel              uint32
}

// SRQAttr is the size of a shared receive queue, and the limit that is armed, if any.
type SRQAttr struct {
	MaxWR, MaxSGE int
	Limit         int // ignored on creation
}

// Access is a set of ibv_access_flags. Local reading is always allowed.
type Access uint32

// The rights. A region that may be changed remotely also needs AccessLocalWrite.
const (
	AccessLocalWrite Access = 1 << iota
	AccessRemoteWrite
	AccessRemoteRead
	AccessRemoteAtomic
	// AccessMWBind lets windows be bound to a region.
	AccessMWBind
	// AccessZeroBased has peers name a window's bytes by their offsets.
	AccessZeroBased
	// AccessOnDemand leaves a region unpinned: it locks no memory, and follows the process's mappings.
	AccessOnDemand

	// AccessAll is every kind of reading and writing.
	AccessAll = AccessLocalWrite | AccessRemoteWrite | AccessRemoteRead | AccessRemoteAtomic
)
