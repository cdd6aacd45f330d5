package verbscall

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing/fstest"

	"github.com/simrun/simrun/dropin/wire"
)

// View returns the entries of the environment that give a rank its view of its node.
func (s *Server) View(rank int) []string {
	return []string{"SIMRUN_VIEW=" + s.viewOf(rank), "SIMRUN_ADDRESSES=" + s.addressFile()}
}

func (s *Server) viewOf(rank int) string {
	return filepath.Join(s.config.Scratch, "view", strconv.Itoa(s.config.World.Node(rank).Index()))
}

func (s *Server) addressFile() string { return filepath.Join(s.config.Scratch, "addresses") }

// ListAddresses writes a line for each address of the cluster, for the ranks to read.
func (s *Server) ListAddresses() error {
	var text []byte
	machine := s.config.World.Machine()
	for n := range machine.Cluster().Nodes {
		for _, i := range s.config.Fabric.Interfaces(machine.Node(n)) {
			text = fmt.Appendln(text, i.Address.Addr(), i.Address.Bits(), i.Name, machine.Node(n).Name())
		}
	}
	return os.WriteFile(s.addressFile(), text, 0o400)
}

// drawView writes those of the node's files that have changed since it was last called.
func (c *session) drawView(_, _ *wire.None) error {
	c.reached = true
	folder, files := c.viewOf(c.rank), c.config.Fabric.Files(c.config.World.Host(c.rank))
	for name := range c.views[folder] {
		if files[name] == nil { // an adapter has gone, and all is drawn anew
			delete(c.views, folder)
			_ = os.RemoveAll(folder) // what stays is replaced
			break
		}
	}
	for name, file := range files {
		if old := c.views[folder][name]; !fs.ValidPath(name) || old != nil && bytes.Equal(old.Data, file.Data) {
			continue
		}
		if err := c.draw(filepath.Join(folder, name), file); err != nil {
			c.warn(fmt.Sprint("the ranks' view of /sys and /dev is incomplete: ", err))
			return err
		}
	}
	c.views[folder] = files
	return nil
}

// draw replaces a file in one step, since a process may be reading it.
func (s *Server) draw(path string, file *fstest.MapFile) (err error) {
	if file.Mode.IsDir() {
		return os.MkdirAll(path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft := filepath.Join(s.config.Scratch, "draft")
	_ = os.Remove(draft) // only a failure leaves one
	if file.Mode&fs.ModeDevice != 0 && file.Mode.Perm() != 0 {
		err = os.Symlink(os.DevNull, draft) // only root can make a device
	} else {
		err = os.WriteFile(draft, file.Data, file.Mode.Perm())
	}
	if err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// Reached reports whether any process has listed the devices or looked at their files.
func (s *Server) Reached() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.reached
}
