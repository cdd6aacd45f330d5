package transport_test

import (
	"errors"
	"io/fs"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/transport"
)

const omniPath = "cluster: {preset: opa-100, nodes: %d, node: {%s}}\njob: {%s}\nparams: {%s}"

// watchedPSM2 notes how a rank uses its library, and may fail its Init.
type watchedPSM2 struct {
	hfi1.Library

	host          host.Host
	loads         int
	initError     error
	options       hfi1.Options
	devices, cuda string
	timeout       time.Duration
}

type watchedEndpoint struct {
	hfi1.Endpoint

	watcher *watchedPSM2
}

func (c *cluster) watch(rank int) *watchedPSM2 {
	hw := &c.job.Local[rank]
	w, load := &watchedPSM2{host: hw.Host}, hw.PSM2
	hw.PSM2 = func() (lib hfi1.Library, err error) {
		w.loads++
		w.Library, err = load()
		return w, err
	}
	return w
}

func (w *watchedPSM2) Init() (hfi1.Version, error) {
	w.devices, _ = w.host.LookupEnv("PSM2_DEVICES")
	w.cuda, _ = w.host.LookupEnv("PSM2_CUDA")
	if w.initError != nil {
		return hfi1.Version{}, w.initError
	}
	return w.Library.Init()
}

func (w *watchedPSM2) Open(o hfi1.Options) (hfi1.Endpoint, error) {
	w.options = o
	e, err := w.Library.Open(o)
	return watchedEndpoint{e, w}, err
}

func (e watchedEndpoint) Connect(peers []hfi1.Address, timeout time.Duration) error {
	e.watcher.timeout = timeout
	return e.Endpoint.Connect(peers, timeout)
}

func TestPSM2ConnectTimeoutIsPassedOn(t *testing.T) {
	for job, want := range map[string]time.Duration{
		"ranks: 2": 180 * time.Second,
		"ranks: 2, env: {OMPI_MCA_mtl_psm2_connect_timeout: 7}":  7 * time.Second,
		"ranks: 20, env: {OMPI_MCA_mtl_psm2_connect_timeout: 7}": 10 * time.Second,
	} {
		c := build(t, omniPath, 1, "", job, "")
		if w := c.watch(0); c.start() != nil && w.timeout != want {
			t.Errorf("{%s}: %v, want %v", job, w.timeout, want)
		}
	}
}

func TestAnEndpointOnAnotherFabricTimesOut(t *testing.T) {
	const apart = `cluster: {preset: opa-100, nodes: 2, overrides: [{nodes: 1, adapters: [{name: hfi1_0, ports: [{network: other}]}]}]}
job: {ranks_per_node: 1, env: {OMPI_MCA_mtl_psm2_connect_timeout: 7}}`
	mentions(t, build(t, apart).try(), "Operation timed out", "after 7s", "psm2.connect_timeout")
}

// withFiles replaces a host's file system.
type withFiles struct {
	host.Host

	files fs.FS
}

func (h withFiles) Files() fs.FS { return h.files }

func TestPSM2NeedsADeviceWithAnActivePort(t *testing.T) {
	const port = "stand/in/sys/class/infiniband/hfi1_1/ports/"
	state := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text + "\n")} }
	unreadable := &fstest.MapFile{Mode: fs.ModeDir}
	for _, test := range []struct {
		files   fstest.MapFS
		problem string
	}{
		{fstest.MapFS{port + "1/state": state("4: ACTIVE")}, "no /dev/hfi1_N"},
		{fstest.MapFS{"stand/in/dev/hfi1_0": {}, port + "1/state": state("4: ACTIVE")}, "hfi1_0 has no port"},
		{fstest.MapFS{"stand/in/dev/hfi1_1": {}, port + "1/state": state("5: ACTIVE_DEFER")}, "ACTIVE_DEFER"},
		{fstest.MapFS{"stand/in/dev/hfi1_1": {}, port + "1/state": unreadable, port + "2/state": state("4: ACTIVE")}, ""},
	} {
		c := build(t, omniPath, 1, "", "ranks: 1", "psm2.root: /stand/in")
		w := c.watch(0)
		hw := c.job.Local[0]
		hw.Host = withFiles{hw.Host, test.files}
		found := transport.Probe(hw, c.job.Settings).PSM2.Problem
		// Loading the library takes long, and it waits for a device that is not there.
		mentions(t, found, test.problem)
		if (found == "") != (test.problem == "") || (w.loads > 0) != (found == "") {
			t.Errorf("want %q: found %q after %d loads", test.problem, found, w.loads)
		}
	}
}

