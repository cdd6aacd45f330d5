package host

import (
	"fmt"
	"io/fs"

	"github.com/simrun/simrun/internal/ladder"
)

// AdapterDistance returns how far a rank is from an adapter, such as mlx5_0. It is that of
// another socket if sysfs gives the adapter no NUMA domain or socket.
func AdapterDistance(files fs.FS, rank ladder.Position, name string) ladder.Level {
	first := func(format string, arg any) (n int) {
		text, _ := fs.ReadFile(files, fmt.Sprintf(format, arg))
		if _, err := fmt.Sscanf(string(text), "%d", &n); err != nil {
			return -1
		}
		return n
	}
	const device = "sys/class/infiniband/%s/device/"
	socket := first("sys/devices/system/cpu/cpu%d/topology/physical_package_id", first(device+"local_cpulist", name))
	// A device that is in no domain lists every CPU, and so counts as on the first socket.
	return rank.Distance(ladder.Position{Socket: socket, NUMA: 1 + first(device+"numa_node", name)})
}
