package transport_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/golang/mock/gomock"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/runtime/transport/internal/hfi1mock"
	"github.com/simrun/simrun/runtime/transport/internal/verbsmock"
)

// ledger stands behind mocked devices. It fails one call, and keeps track of what is open.
type ledger struct {
	t          *testing.T
	controller *gomock.Controller
	failAt     int
	calls      int
	failed     string
	open       []*object
}

type object struct {
	name  string
	needs []*object
}

var errPlanted = fmt.Errorf("planted: %w", syscall.EIO)

func (l *ledger) call(name string) error {
	l.calls++
	if l.calls != l.failAt {
		return nil
	}
	l.failed = name
	return errPlanted
}

// acquire makes an object, and expects exactly one call that closes it.
func (l *ledger) acquire(name string, closing func() *gomock.Call, needs ...*object) (*object, error) {
	if err := l.call(name); err != nil {
		return nil, err
	}
	o := &object{name, needs}
	l.open = append(l.open, o)
	closing().DoAndReturn(func() error {
		l.open = slices.DeleteFunc(l.open, func(other *object) bool { return other == o })
		for _, other := range l.open {
			if slices.Contains(other.needs, o) {
				l.t.Errorf("after %s failed, what %s made was closed before what %s made", l.failed, name, other.name)
			}
		}
		return l.call("closing after " + name)
	})
	return o, nil
}

func (l *ledger) verbs() verbs.Library {
	lib := verbsmock.NewMockLibrary(l.controller)
	lib.EXPECT().Devices().AnyTimes().DoAndReturn(func() ([]verbs.Device, error) {
		return []verbs.Device{{Name: "a0"}, {Name: "a1"}}, l.call("Devices")
	})
	lib.EXPECT().Open(gomock.Any()).AnyTimes().DoAndReturn(func(string) (verbs.Context, error) { return l.context() })
	return lib
}

func (l *ledger) context() (verbs.Context, error) {
	ctx, anything := verbsmock.NewMockContext(l.controller), gomock.Any()
	self, err := l.acquire("Open", ctx.EXPECT().Close)
	var channel, cq *object
	e := ctx.EXPECT()
	e.NextEvent().AnyTimes()
	e.QueryDevice().AnyTimes().DoAndReturn(func() (verbs.DeviceAttr, error) {
		return verbs.DeviceAttr{Ports: 1, MaxQPWR: 4, MaxSGE: 1, MaxCQE: 64, MaxQPRdAtom: 1, MaxSRQ: 1, MaxSRQWR: 4, MaxSRQSGE: 1}, l.call("QueryDevice")
	})
	e.QueryPort(1).AnyTimes().DoAndReturn(func(int) (verbs.PortAttr, error) {
		return verbs.PortAttr{State: verbs.PortActive, LinkLayer: verbs.LinkEthernet, ActiveMTU: verbs.MTU1024, GIDTableLen: 1}, l.call("QueryPort")
	})
	e.QueryGID(1, 0).AnyTimes().DoAndReturn(func(_, _ int) (verbs.GIDEntry, error) { return verbs.GIDEntry{}, l.call("QueryGID") })
	e.CreateChannel().AnyTimes().DoAndReturn(func() (_ verbs.Channel, err error) {
		made := verbsmock.NewMockChannel(l.controller)
		channel, err = l.acquire("CreateChannel", made.EXPECT().Close, self)
		return made, err
	})
	e.CreateCQ(anything, anything, 0).AnyTimes().DoAndReturn(func(int, verbs.Channel, int) (_ verbs.CQ, err error) {
		made := verbsmock.NewMockCQ(l.controller)
		cq, err = l.acquire("CreateCQ", made.EXPECT().Close, self, channel)
		return made, err
	})
	e.AllocPD().AnyTimes().DoAndReturn(func() (verbs.PD, error) { return l.domain(self, &cq) })
	return ctx, err
}

func (l *ledger) domain(context *object, cq **object) (verbs.PD, error) {
	pd, anything := verbsmock.NewMockPD(l.controller), gomock.Any()
	self, err := l.acquire("AllocPD", pd.EXPECT().Close, context)
	post := func([]verbs.RecvWR) (int, error) { return 1, l.call("PostRecv") }
	var srq *object
	e := pd.EXPECT()
	e.AllocMR(anything, anything).AnyTimes().DoAndReturn(func(size int, _ verbs.Access) (verbs.MR, error) {
		mr := verbsmock.NewMockMR(l.controller)
		mr.EXPECT().Bytes().AnyTimes().Return(make([]byte, size))
		mr.EXPECT().LKey().AnyTimes()
		_, err := l.acquire("AllocMR", mr.EXPECT().Close, self)
		return mr, err
	})
	e.CreateSRQ(anything).AnyTimes().DoAndReturn(func(verbs.SRQAttr) (_ verbs.SRQ, err error) {
		made := verbsmock.NewMockSRQ(l.controller)
		made.EXPECT().PostRecv(anything).AnyTimes().DoAndReturn(post)
		made.EXPECT().SetLimit(anything).AnyTimes().DoAndReturn(func(int) error { return l.call("SetLimit") })
		srq, err = l.acquire("CreateSRQ", made.EXPECT().Close, self)
		return made, err
	})
	e.CreateQP(anything).AnyTimes().DoAndReturn(func(verbs.QPInit) (verbs.QP, error) {
		qp := verbsmock.NewMockQP(l.controller)
		qp.EXPECT().Num().AnyTimes()
		qp.EXPECT().PostRecv(anything).AnyTimes().DoAndReturn(post)
		qp.EXPECT().Modify(anything, anything).AnyTimes().DoAndReturn(func(verbs.QPAttr, verbs.QPMask) error { return l.call("Modify") })
		_, err := l.acquire("CreateQP", qp.EXPECT().Close, self, *cq, srq)
		return qp, err
	})
	return pd, err
}

