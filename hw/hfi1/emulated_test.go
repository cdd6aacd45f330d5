package hfi1_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/simrun/simrun/hw/direct"
	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/hfi1/emu"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/internal/pairtest"
	"github.com/simrun/simrun/model"
)

func omniPath(nodes int) *model.Cluster {
	c, _ := model.Preset("opa-100")
	c.Nodes = nodes
	return &c
}

func TestEmulationConforms(t *testing.T) {
	for nodes, limit := range map[int]int{1: hfi1.DefaultShmEagerLimit, 2: hfi1.DefaultEagerLimit} {
		for name, check := range contract {
			t.Run(fmt.Sprintf("%d nodes/%s", nodes, name), func(t *testing.T) {
				world := pairtest.World(t, omniPath(nodes), nil)
				fabric := emu.New(world)
				pairtest.Emulated(t, world, func(r *pairtest.Rank) {
					conform(&side{Rank: r, eagerLimit: limit, local: nodes == 1}, fabric.Loader(r.Self), check)
				})
			})
		}
	}
}

func open(f *emu.Fabric, rank int, o hfi1.Options) (hfi1.Endpoint, error) {
	library, err := f.Loader(rank)()
	if err != nil {
		return nil, err
	}
	if _, err := library.Init(); err != nil {
		return nil, err
	}
	return library.Open(o)
}

func TestEmulatedOpenNeedsAPortAndContexts(t *testing.T) {
	shmOnly := map[string]string{"PSM2_DEVICES": "self,shm"}
	for name, c := range map[string]struct {
		change func(n *model.NodeSpec)
		env    map[string]string
		ranks  int
		want   error
	}{
		"contexts shared by 8":  {func(n *model.NodeSpec) { n.Adapters[0].Contexts = 2 }, nil, 16, nil},
		"one rank more":         {func(n *model.NodeSpec) { n.Adapters[0].Contexts = 2 }, nil, 17, hfi1.DeviceFailure},
		"shm takes no context":  {func(n *model.NodeSpec) { n.Adapters[0].Contexts = 2 }, shmOnly, 17, nil},
		"no active port":        {func(n *model.NodeSpec) { n.Adapters[0].Ports[0].State = model.PortDown }, nil, 1, hfi1.DeviceFailure},
		"no unit, even for shm": {func(n *model.NodeSpec) { n.Adapters[0].Name = "mlx5_0" }, shmOnly, 1, hfi1.Internal},
	} {
		cluster := omniPath(1)
		c.change(&cluster.Node)
		if _, err := open(emu.New(pairtest.World(t, cluster, c.env)), 0, hfi1.Options{LocalRanks: c.ranks}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestOnlyNewLibrariesCountReferences(t *testing.T) {
	for version, want := range map[string]string{"10.3.58": "old", "11.2.86": "old", "11.2.173": "new", "12.0.1": "new", "none": "absent"} {
		cluster, got := omniPath(1), "absent"
		cluster.Node.PSM2Version = version
		if library, err := emu.New(pairtest.World(t, cluster, nil)).Loader(0)(); err == nil {
			got = map[bool]string{false: "old", true: "new"}[library.Capabilities()&hfi1.RefCount != 0]
		}
		if got != want {
			t.Errorf("%s is %s", version, got)
		}
	}
}

func TestEmulatedConnectFailures(t *testing.T) {
	for want, c := range map[hfi1.Code]struct {
		env    map[string]string
		key    byte
		closed bool
	}{
		hfi1.Timeout:     {closed: true},
		hfi1.WrongJobKey: {key: 1},
		hfi1.Unreachable: {env: map[string]string{"PSM2_DEVICES": "self,shm"}},
	} {
		fabric := emu.New(pairtest.World(t, omniPath(2), c.env))
		a, errA := open(fabric, 0, hfi1.Options{LocalRanks: 1})
		b, errB := open(fabric, 1, hfi1.Options{LocalRanks: 1, Key: hfi1.JobKey{c.key}})
		if errA != nil || errB != nil || c.closed && b.Close() != nil {
			t.Fatal(errA, errB)
		}
		err := a.Connect([]hfi1.Address{a.Address(), b.Address()}, time.Second)
		if failure, ok := errors.AsType[*hfi1.Error](err); !ok || failure.Code != want || failure.Peer != 1 {
			t.Errorf("got %v, want %v with rank 1", err, want)
		}
	}
}

func TestSenderPaysForPIOByTheByteAndForSDMAOnce(t *testing.T) {
	cluster := omniPath(2)
	world := pairtest.World(t, cluster, nil)
	fabric := emu.New(world)
	pairtest.Emulated(t, world, func(r *pairtest.Rank) {
		conform(&side{Rank: r}, fabric.Loader(r.Self), func(s *side) {
			cost := func(size int) host.Time {
				start := world.Host(r.Self).Now()
				s.send(1, s.Other, 0, make([]byte, size), host.Standard)
				return world.Host(r.Self).Now() - start
			}
			costs := cluster.Costs
			if got, want := cost(direct.PIOLimit)-cost(direct.PIOLimit-1000), costs.Network.SendPerByte.Of(1000); got < host.Time(want)-1 {
				t.Errorf("1000 bytes of PIO cost %d ps, want %d", got, want)
			}
			for _, size := range []int{direct.PIOLimit + 1, hfi1.DefaultEagerLimit} {
				if got := cost(size) - cost(0); got != host.Time(costs.SDMA) {
					t.Errorf("%d bytes cost %d ps more than none, want %d", size, got, costs.SDMA)
				}
			}
		})
	})
}