func TestAJobOnOneNodeTakesNoPSM2Context(t *testing.T) {
	for job, want := range map[string]string{
		"ranks: 2": "self,shm", "ranks: 1": "", "ranks: 2, map_by: node": "",
		"ranks: 2, env: {PSM2_DEVICES: 'self,hfi'}": "self,hfi",
	} {
		c := build(t, omniPath, 2, "", job, "")
		w := c.watch(0)
		before, _ := w.host.LookupEnv("PSM2_DEVICES")
		c.start().carry(c.everyPair())
		must(t, c.Close())
		if after, _ := w.host.LookupEnv("PSM2_DEVICES"); w.devices != want || after != before {
			t.Errorf("{%s}: the library saw %q, want %q; %q is left", job, w.devices, want, after)
		}
	}
	err := build(t, omniPath, 2, "", "ranks_per_node: 1, env: {PSM2_DEVICES: 'self,shm'}", "transports: psm2").try()
	mentions(t, err, "PSM2_DEVICES is self,shm, which reaches no other node")
}

func TestAnOldLibraryIsDeclined(t *testing.T) {
	c := build(t, omniPath, 2, "psm2_version: 11.2.78", "ranks_per_node: 2", "").start()
	c.carry(c.everyPair())
	mentions(t, c.Warnings(), "psm2 declined", "PSM2_LIB_REFCOUNT_CAP", "11.2.173", "using shm and verbs")
}

func TestRanksShareHardwareContexts(t *testing.T) {
	const two = "adapters: [{name: hfi1_0, contexts: 2}]"
	c := build(t, omniPath, 2, two, "ranks_per_node: [16, 3], map_by: node", "")
	if w := c.watch(5); c.start() != nil && (w.options.LocalRank != 2 || w.options.LocalRanks != 3) {
		t.Errorf("rank 5 opened with %+v", w.options)
	}
	err := build(t, omniPath, 2, two, "ranks_per_node: [17, 1]", "").try()
	mentions(t, err, "node0: 17 ranks need 3 hardware contexts", "2 are available")
	build(t, omniPath, 1, two, "ranks: 17", "").start()
}

func TestLibraryErrorsKeepTheirText(t *testing.T) {
	c := build(t, omniPath, 2, "", "ranks_per_node: 2", "")
	c.watch(3).initError = &hfi1.Error{Call: "psm2_init", Code: hfi1.Internal, Text: "PSM Unresolved internal error", Peer: host.NoPeer}
	failure, ok := errors.AsType[*transport.StartError](c.try())
	if !ok || len(failure.Causes) != 1 {
		t.Fatalf("the error is %#v", failure)
	}
	mentions(t, failure.Causes[0], "[3]", "node1: psm2: psm2_init: PSM Unresolved internal error")
}

func TestPSM2CUDAIsSetOnlyWhenAsked(t *testing.T) {
	for _, test := range []struct{ node, env, params, during, after string }{
		{"modules: [nvidia]", "", "psm2.cuda: true", "1", ""},
		{"modules: [nvidia]", "", "", "", ""},
		{"", "", "psm2.cuda: true", "", ""},
		{"modules: [nvidia]", "PSM2_CUDA: 0", "psm2.cuda: true", "0", "0"},
	} {
		c := build(t, omniPath, 1, test.node, "ranks: 3, env: {"+test.env+"}", test.params)
		w := c.watch(1)
		must(t, c.start().Close())
		warnings := 0
		if test.during == "1" {
			warnings = 1
			mentions(t, c.Warnings(), "node0: ", "PSM2_CUDA")
		}
		if after, _ := w.host.LookupEnv("PSM2_CUDA"); w.cuda != test.during || after != test.after || len(c.Warnings()) != warnings {
			t.Errorf("%+v: %q during, %q after, warnings %q", test, w.cuda, after, c.Warnings())
		}
	}
}

func TestPSM2IsThreadSafeWhenAskedAndCounts(t *testing.T) {
	c := build(t, omniPath, 1, "", "ranks: 2", "psm2.thread_safe: true")
	w := c.watch(0)
	c.start()
	var threads sync.WaitGroup
	for range 4 {
		threads.Go(func() {
			for range 100 {
				if _, err := c.Ranks[0].Endpoint.Send(0, 1, host.Tag{}, host.Sized(10), host.Standard); err != nil {
					t.Error(err)
				}
			}
		})
	}
	threads.Wait()
	if all := c.Ranks[0].Counters(); !w.options.ThreadSafe || len(all) != 13 || c.counter(0, "psm2.tx_num") != 400 || c.counter(0, "psm2.tx_eager_bytes") != 4000 {
		t.Errorf("%+v: %v", w.options, all)
	}
}
