//go:build !linux

package launch

import (
	"runtime"

	"github.com/simrun/simrun/runtime/param"
)

func (p *page) build() {
	p.heading("Compiled in")
	p.row("sim, emu", "yes")
	p.row("real, exec", "no: each needs Linux, and this is "+runtime.GOOS)
}

func (p *page) host(*param.Values) {}
