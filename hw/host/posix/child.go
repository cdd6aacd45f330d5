package posix

import (
	"os/exec"
	"runtime"
	"sync"
)

// StartChild starts cmd and, if that works, calls wait in a goroutine of watchers. The kernel sends a
// child its Pdeathsig when the thread that started it ends, so that thread is held until wait returns.
func StartChild(cmd *exec.Cmd, watchers *sync.WaitGroup, wait func()) error {
	started := make(chan error)
	watchers.Go(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			wait()
		}
	})
	return <-started
}
