// Package hfi1 is the interface to Omni-Path adapters through the PSM2 library:
// discovery, endpoints and the matched queue. The library owns matching and
// rendezvous, and carries traffic within a node too.
package hfi1

import (
	"time"

	"github.com/simrun/simrun/hw/host"
)

// Loader loads the library for one rank. Its error says in one line why there is none.
type Loader func() (Library, error)

// Version is a version of the PSM2 programming interface.
type Version struct{ Major, Minor int }

// Capability is a set of optional features of the library.
type Capability uint64

// The capabilities.
const (
	// MultiEndpoint is PSM2_MULTI_EP_CAP.
	MultiEndpoint Capability = 1 << iota
	// RefCount is PSM2_LIB_REFCOUNT_CAP: Init and Finalize nest.
	RefCount
)

// RefCountRelease is the first release of libpsm2 that has [RefCount].
const RefCountRelease = "11.2.173"

// Library is one rank's libpsm2. It reads the PSM2_ variables, PSM2_DEVICES among
// them, from the rank's environment. Its failures are of type [*Error].
type Library interface {
	// Capabilities may be called before Init.
	Capabilities() Capability
	// Init makes the library return its errors instead of ending the process,
	// starts it with the version that it was compiled against, and returns its own.
	// A failed Init fails for good, and so does one after the last Finalize.
	Init() (Version, error)
	// Open opens the rank's endpoint; there is one at a time. It takes a share of a
	// hardware context if PSM2_DEVICES is unset or includes hfi.
	Open(o Options) (Endpoint, error)
	// Finalize undoes one Init that succeeded.
	Finalize() error
}

// JobKey is the same on all ranks of a job, and differs between jobs.
type JobKey [16]byte

// Options are the settings of an endpoint.
type Options struct {
	Key JobKey
	// LocalRank and LocalRanks place the rank among those of its node, by which
	// hardware contexts are shared out. LocalRanks must be at least 1.
	LocalRank, LocalRanks int
	// EagerLimit and ShmEagerLimit are the largest messages that do not wait for a
	// matching receive, to another node and within one. 0 leaves the library's own.
	EagerLimit, ShmEagerLimit int64
	// ThreadSafe lets several goroutines use the queue at once, at the cost of a lock.
	ThreadSafe bool
}

// The library's own eager limits, in bytes.
const (
	DefaultEagerLimit    = 64000
	DefaultShmEagerLimit = 16000
)

// Address is an endpoint's identifier, its epid. It is never 0.
type Address uint64

// Endpoint is a rank's attachment to the fabric.
type Endpoint interface {
	// Address is what the other ranks connect to.
	Address() Address
	// Connect connects to every address that is not 0, the rank's own included, and
	// keeps the slice without changing it. The queue names a peer by its index there.
	// Peers answer only while they connect or poll. If one has not done so within
	// timeout, the error has the code [Timeout]; its Peer is the first that failed.
	Connect(peers []Address, timeout time.Duration) error
	// Queue returns the endpoint's matched queue.
	Queue() Queue
	// Close drops unfinished requests and gives the context back. It is safe twice.
	Close() error
}

// Queue is a matched queue. A tag's Source must be its sender's index. A message
// is at most [MaxMessage] bytes long, and one to a peer that is not connected is an error.
type Queue interface {
	host.Endpoint
	// Stats reads the counters.
	Stats() Stats
}

// MaxMessage is the size of the largest message, in bytes.
const MaxMessage = 1<<32 - 1

// Stats are the counters of a matched queue, the fields of psm2_mq_stats.
type Stats struct {
	RxUserBytes, RxUserNum     uint64 // arrived to find a receive posted
	RxSysBytes, RxSysNum       uint64 // arrived unexpected
	TxNum                      uint64
	TxEagerNum, TxEagerBytes   uint64
	TxRndvNum, TxRndvBytes     uint64
	TxShmNum, RxShmNum         uint64 // within the node
	RxSysbufNum, RxSysbufBytes uint64 // buffers taken for unexpected messages
}

// Counter is one field of [Stats] under the library's name for it.
type Counter struct {
	Name  string
	Value uint64
}

// Counters lists the fields in the library's order.
func (s Stats) Counters() []Counter {
	return []Counter{
		{"rx_user_bytes", s.RxUserBytes}, {"rx_user_num", s.RxUserNum},
		{"rx_sys_bytes", s.RxSysBytes}, {"rx_sys_num", s.RxSysNum},
		{"tx_num", s.TxNum},
		{"tx_eager_num", s.TxEagerNum}, {"tx_eager_bytes", s.TxEagerBytes},
		{"tx_rndv_num", s.TxRndvNum}, {"tx_rndv_bytes", s.TxRndvBytes},
		{"tx_shm_num", s.TxShmNum}, {"rx_shm_num", s.RxShmNum},
		{"rx_sysbuf_num", s.RxSysbufNum}, {"rx_sysbuf_bytes", s.RxSysbufBytes},
	}
}
