package verbs

// AsyncEvent is something that happened outside any completion. Of the other
// fields, the one that its Type concerns is set.
type AsyncEvent struct {
	Type EventType
	CQ   CQ
	QP   QP
	SRQ  SRQ
	Port int
}

// EventType is the kind of an asynchronous event. It prints as in "CQ_ERR".
type EventType int

// The events.
const (
	EventCQErr           EventType = 0
	EventQPFatal         EventType = 1
	EventQPReqErr        EventType = 2
	EventQPAccessErr     EventType = 3
	EventCommEst         EventType = 4
	EventSQDrained       EventType = 5
	EventDeviceFatal     EventType = 8
	EventPortActive      EventType = 9
	EventPortErr         EventType = 10
	EventSRQErr          EventType = 14
	EventSRQLimitReached EventType = 15
	EventLastWQEReached  EventType = 16
)

func (t EventType) String() string {
	return nameOf(int(t), `CQ_ERR QP_FATAL QP_REQ_ERR QP_ACCESS_ERR COMM_EST SQ_DRAINED PATH_MIG PATH_MIG_ERR DEVICE_FATAL
		PORT_ACTIVE PORT_ERR LID_CHANGE PKEY_CHANGE SM_CHANGE SRQ_ERR SRQ_LIMIT_REACHED QP_LAST_WQE_REACHED
		CLIENT_REREGISTER GID_CHANGE WQ_FATAL`)
}
