package virtual

import (
	"encoding/binary"
	"errors"
	"fmt"

	hostemu "github.com/simrun/simrun/hw/host/emu"
	shmemu "github.com/simrun/simrun/hw/shm/emu"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/virtual/wiring"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/sim"
)

// emulation is what only a run on emu has.
type emulation struct {
	*wiring.Devices

	session *transport.Session
}

// openEmu starts the runtime's own transports on emulated devices.
func (v *simulation) openEmu() error {
	devices, err := wiring.NewDevices(v.world)
	if err != nil {
		return err
	}
	shared := shmemu.New(v.world)
	start := transport.Job{Settings: transport.ReadSettings(v.Params), Segments: v.Segments(), Local: make([]transport.Hardware, v.Size())}
	start.OneThread = v.world.Machine().Kernel.Serial()
	binary.LittleEndian.PutUint64(start.Key[:], v.Seed)
	for rank := range start.Local {
		start.Local[rank] = devices.Hardware(rank)
		start.Local[rank].Memory = shared.Memory(rank)
	}
	session, err := transport.Start(&start)
	if err != nil {
		return err
	}
	v.emulation = &emulation{devices, session}
	v.world.OnFailure = v.emulation.exit
	v.run.Warn(session.Warnings()...)
	wiring.ShareMemory(v.world, session.Plan)
	v.follow(session.Plan, func(rank int) coll.Devices {
		return coll.Devices{Host: v.world.Host(rank), Endpoint: session.Ranks[rank].Endpoint, Memory: shared.Memory(rank)}
	})
	v.rest = func() {
		session.Rest()
		devices.PSM2.Rest()
	}
	v.finish = v.emulation.audit
	v.release = func() error {
		defer devices.Verbs.Close()
		v.run.Warn(session.Warnings()...)
		return session.Close()
	}
	return nil
}

// exit releases the devices of a rank whose path has failed, as the end of its process would.
// Peers that need it later are told so, and not some symptom of a rank that has stopped polling.
func (e *emulation) exit(f hostemu.Failure) {
	if _, ok := errors.AsType[backend.PathError](f.Err); ok {
		e.World.Node(f.Rank).At(f.At, sim.HandlerFunc(func(*sim.Partition) { e.Libraries[f.Rank].Kill("the peer had already failed") }))
	}
}

// audit checks, on an idle fabric, that no byte and no credit has gone astray.
func (e *emulation) audit() error {
	var lost error
	if c := e.Verbs.Counters(); c.Sent != c.Delivered+c.Dropped {
		lost = fmt.Errorf("the adapters sent %d bytes, of which %d were delivered and %d dropped", c.Sent, c.Delivered, c.Dropped)
	}
	return errors.Join(lost, e.session.CheckBalance())
}
