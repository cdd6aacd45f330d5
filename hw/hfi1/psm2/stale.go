//go:build psm2 && cgo

package psm2

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/hfi1"
)

// libpsm2 makes a named file of some MB for each endpoint, which a killed process
// leaves behind. An endpoint therefore locks its file and marks it with a mode that
// the library never gives. A marked file that nobody has locked is stale, and the
// files of other programs are never touched.
const (
	shmDir   = "/dev/shm"
	markMode = 0o700
)

// claim locks and marks the file of an endpoint. Without the shm device there is none.
func claim(dir string, address hfi1.Address) *os.File {
	path := filepath.Join(dir, fmt.Sprintf("psm2_shm.%d%016x0", os.Getuid(), uint64(address)))
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	if unix.Flock(int(file.Fd()), unix.LOCK_SH) != nil || file.Chmod(markMode) != nil {
		_ = file.Close()
		return nil
	}
	return file
}

func removeStale(dir string) {
	paths, _ := filepath.Glob(filepath.Join(dir, fmt.Sprintf("psm2_shm.%d*", os.Getuid())))
	for _, path := range paths {
		var stat unix.Stat_t
		if unix.Lstat(path, &stat) != nil || stat.Mode != unix.S_IFREG|markMode || int(stat.Uid) != os.Getuid() {
			continue
		}
		if file, err := os.Open(path); err == nil {
			if unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
				_ = os.Remove(path) // another rank may have been quicker
			}
			_ = file.Close()
		}
	}
}
