package emu

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"testing/fstest"

	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// Inode numbers of the kernel's initial namespaces, and of the first that it hands out.
const (
	initialIPC     = 0xEFFFFFFF
	initialUser    = 0xEFFFFFFD
	firstNamespace = 0xF0000000
)

// Name returns the node's host name.
func (h *Host) Name() string { return h.Core.Node().Name() }

// Socket returns the rank's socket: emulated ranks are always bound.
func (h *Host) Socket() int { return h.Core.Socket() }

// Position returns that of the rank's core.
func (h *Host) Position() ladder.Position { return h.Core.Position() }

// Container returns what sets the rank apart from its node.
func (h *Host) Container() Container { return h.world.Container(int(h.rank)) }

// Container returns what sets a rank apart from its node.
func (w *World) Container(rank int) Container {
	if w.config.Container == nil {
		return Container{}
	}
	return w.config.Container(rank)
}

// bootID returns the contents of the rank's proc/sys/kernel/random/boot_id.
func (h *Host) bootID() string {
	node := h.Core.Node()
	if id := cmp.Or(h.Container().BootID, node.Spec().BootID); id != "" {
		return id
	}
	random := sim.NewStream(0, 0, node.Index())
	a, b := random.Uint64(), random.Uint64()
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", a>>32, a>>16&0xffff, a&0xffff, b>>48, b&(1<<48-1))
}

// Files returns what Linux would show of the node in dev, sys and proc.
func (h *Host) Files() fs.FS {
	spec, container := h.Core.Node().Spec(), h.Container()
	files := fstest.MapFS{
		"proc/sys/kernel/random/boot_id": line(h.bootID()),
		"proc/self/ns/ipc":               namespace("ipc", initialIPC, 2*container.IPC),
		"proc/self/ns/user":              namespace("user", initialUser, 2*container.User-1),
	}
	for _, module := range spec.Modules {
		if name := "sys/module/" + module; fs.ValidPath(name) {
			files[name] = &fstest.MapFile{Mode: fs.ModeDir}
		}
	}
	for i := range spec.Adapters {
		adapter := &spec.Adapters[i]
		if adapter.OmniPath() {
			files["dev/"+adapter.Name] = &fstest.MapFile{Mode: fs.ModeDevice | fs.ModeCharDevice | 0o666}
			if !adapter.Openable {
				files["dev/"+adapter.Name].Mode &^= fs.ModePerm
			}
			files["sys/class/infiniband/"+adapter.Name+"/nctxts"] = line(fmt.Sprint(cmp.Or(adapter.Contexts, spec.Cores())))
		}
		addHome(files, spec, adapter)
		for p, port := range adapter.Ports {
			name := fmt.Sprintf("sys/class/infiniband/%s/ports/%d/state", adapter.Name, p+1)
			files[name] = line(fmt.Sprintf("%d: %s", stateNumber(port.State), strings.ToUpper(string(port.State))))
		}
	}
	return guarded{files}
}

// addHome shows where an adapter is, if the scenario says.
func addHome(files fstest.MapFS, spec *model.NodeSpec, adapter *model.AdapterSpec) {
	home, given := spec.Home(adapter)
	if !given {
		return
	}
	domain, cores := home.Socket, spec.CoresPerSocket
	first := home.Socket * cores
	switch {
	case home.NUMA > 0:
		domain = home.NUMA - 1
		cores = spec.CoresSharing(ladder.NUMA)
		first = domain * cores
	case spec.Has(ladder.NUMA):
		domain = -1
	}
	device := "sys/class/infiniband/" + adapter.Name + "/device/"
	files[device+"numa_node"] = line(fmt.Sprint(domain))
	files[device+"local_cpulist"] = line(fmt.Sprintf("%d-%d", first, first+cores-1))
	files[fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/physical_package_id", first)] = line(fmt.Sprint(home.Socket))
}

// guarded refuses to open a device that nobody has permission for.
type guarded struct{ fstest.MapFS }

func (g guarded) Open(name string) (fs.File, error) {
	if f := g.MapFS[name]; f != nil && f.Mode&fs.ModeDevice != 0 && f.Mode.Perm() == 0 {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	return g.MapFS.Open(name)
}

func line(text string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(text + "\n"), Mode: 0o444}
}

func namespace(kind string, inode uint32, private int) *fstest.MapFile {
	if private > 0 {
		inode = firstNamespace + uint32(private)
	}
	return &fstest.MapFile{Data: fmt.Appendf(nil, "%s:[%d]", kind, inode), Mode: fs.ModeSymlink | 0o777}
}

func stateNumber(s model.PortState) int {
	switch s {
	case model.PortInit:
		return 2
	case model.PortArmed:
		return 3
	case model.PortActive:
		return 4
	case model.PortActiveDefer:
		return 5
	default:
		return 1
	}
}

// LookupEnv reads the rank's environment, which owes nothing to the process's.
func (h *Host) LookupEnv(name string) (string, bool) {
	w := h.world
	w.mu.Lock()
	defer w.mu.Unlock()
	env, changed := w.envs[h.rank]
	if !changed {
		env = w.config.Env
	}
	value, ok := env[name]
	return value, ok
}

// Setenv sets a variable for this rank alone.
func (h *Host) Setenv(name, value string) error {
	h.changeEnv(func(env map[string]string) { env[name] = value })
	return nil
}

// Unsetenv removes a variable for this rank alone.
func (h *Host) Unsetenv(name string) error {
	h.changeEnv(func(env map[string]string) { delete(env, name) })
	return nil
}

func (h *Host) changeEnv(change func(env map[string]string)) {
	w := h.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.envs[h.rank] == nil {
		w.envs[h.rank] = map[string]string{}
		maps.Copy(w.envs[h.rank], w.config.Env)
	}
	change(w.envs[h.rank])
}