func (l *ledger) psm2() (hfi1.Library, error) {
	lib, anything := hfi1mock.NewMockLibrary(l.controller), gomock.Any()
	var started *object
	lib.EXPECT().Capabilities().AnyTimes().Return(hfi1.RefCount)
	lib.EXPECT().Init().AnyTimes().DoAndReturn(func() (_ hfi1.Version, err error) {
		started, err = l.acquire("Init", lib.EXPECT().Finalize)
		return hfi1.Version{}, err
	})
	lib.EXPECT().Open(anything).AnyTimes().DoAndReturn(func(hfi1.Options) (hfi1.Endpoint, error) {
		e := hfi1mock.NewMockEndpoint(l.controller)
		e.EXPECT().Address().AnyTimes().Return(hfi1.Address(1))
		e.EXPECT().Queue().AnyTimes().Return(hfi1mock.NewMockQueue(l.controller))
		e.EXPECT().Connect(anything, anything).AnyTimes().DoAndReturn(func(_, _ any) error { return l.call("Connect") })
		_, err := l.acquire("ep_open", e.EXPECT().Close, started)
		return e, err
	})
	return lib, l.call("Load")
}

// audited is emulated memory whose calls the ledger may fail.
type audited struct {
	shm.Memory

	ledger *ledger
}

func (m audited) Create(s shm.Segment, name string, size int64) (shm.Handle, error) {
	if err := m.ledger.call("Create"); err != nil {
		return nil, err
	}
	return m.Memory.Create(s, name, size)
}

func (m audited) Attach(owner int, s shm.Segment, h shm.Handle) error {
	return errors.Join(m.ledger.call("Attach"), m.Memory.Attach(owner, s, h))
}

func (m audited) Close() error { return errors.Join(m.Memory.Close(), m.ledger.call("closing memory")) }

func TestEachFailedCallLeaksNothing(t *testing.T) {
	const verbsCalls = "Devices Open QueryDevice QueryPort QueryGID AllocPD CreateCQ AllocMR CreateQP Modify PostRecv Create Attach"
	for _, test := range []struct{ cluster, params, calls string }{
		{"nodes: 2", "verbs.num_hcas: 2, verbs.use_blocking: true, verbs.srq_size: 2", verbsCalls + " CreateChannel CreateSRQ SetLimit"},
		{"nodes: 2", "verbs.use_srq: false, verbs.credits: 2", verbsCalls},
		{"nodes: 2", "verbs.on_demand_threshold: 0", verbsCalls},
		{"nodes: 1, preset: opa-100", "transports: [shm, psm2], psm2.cuda: true", "Load Init ep_open Connect Create Attach"},
	} {
		seen := map[string]bool{}
		for failAt := 1; !t.Failed(); failAt++ {
			l := &ledger{t: t, controller: gomock.NewController(t), failAt: failAt}
			c := build(t, "cluster: {%s, node: {shm_size: 1MiB, modules: [nvidia], sockets: 1, cores_per_socket: 2}}\nparams: {verbs.eager_limit: 0, %s}", test.cluster, test.params)
			c.job.Local = c.job.Local[:min(3, len(c.job.Local))]
			c.job.Segments = []transport.Segment{{Name: "above", Size: 4096}}
			for rank := range c.job.Local {
				hw, lib := &c.job.Local[rank], l.verbs()
				hw.Verbs = func() (verbs.Library, error) { return lib, nil }
				hw.Memory = audited{hw.Memory, l}
				hw.PSM2 = l.psm2
			}
			l.checkRun(c)
			if l.failed == "" {
				break
			}
			seen[l.failed] = true
		}
		for call := range strings.FieldsSeq(test.calls) {
			if !seen[call] {
				t.Errorf("{%s}: %s never failed", test.params, call)
			}
		}
	}
}

func (l *ledger) checkRun(c *cluster) {
	err := c.try()
	told := fmt.Sprint(err)
	if err == nil {
		told = fmt.Sprint(c.Plan.Describe(), c.Warnings(), c.Close())
		must(l.t, c.Close())
	}
	// A rank with no neighbour does not miss its trial segment.
	if l.failed != "" && !strings.Contains(told, "planted") && (l.failed != "Create" || err != nil) {
		l.t.Errorf("call %d, %s, failed and nothing says so: %s", l.failAt, l.failed, told)
	}
	if len(l.open) > 0 {
		l.t.Errorf("call %d, %s, failed and what %s made is left open", l.failAt, l.failed, l.open[0].name)
	}
	for _, name := range []string{"PSM2_DEVICES", "PSM2_CUDA"} {
		if _, set := c.world.Host(0).LookupEnv(name); set {
			l.t.Errorf("call %d, %s, failed and %s is left set", l.failAt, l.failed, name)
		}
	}
	if _, err := c.job.Local[0].Memory.(audited).Memory.Create(1, "all", 1<<20); err != nil {
		l.t.Errorf("call %d, %s, failed and segments are left: %v", l.failAt, l.failed, err)
	}
	l.controller.Finish()
}
