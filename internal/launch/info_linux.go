//go:build linux

package launch

import (
	"errors"
	"fmt"

	"github.com/simrun/simrun/hw/hfi1/psm2"
	hostposix "github.com/simrun/simrun/hw/host/posix"
	shmposix "github.com/simrun/simrun/hw/shm/posix"
	"github.com/simrun/simrun/hw/verbs/ibv"
	"github.com/simrun/simrun/internal/backend/real/pmi"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/transport"
)

func (p *page) build() {
	p.heading("Compiled in")
	p.row("sim, emu, shm", "yes")
	for _, part := range []struct {
		name, headers, tag string
		compiled           bool
	}{
		{"libibverbs", "libibverbs-dev", "verbs", ibv.Compiled},
		{"libpsm2", "libpsm2-dev", "psm2", psm2.Compiled},
		{"libpmix", "libpmix-dev", "pmix", pmi.PMIxCompiled},
	} {
		if part.compiled {
			p.row(part.name, "yes")
		} else {
			p.row(part.name, fmt.Sprintf("no: install %s and a C compiler, then run make build, which adds the build tag %s", part.headers, part.tag))
		}
	}
}

func (p *page) host(values *param.Values) {
	h, settings := hostposix.New(), transport.ReadSettings(values)
	card := transport.Card{
		Identity: transport.Identify(h),
		Findings: transport.Probe(transport.Hardware{Host: h, Verbs: ibv.Load, PSM2: psm2.Load}, settings),
	}
	memory := shmposix.New(shmposix.Config{Dir: settings.Shm.Directory})
	_, err := memory.Create(0, "sm_trial", 1)
	if err = errors.Join(err, memory.Close()); err != nil {
		card.Denied = &transport.Denials{Attach: err.Error()}
	}
	plan, err := transport.Draft([]transport.Card{card}, []int32{0, 0})
	p.heading("Host " + card.Host)
	p.row("shm address", card.Shm)
	p.row("segments", settings.Shm.Directory)
	p.plan(plan, err)
}
