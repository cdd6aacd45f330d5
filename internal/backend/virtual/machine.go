package virtual

import (
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/fault"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/transport"
)

const (
	// ranksPerThread is the least that keeps a thread busy for a window.
	ranksPerThread = 512
	// ranksPerCache is about the most whose events of one window stay in the cache.
	ranksPerCache = 1 << 16
)

// lanes returns how many parts a job is cut into. Threads need two each to even out their
// loads. More cost time in every window, which counts where those hold few events.
func lanes(ranks, threads int) int {
	if threads > 1 {
		return max(2*threads, ranks/ranksPerCache)
	}
	return ranks / ranksPerCache
}

// build makes the machine, and places the ranks on it.
func (v *simulation) build() error {
	slots := v.Placement.Slots
	inSwitches := v.Settings != nil && v.Settings.NamesInSwitch()
	config := model.Config{
		Seed: v.Seed, Split: !v.oneCell && !fault.NeedOneCell(v.Faults) && v.Guest == nil && !inSwitches, Faulty: len(v.Faults) > 0,
		Threads:  min(v.Options.Threads, len(slots)/ranksPerThread),
		CopyRate: model.Bandwidth(transport.ReadSettings(v.Params).Shm.Bandwidth), Counters: v.counts() || v.oneCell || v.records(),
	}
	if v.records() {
		config.Threads = 1
	} else {
		config.Lanes = lanes(len(slots), config.Threads)
	}
	if v.Shuffle {
		config.Shuffle = v.Seed<<1 | 1
	}
	for _, slot := range slots {
		config.Busy = max(config.Busy, int(slot.Node)+1)
	}
	cluster := &v.Cluster
	if cluster.LogGP != nil {
		cluster, config = freeMachine(cluster, config)
	}
	machine, err := model.New(cluster, config)
	if err != nil {
		return err
	}
	v.place(machine)
	return nil
}

// place puts the ranks on a machine.
func (v *simulation) place(machine *model.Machine) {
	slots := v.Placement.Slots
	v.world = hostemu.NewWorld(machine, hostemu.Config{
		Ranks: len(slots), Env: v.Scenario.Job.Env, Container: v.container,
		Place: func(rank int) hostemu.Place {
			return hostemu.Place{Node: slots[rank].Node, Core: int32(slots[rank].Core)}
		},
	})
}

func (v *simulation) container(rank int) (c hostemu.Container) {
	i := v.Scenario.Job.ContainerOf(rank)
	if i < 0 {
		return c
	}
	spec := &v.Scenario.Job.Containers[i]
	c.BootID = spec.BootID
	if spec.IPCNS == scenario.PrivateNamespace {
		c.IPC = i + 1
	}
	if spec.UserNS == scenario.PrivateNamespace {
		c.User = i + 1
	}
	return c
}
