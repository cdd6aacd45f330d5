package sm

import "github.com/simrun/simrun/runtime/param"

// Settings are the transport's parameters.
type Settings struct {
	Priority                        int
	EagerLimit, RendezvousThreshold int64
	// Bandwidth is the copy rate in bytes per second.
	Bandwidth  float64
	Directory  string
	SingleCopy bool
}

const defaultBandwidth = 12179 << 20

var (
	priority = param.Int{Key: "shm.priority", Default: 30, Max: 100,
		Help: "Priority of the shared-memory transport: by default above verbs and below PSM2, which has its own."}
	eagerLimit = param.Bytes{Key: "shm.eager_limit", Default: 8 << 10, Max: 16 << 20, Env: []string{"MV2_SMP_EAGERSIZE"},
		Help: "Larger messages within a node wait for a matching receive."}
	rendezvousThreshold = param.Bytes{Key: "shm.rendezvous_threshold", Max: 16 << 20,
		Help: "A blocking send below this size is eager even above shm.eager_limit, in fragments of that size. UCX has 256KiB."}
	bandwidth = param.Bandwidth{Key: "shm.bandwidth", Default: defaultBandwidth, Min: 1, Unset: "auto", Env: []string{"UCX_SM_BW"},
		Help: "Rate of a copy within a node, for clusters whose costs give none."}
	directory = param.Text{Key: "shm.directory", Default: "/dev/shm", Path: true,
		Help: "File system in which real segments take their space."}
	singleCopy = param.Bool{Key: "shm.single_copy", Default: true, Env: []string{"MV2_SMP_USE_CMA"},
		Help: "Reads large messages straight from the sender's memory, where the kernel allows it."}
)

// Params returns the transport's declarations.
func Params() []param.Decl {
	return []param.Decl{priority, eagerLimit, rendezvousThreshold, bandwidth, directory, singleCopy}
}

// ReadSettings reads the values of [Params].
func ReadSettings(v *param.Values) Settings {
	return Settings{
		Priority: priority.Get(v), EagerLimit: eagerLimit.Get(v), RendezvousThreshold: rendezvousThreshold.Get(v),
		Bandwidth: bandwidth.Get(v),
		Directory: directory.Get(v), SingleCopy: singleCopy.Get(v),
	}
}
