package verbs

import "unsafe"

// SGE is a span of registered memory.
type SGE struct {
	Addr         uint64
	Length, LKey uint32
}

// Address returns the address by which work requests name b, once it is registered.
// It differs from run to run, also on the emulation.
func Address(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }

// Span returns the n bytes of mr from offset off.
func Span(mr MR, off, n int) SGE {
	return SGE{Addr: mr.Addr() + uint64(off), Length: uint32(n), LKey: mr.LKey()}
}

// Opcode is what a send request does.
type Opcode int32

// The operations.
const (
	OpWrite Opcode = iota
	OpWriteImm
	OpSend
	OpSendImm
	OpRead
	OpCompareSwap
	OpFetchAdd
	OpLocalInv
	OpBindMW
	OpSendInv
)

func (o Opcode) String() string {
	return nameOf(int(o), `RDMA_WRITE RDMA_WRITE_WITH_IMM SEND SEND_WITH_IMM RDMA_READ ATOMIC_CMP_AND_SWP ATOMIC_FETCH_AND_ADD
		LOCAL_INV BIND_MW SEND_WITH_INV`)
}

// SendFlags is a set of ibv_send_flags.
type SendFlags uint32

// The flags.
const (
	// SendFence holds the request until earlier reads and atomics have completed.
	SendFence SendFlags = 1 << iota
	// SendSignaled asks for a completion. A request that fails always gives one.
	SendSignaled
	SendSolicited
	// SendInline takes the payload from [SendWR.Inline] instead of the SGEs.
	SendInline
)

// SendWR is a request for a send queue.
type SendWR struct {
	ID     uint64
	Opcode Opcode
	Flags  SendFlags
	SGEs   []SGE
	Inline []byte // need not be registered, and is free again when the post returns
	Imm    uint32 // in host order

	// The target of a write, read or atomic. RKey is also the key to invalidate, or to give a window.
	RKey       uint32
	RemoteAddr uint64
	// CompareAdd is what an atomic compares with or adds.
	CompareAdd, Swap uint64

	// The destination of a datagram.
	AH                    AH
	RemoteQPN, RemoteQKey uint32

	// RemoteSRQN names, on XRC, the queue that receives and whose domain has the target.
	RemoteSRQN uint32
	// Bind is for OpBindMW.
	Bind Bind
}

// RecvWR is a request for a receive queue.
type RecvWR struct {
	ID   uint64
	SGEs []SGE
}

// GRHSize is the room that a datagram's receive keeps before the payload.
const GRHSize = 40

// WC is a work completion. Unless it succeeded, only ID, Status and QPNum are valid.
type WC struct {
	ID      uint64
	Status  Status
	Opcode  WCOpcode
	Flags   WCFlags
	ByteLen uint32
	Imm     uint32 // in host order; with WCWithInv, the key that was invalidated
	QPNum   uint32
	SrcQP   uint32 // of a datagram
	SLID    uint16 // of a datagram
	SL      uint8  // of a datagram
	// Timestamp is the device's clock at the completion, on a queue from [ContextEx.CreateTimestampCQ].
	Timestamp uint64
}

// WCOpcode is the kind of request that completed.
type WCOpcode int32

// The kinds of completion.
const (
	WCSend WCOpcode = iota
	WCWrite
	WCRead
	WCCompareSwap
	WCFetchAdd
	WCBindMW
	WCLocalInv

	WCRecv         WCOpcode = 128
	WCRecvWriteImm WCOpcode = 129
)

// WCFlags is a set of ibv_wc_flags.
type WCFlags uint32

// The flags.
const (
	WCWithGRH WCFlags = 1 << iota
	WCWithImm
	_
	WCWithInv
)

// Status is how a request ended. It prints as in "RETRY_EXC_ERR".
type Status int32

// The statuses.
const (
	Success      Status = 0
	LocLenErr    Status = 1
	LocQPOpErr   Status = 2
	LocProtErr   Status = 4
	WRFlushErr   Status = 5
	MWBindErr    Status = 6
	BadRespErr   Status = 7
	LocAccessErr Status = 8
	RemInvReqErr Status = 9
	RemAccessErr Status = 10
	RemOpErr     Status = 11
	RetryExcErr  Status = 12
	RNRRetryErr  Status = 13
	FatalErr     Status = 19
	GeneralErr   Status = 21
)

func (s Status) String() string {
	return nameOf(int(s), `SUCCESS LOC_LEN_ERR LOC_QP_OP_ERR LOC_EEC_OP_ERR LOC_PROT_ERR WR_FLUSH_ERR MW_BIND_ERR
		BAD_RESP_ERR LOC_ACCESS_ERR REM_INV_REQ_ERR REM_ACCESS_ERR REM_OP_ERR RETRY_EXC_ERR RNR_RETRY_EXC_ERR
		LOC_RDD_VIOL_ERR REM_INV_RD_REQ_ERR REM_ABORT_ERR INV_EECN_ERR INV_EEC_STATE_ERR FATAL_ERR RESP_TIMEOUT_ERR GENERAL_ERR`)
}
