package verbscall

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/model"
)

// scratch holds the views of all benches.
var scratch string

func TestMain(m *testing.M) {
	scratch = must(os.MkdirTemp("", "simrun"))
	defer func() { must(0, os.RemoveAll(scratch)) }()
	m.Run()
}

// The handles that cmScript's objects get.
const (
	hEvents = 1 + iota
	hOtherEvents
	hListener
	hActive
	hPassive
	hRefused
	hUnwanted
	hDatagramID
	hGroup
)

// cmScript makes every call of the connection manager, on a node that connects to itself.
func cmScript() [][]uint64 {
	here := wire.SocketAddress{Family: unix.AF_INET, Port: 7, IP: [16]byte{10, 0, 0, 1}}
	on := func(h wire.Handle) wire.Object { return wire.Object{Handle: h} }
	next := request(wire.NextCMEvent, on(hEvents))
	create := func(cookie uint64, space emu.PortSpace) []uint64 {
		return request(wire.CreateID, wire.NewID{Channel: hEvents, Cookie: cookie, Space: space})
	}
	connect := func(id wire.Handle) [][]uint64 {
		return [][]uint64{
			create(uint64(id), emu.SpaceTCP),
			request(wire.ResolveAddr, wire.IDAddresses{ID: id, Destination: here}), next,
			request(wire.ResolveRoute, on(id)), next,
			request(wire.Connect, wire.Handshake{ID: id, Param: emu.ConnParam{QPN: 5, InitiatorDepth: 3, PrivateData: []byte("hello")}}), next,
		}
	}
	return slices.Concat([][]uint64{
		request(wire.OpenCM, wire.None{}), request(wire.OpenCM, wire.None{}), create(hListener, emu.SpaceTCP),
		request(wire.SetOption, wire.IDOption{ID: hListener, Name: 1, Value: 1}),
		request(wire.BindAddr, wire.IDAddresses{ID: hListener, Source: here}),
		request(wire.Listen, wire.IDNumber{ID: hListener, Number: 1}),
	}, connect(hActive), [][]uint64{
		request(wire.QueryRoute, on(hPassive)),
		request(wire.InitQPAttr, wire.IDNumber{ID: hPassive, Number: int(verbs.QPRTR)}),
		request(wire.Accept, wire.Handshake{ID: hPassive, Cookie: hPassive}), next,
		request(wire.InitQPAttr, wire.IDNumber{ID: hActive, Number: int(verbs.QPRTS)}),
		request(wire.NotifyID, on(hPassive)), next,
		request(wire.Establish, on(hActive)),
		request(wire.Disconnect, on(hActive)),
		request(wire.MigrateID, wire.Migration{ID: hPassive, Channel: hOtherEvents}), next,
		request(wire.NextCMEvent, on(hOtherEvents)),
	}, connect(hRefused), [][]uint64{
		request(wire.Reject, wire.Handshake{ID: hUnwanted}), next,
		create(hDatagramID, emu.SpaceUDP),
		request(wire.BindAddr, wire.IDAddresses{ID: hDatagramID, Source: here}),
		request(wire.JoinGroup, wire.NewMembership{ID: hDatagramID, Cookie: hGroup, Group: wire.SocketAddress{Family: unix.AF_INET, IP: [16]byte{239}}}), next,
		request(wire.CloseCM, on(hGroup)), request(wire.CloseCM, on(hActive)), request(wire.CloseCM, on(hEvents)), request(wire.CloseCM, on(hOtherEvents)),
	})
}

func TestConnectionsRaiseTheirEventsInOrder(t *testing.T) {
	type event struct {
		emu.CMEventType
		cookie uint64
	}
	b := newBench()
	defer b.close("")
	var got []event
	for _, words := range cmScript() {
		if reply := b.call(words); len(reply) == 0 || reply[0] != 0 {
			t.Fatalf("%v: got %v, after %q", words, reply, b.ranks[0].refusal)
		}
		var e wire.CMEvent
		if wire.Op(words[0]) == wire.NextCMEvent.Op && wire.Read(&wire.Reader{Rest: b.reply[wire.WordSize:]}, &e) {
			got = append(got, event{e.Type, e.Cookie})
		}
		padded := append([]byte("hello"), make([]byte, 51)...)
		if e.Type == emu.ConnectRequest && (e.Param.QPN != 5 || e.Param.ResponderResources != 3 || !bytes.Equal(e.Param.PrivateData, padded)) {
			t.Errorf("a request brings %+v", e.Param)
		}
	}
	want := []event{
		{emu.AddrResolved, hActive}, {emu.RouteResolved, hActive}, {emu.ConnectRequest, hListener}, {emu.ConnectResponse, hActive},
		{emu.Established, hPassive}, {emu.Disconnected, hActive}, {emu.Disconnected, hPassive},
		{emu.AddrResolved, hRefused}, {emu.RouteResolved, hRefused}, {emu.ConnectRequest, hListener}, {emu.Rejected, hRefused},
		{emu.MulticastJoin, hGroup},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v,\nwant %v", got, want)
	}
	if len(b.objects) != 0 || b.config.Fabric.Listening(7) {
		t.Errorf("%d objects, or the listener, outlive their channels", len(b.objects))
	}
}

func TestRemovalOfTheAdapterEndsItsIDs(t *testing.T) {
	b := newBench()
	defer b.close("")
	for _, words := range cmScript()[:6] { // up to the listening
		b.call(words)
	}
	b.config.Fabric.RemoveAdapter(0, "unplugged")
	reply := b.call(request(wire.NextCMEvent, wire.Object{Handle: hEvents}))
	if facts := b.Diagnosis(0); reply[1] != uint64(emu.DeviceRemoval) || !slices.Equal(facts, []string{"RDMA_CM_EVENT_DEVICE_REMOVAL: unplugged"}) {
		t.Errorf("got %v, and the diagnosis %q", reply, facts)
	}
	if reply := b.call(request(wire.Open, wire.DeviceName{Name: "mlx5_0"})); reply[0] != uint64(unix.ENODEV) || b.config.Fabric.Listening(7) {
		t.Errorf("opening gives %v, or the ID still listens", reply)
	}
}

func TestViewFollowsThePort(t *testing.T) {
	b := newBench()
	defer b.close("")
	for _, c := range []struct {
		state model.PortState
		want  string
	}{{model.PortActive, "4: ACTIVE\n"}, {model.PortDown, "1: DOWN\n"}} {
		b.config.Fabric.SetPortState(0, c.state)
		b.call(request(wire.DrawView, wire.None{}))
		if got := must(os.ReadFile(filepath.Join(b.viewOf(0), "sys/class/infiniband/mlx5_0/ports/1/state"))); string(got) != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
