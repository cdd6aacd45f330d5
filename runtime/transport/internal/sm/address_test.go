package sm

import (
	"errors"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/param"
)

const bootID = "01234567-89ab-cdef-0123-456789abcdef"

func proc(boot, ipc string) fstest.MapFS {
	files := fstest.MapFS{"etc/machine-id": {Data: []byte("5e1f\n")}}
	if boot != "" {
		files["proc/sys/kernel/random/boot_id"] = &fstest.MapFile{Data: []byte(boot + "\n")}
	}
	if ipc != "" {
		files["proc/self/ns/ipc"] = &fstest.MapFile{Data: []byte("ipc:[" + ipc + "]"), Mode: fs.ModeSymlink}
	}
	return files
}

func TestTheAddressHoldsBootIDAndNamespace(t *testing.T) {
	const id = 0x2222222266664444 // by UCX's rule
	for _, test := range []struct {
		ipc    string
		want   Address
		length int
	}{
		{"4026531839", Address{ID: id}, 8},
		{"", Address{ID: id}, 8},
		{"4026532001", Address{ID: id | 1<<63, Namespace: 4026532001}, 16},
	} {
		got := ReadAddress(proc(bootID, test.ipc), "host")
		packed, _ := got.MarshalBinary()
		var back Address
		if err := back.UnmarshalBinary(packed); err != nil || got != test.want || back != got || len(packed) != test.length {
			t.Errorf("namespace %q: %#v packs as %x and unpacks as %#v, %v", test.ipc, got, packed, back, err)
		}
		for n := range 18 {
			if padded := append(packed, make([]byte, 18)...)[:n]; n != test.length && back.UnmarshalBinary(padded) == nil {
				t.Errorf("%x was accepted", padded)
			}
		}
	}
	if high, _ := foldBootID("00000000-0000-8000-0000-000000000000"); high != 0 {
		t.Errorf("bit 63 is left in %#x", high)
	}
}

func TestOnlyEqualAddressesReach(t *testing.T) {
	all := []Address{
		ReadAddress(proc(bootID, ""), "a"), ReadAddress(proc(bootID, "1"), "a"), ReadAddress(proc(bootID, "2"), "a"),
		ReadAddress(proc("1"+bootID[1:], ""), "a"), ReadAddress(proc("1"+bootID[1:], "1"), "a"),
		ReadAddress(proc("", ""), "a"), ReadAddress(proc("garbled", ""), "b"),
	}
	for i, a := range all {
		for j, b := range all {
			if (a == b) != (i == j) {
				t.Errorf("addresses %d and %d are %#v and %#v", i, j, a, b)
			}
		}
	}
	if ReadAddress(proc(bootID, "1"), "other name") != all[1] || all[5].ID>>63 != 0 {
		t.Error("the host's name counts beside a boot id, or a machine id has the flag")
	}
}

func FuzzAddress(f *testing.F) {
	f.Add([]byte(bootID))
	f.Add(make([]byte, 8))
	f.Fuzz(func(t *testing.T, b []byte) {
		if id, _ := foldBootID(string(b)); id>>63 != 0 {
			t.Errorf("%q folds to %#x", b, id)
		}
		var a Address
		if a.UnmarshalBinary(b) == nil {
			if packed, _ := a.MarshalBinary(); string(packed) != string(b) {
				t.Errorf("%x comes back as %x", b, packed)
			}
		}
	})
}

func TestOneDeviceOpenedByName(t *testing.T) {
	for _, test := range []struct {
		mode   OpenMode
		device string
		want   error
	}{
		{ByDevice, "memory", nil}, {ByDevice, "mlx5_0", errNoDevice}, {0, "memory", errInvalid},
		{AsClient, "memory", errUnsupported}, {ByDevice | AsServer, "memory", errUnsupported},
	} {
		if _, err := Open(nil, test.mode, test.device); !errors.Is(err, test.want) {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func TestBandwidthIsReadInUCXUnits(t *testing.T) {
	for text, want := range map[string]float64{"": 12770607104, "auto": 12770607104, "8Gbps": 1 << 30, "0MBs": 0, "-1MBs": 0} {
		values, err := param.Must(param.New(Params())).WithEnv(func(name string) (string, bool) { return text, name == "UCX_SM_BW" })
		if (err != nil) != (want == 0) || err == nil && ReadSettings(values).Bandwidth != want {
			t.Errorf("UCX_SM_BW=%s: %v", text, err)
		}
	}
}

type fenceCounter struct {
	shm.Memory

	fences uint64
}

func (m *fenceCounter) Fence() { m.fences++ }

// That packets are fenced is checked by emulated memory, which fails a rank otherwise.
func TestFencesAreCounted(t *testing.T) {
	memory := &fenceCounter{}
	device, _ := Open(memory, ByDevice, DeviceName)
	link := NewLink(nil, device, &Domain{Members: []int32{0, 1}, Index: []int32{0, 1}}, 0, nil)
	link.Fence()
	link.fenceTo(1)
	if link.Fences != 2 || memory.fences != 2 {
		t.Errorf("%d fences counted and %d made, want 2", link.Fences, memory.fences)
	}
}
