package emu

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing/fstest"

	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
)

// attributes holds, by a file's name, the value that it prints.
type attributes map[string]any

// fileTree is a part of a file system in the making.
type fileTree fstest.MapFS

func (t fileTree) add(folder string, texts attributes) {
	for name, text := range texts {
		t[folder+"/"+name] = &fstest.MapFile{Data: fmt.Appendln(nil, text), Mode: 0o444}
	}
}

// Files returns the host's plain files, with what the verbs drivers add to sys and dev, as
// they are now. The machine must keep counters.
func (f *Fabric) Files(h *hostemu.Host) fstest.MapFS {
	const class, device = "sys/class/infiniband", fs.ModeDevice | fs.ModeCharDevice
	t := fileTree{class: {Mode: fs.ModeDir}, "dev/infiniband/rdma_cm": {Mode: device | 0o666}}
	own := h.Files()
	_ = fs.WalkDir(own, ".", func(name string, entry fs.DirEntry, err error) error { // it is in memory
		if err == nil && entry.Type().IsRegular() {
			data, _ := fs.ReadFile(own, name)
			t[name] = &fstest.MapFile{Data: data, Mode: 0o444}
		}
		return err
	})
	t.add("sys/class", attributes{"misc/rdma_cm/abi_version": 4, "infiniband_verbs/abi_version": 6})
	n := f.node(h.Core.Node())
	interfaces := f.Interfaces(n.Node)
	for i, d := range n.devices {
		c := &context{library: &Library{fabric: f}, device: d}
		folder := class + "/" + d.spec.Name
		file := fmt.Sprint("uverbs", i)
		if d.removed {
			maps.DeleteFunc(t, func(name string, _ *fstest.MapFile) bool { return strings.HasPrefix(name, folder+"/") })
			continue
		}
		t["dev/infiniband/"+file] = &fstest.MapFile{Mode: device}
		if d.spec.Openable {
			t["dev/infiniband/"+file].Mode |= 0o666
		}
		t.add("sys/class/infiniband_verbs/"+file, attributes{"ibdev": d.spec.Name, "abi_version": 1})
		t.addDevice(folder, c)
		for _, p := range d.ports {
			netdev := ""
			if at := slices.IndexFunc(interfaces, func(i Interface) bool { return i.port == p.id }); at >= 0 {
				netdev = interfaces[at].Name
				t.add(folder+"/device/net/"+netdev, attributes{"dev_port": p.number - 1})
			}
			t.addPort(fmt.Sprint(folder, "/ports/", p.number), c, p, netdev)
		}
	}
	return fstest.MapFS(t)
}

func (t fileTree) addDevice(folder string, c *context) {
	attr, _ := c.QueryDevice() // the context is open
	guid, nodeType := inQuads(fmt.Sprintf("%016x", attr.GUID)), "1: CA"
	if c.device.iwarp {
		nodeType = "4: RNIC"
	}
	t.add(folder, attributes{
		"node_type": nodeType, "node_guid": guid, "sys_image_guid": guid, "node_desc": c.device.node.Name() + " " + c.device.spec.Name,
		"fw_ver": attr.Firmware, "hw_rev": "0x0", "hca_type": fmt.Sprint("MT", attr.VendorPartID), "board_id": "simrun",
	})
}

func (t fileTree) addPort(folder string, c *context, p *port, netdev string) {
	attr, _ := c.QueryPort(p.number) // the port is the device's own
	lanes := map[uint8]string{1: "1X", 2: "4X", 4: "8X", 8: "12X", 16: "2X"}[attr.Width]
	speed := map[uint8]string{1: "SDR", 2: "DDR", 4: "QDR", 8: "FDR10", 16: "FDR", 32: "EDR", 64: "HDR", 128: "NDR"}[attr.Speed]
	rate := attr.Rate() / 1e9
	if attr.Speed <= 4 {
		rate *= 10.0 / 8 // up to QDR, Linux gives the rate before the line code
	}
	t.add(folder, attributes{
		"state": fmt.Sprintf("%d: %v", attr.State, attr.State), "link_layer": attr.LinkLayer,
		"phys_state": map[uint8]string{physPolling: "2: Polling", physLinkUp: "5: LinkUp"}[attr.PhysState],
		"rate":       fmt.Sprintf("%g Gb/sec (%s %s)", rate, lanes, speed), "cap_mask": "0x00000000",
		"lid": fmt.Sprintf("%#x", attr.LID), "lid_mask_count": 0, "sm_lid": fmt.Sprintf("%#x", attr.SMLID), "sm_sl": 0,
	})
	for i := range attr.PKeyTableLen {
		t.add(folder, attributes{fmt.Sprint("pkeys/", i): fmt.Sprintf("%#04x", uint16(p.pkey(i)))})
	}
	for i := range attr.GIDTableLen {
		entry, empty := c.QueryGID(p.number, i)
		t.add(folder, attributes{fmt.Sprint("gids/", i): inQuads(fmt.Sprintf("%x", entry.GID[:]))})
		if empty == nil {
			kind := "IB/RoCE v1"
			if entry.Type == verbs.GIDTypeRoCEv2 {
				kind = "RoCE v2"
			}
			t.add(folder, attributes{fmt.Sprint("gid_attrs/types/", i): kind})
		}
		if empty == nil && p.ethernet() {
			t.add(folder, attributes{fmt.Sprint("gid_attrs/ndevs/", i): netdev})
		}
	}
	const octetsPerCount = 4
	m := p.device.node.Machine()
	links := m.PortCable(p.id).Links
	in, _ := m.LoadSince(links[0], &model.LinkLoad{})
	out, _ := m.LoadSince(links[1], &model.LinkLoad{})
	t.add(folder+"/counters", attributes{
		"port_xmit_data": out.Bytes / octetsPerCount, "port_rcv_data": in.Bytes / octetsPerCount,
		"port_xmit_discards": out.Dropped, "port_rcv_errors": in.Dropped,
	})
}

// inQuads puts a colon between each four digits.
func inQuads(digits string) string {
	var quads []string
	for quad := range slices.Chunk([]byte(digits), 4) {
		quads = append(quads, string(quad))
	}
	return strings.Join(quads, ":")
}
