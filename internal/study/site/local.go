package site

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/model"
)

// LocalAdapter is an adapter of a running node.
type LocalAdapter struct {
	Name string
	// Bandwidth is that of its first active port, as a scenario writes it.
	Bandwidth string
	NearCPUs  model.Set
}

// LocalAdapters returns the active adapters that Linux shows under root, and the preset that suits
// them. Ethernet counts only where there is nothing else. Without adapters, the preset is empty.
func LocalAdapters(root fs.FS) (preset string, found []LocalAdapter) {
	read := func(names ...string) string {
		text, _ := fs.ReadFile(root, path.Join(names...)) // what is absent is not known
		return strings.TrimSpace(string(text))
	}
	var all []adapter
	const devices = "sys/class/infiniband"
	entries, _ := fs.ReadDir(root, devices)
	for _, device := range entries {
		ports, _ := fs.Glob(root, path.Join(devices, device.Name(), "ports/*"))
		for _, dir := range ports {
			p := port{rate: findRate(read(dir, "rate"))}
			if read(dir, "link_layer") == "Ethernet" {
				p.LinkLayer = ethernet
			}
			if read(dir, "state") == "4: ACTIVE" && p.rate != (rate{}) {
				all = append(all, adapter{Name: device.Name(), Ports: []port{p}})
				break
			}
		}
	}
	if native := slices.DeleteFunc(slices.Clone(all), adapter.onlyEthernet); len(native) > 0 {
		all = native
	}
	if len(all) == 0 {
		return "", nil
	}
	for _, a := range all {
		local := LocalAdapter{Name: a.Name, Bandwidth: a.Ports[0].rate.bandwidth()}
		local.NearCPUs, _ = bind.ParseSet(read(devices, a.Name, "device/local_cpulist")) // a virtual device has none
		found = append(found, local)
	}
	var c cluster
	new(Site).choosePreset(&c, &fabric{}, []node{{spec: nodeSpec{Adapters: all}}})
	return c.Preset, found
}
