// Package psm is the Omni-Path transport. It sets libpsm2 up as Open MPI's PSM2 MTL
// does; the library's matched queue then serves as the endpoint.
package psm

import (
	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/param"
)

// Settings are the transport's parameters.
type Settings struct {
	Priority                  int
	ConnectTimeout            host.Time
	EagerLimit, ShmEagerLimit int64
	Root                      string
	CUDA, ThreadSafe          bool
}

var (
	priority = param.Int{Key: "psm2.priority", Default: 40, Max: 100, Env: []string{"OMPI_MCA_mtl_psm2_priority"},
		Help: "Priority of PSM2. When it is chosen it carries all point-to-point traffic, within nodes too."}
	connectTimeout = param.Duration{Key: "psm2.connect_timeout", Default: 180 * host.Second, Min: host.Microsecond, Max: 86400 * host.Second, Bare: host.Second,
		Env: []string{"OMPI_MCA_mtl_psm2_connect_timeout"}, Help: "How long start-up waits for the other endpoints; at least half a second for each."}
	eagerLimit = param.Bytes{Key: "psm2.eager_limit", Default: hfi1.DefaultEagerLimit, Min: 1, Max: hfi1.MaxMessage, Env: []string{"PSM2_MQ_RNDV_HFI_THRESH"},
		Help: "Larger messages to another node wait for a matching receive."}
	shmEagerLimit = param.Bytes{Key: "psm2.shm_eager_limit", Default: hfi1.DefaultShmEagerLimit, Min: 1, Max: hfi1.MaxMessage, Env: []string{"PSM2_MQ_RNDV_SHM_THRESH"},
		Help: "Larger messages within a node wait for a matching receive."}
	root = param.Text{Key: "psm2.root", Default: "/", Path: true,
		Help: "Folder whose dev and sys are searched for Omni-Path devices."}
	cuda = param.Bool{Key: "psm2.cuda", Env: []string{"OMPI_MCA_mtl_psm2_cuda"},
		Help: "Sets PSM2_CUDA=1 on hosts with the nvidia module, unless it is set already."}
	threadSafe = param.Bool{Key: "psm2.thread_safe", Env: []string{"OMPI_MCA_mtl_psm2_thread_safe"},
		Help: "Lets several threads use the matched queue at once."}
)

// Params returns the transport's declarations.
func Params() []param.Decl {
	return []param.Decl{priority, connectTimeout, eagerLimit, shmEagerLimit, root, cuda, threadSafe}
}

// DeviceParams returns those of [Params] that matter only once a device is open.
func DeviceParams() []param.Decl { return []param.Decl{connectTimeout, threadSafe} }

// ReadSettings reads the values of [Params].
func ReadSettings(v *param.Values) Settings {
	return Settings{
		Priority: priority.Get(v), ConnectTimeout: connectTimeout.Get(v),
		EagerLimit: eagerLimit.Get(v), ShmEagerLimit: shmEagerLimit.Get(v),
		Root: root.Get(v), CUDA: cuda.Get(v), ThreadSafe: threadSafe.Get(v),
	}
}
