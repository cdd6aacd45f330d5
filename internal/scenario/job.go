package scenario

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/model"
)

// MaxRanks is the largest job.
const MaxRanks = 1 << 24

// Job describes the ranks. [Scenario.Place] says where each runs.
type Job struct {
	Ranks        int               `yaml:"ranks" min:"1" max:"16777216" help:"Number of ranks. By default one for every slot."`
	RanksPerNode []int             `yaml:"ranks_per_node" help:"Slots: a number, or a list with one for each of the job's nodes. By default one per core."`
	MapBy        MapBy             `yaml:"map_by" choices:"core,cache,numa,socket,node" default:"core" help:"core fills a socket, then the next, then the next node; socket alternates sockets until the node's slots are full, and cache and numa do so with caches and NUMA domains; node deals ranks round the nodes, and on each alternates sockets."`
	Nodes        int               `yaml:"nodes" min:"1" max:"2097152" help:"How many nodes the job takes, of those that it may use. By default all."`
	Allocation   Allocation        `yaml:"allocation" choices:"first,scattered" default:"first" help:"Which nodes those are: the first, or some drawn by the seed, as on a busy machine."`
	Hosts        string            `yaml:"hosts" help:"The job's nodes in order, as a host list such as n[001-096]. Names are the topology's, else node0, node1 and so on. By default every node that no neighbor has."`
	Hostfile     string            `yaml:"hostfile" path:"true" help:"The same from a file with a host on each line. slots=N, :N or repeating a host gives its slots."`
	Env          map[string]string `yaml:"env" help:"The ranks' environment."`
	Containers   []Container       `yaml:"containers" maxlen:"4096" help:"Each entry is one container on each node that it touches."`
	Compute      Charging          `yaml:"compute" choices:"measured,none" default:"measured" help:"Under mpirun, whether the program's own computation takes its CPU time, or none. With none a run replays exactly, so that is the default of simrun test."`
	ComputeScale float64           `yaml:"compute_scale" min:"0.000001" max:"1000000" default:"1" help:"What measured computation is multiplied by: 0.5 for cores twice as fast as this machine's."`
	StallAfter   host.Time         `yaml:"stall_after" min:"100ms" default:"20s" help:"Under exec and mpirun, the job is ended once all its processes have only waited for this long on the wall clock. Raise it if they wait for something outside the job."`

	// Members is the nodes that the keys above leave the job. Nil means every node.
	Members []Member `yaml:"-"`
}

// Member is a node that the job may use.
type Member struct {
	Node int
	// Slots is what a host file gave, or 0.
	Slots int
}

// MapBy is the order in which ranks take slots.
type MapBy string

// The orders.
const (
	ByCore   MapBy = "core"
	ByCache  MapBy = "cache"
	ByNUMA   MapBy = "numa"
	BySocket MapBy = "socket"
	ByNode   MapBy = "node"
)

// Alternates returns the level whose parts a node's ranks take in turn, as Open MPI binds
// them. It is the node itself if they fill its cores in order.
func (m MapBy) Alternates() ladder.Level {
	switch m {
	case ByCache:
		return ladder.Cache
	case ByNUMA:
		return ladder.NUMA
	case BySocket, ByNode:
		return ladder.Socket
	}
	return ladder.Node
}

// Container sets some ranks apart from the rest of their nodes.
type Container struct {
	Ranks  model.Set `yaml:"ranks" required:"true" help:"The ranks inside, as in \"0-15\"."`
	IPCNS  Namespace `yaml:"ipc_ns" choices:"host,private" default:"host" help:"Its IPC namespace."`
	UserNS Namespace `yaml:"user_ns" choices:"host,private" default:"host" help:"Its user namespace."`
	BootID string    `yaml:"boot_id" help:"The boot id seen inside. By default the node's."`
}

// Namespace is whose namespace a container uses.
type Namespace string

// The namespaces.
const (
	HostNamespace    Namespace = "host"
	PrivateNamespace Namespace = "private"
)

// ContainerOf returns the index of the container that holds rank, or -1.
func (j *Job) ContainerOf(rank int) int {
	for i := range j.Containers {
		if j.Containers[i].Ranks.Contains(rank) {
			return i
		}
	}
	return -1
}

// LookupEnv returns a variable of job.env.
func (j *Job) LookupEnv(name string) (value string, ok bool) {
	value, ok = j.Env[name]
	return value, ok
}
