//go:build devices

package main

import (
	"debug/elf"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestExec(t *testing.T) {
	u := newUser(t)
	for _, c := range []struct {
		name string
		run  func(*user, *testing.T)
	}{
		{"finding the library", (*user).findLibrary},
		{"same interface as libibverbs", (*user).compareLibraries},
		{"devices", (*user).listDevices},
		{"stock tools", (*user).runStockTools},
		{"a slow link shows", (*user).obeySlowLink},
		{"a neighbor shows", (*user).meetNeighbor},
		{"stalls", (*user).findStalls},
		{"waits that end", (*user).spareWaitsThatEnd},
		{"stalls under UCX", (*user).tellWaitingFromSharedMemory},
		{"conformance", (*user).conform},
		{"probes", (*user).runProbes},
		{"faults", (*user).injectFaults},
		{"traffic and trace", (*user).record},
		{"without process_vm_readv", (*user).runConfined},
		{"ranks", (*user).startRanks},
		{"a crash is no expected error", (*user).judgeExits},
		{"as a step", (*user).runExecStep},
		{"nothing is left", (*user).leaveNothing},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(u, t) })
	}
}

// library returns the path of the drop-in library that ranks get.
func (u *user) library(t *testing.T) string {
	path, _, _ := strings.Cut(u.exec(t, 0, "", "--", "printenv", "LD_PRELOAD", ":", "true"), ":")
	return path
}

func (u *user) findLibrary(t *testing.T) {
	output := u.run(t, 2, "env", "CC=false", "XDG_CACHE_HOME="+u.home+"/empty", u.simrun, "exec", "two-nodes", "--", "true")
	shows(t, output, 1, `\A.*install a C compiler and libibverbs-dev.*\n\z`)

	u.run(t, 0, "env", "CC=cc -Werror", u.simrun, "exec", "two-nodes", "--", "true")
	cached := u.library(t)
	shows(t, cached, 1, "/.cache/simrun/"+runtime.GOARCH+"-")

	// A library of that name which is not ours is passed over.
	u.run(t, 0, "install", "-D", u.simrun, "prefix/bin/simrun")
	u.run(t, 0, "install", "-D", u.probe, "prefix/bin/libibverbs.so.1")
	for _, dir := range []string{"prefix/lib/simrun", "prefix/bin"} {
		u.run(t, 0, "install", "-D", cached, dir+"/libibverbs.so.1")
		shows(t, u.run(t, 0, u.home+"/prefix/bin/simrun", "exec", "two-nodes", "--", "printenv", "LD_PRELOAD"), 2, dir+"/libibverbs.so.1:")
	}
}

func defaultSymbols(path string) (names []string) {
	file := must(elf.Open(path))
	defer file.Close()
	for _, s := range must(file.DynamicSymbols()) {
		if s.Section != elf.SHN_UNDEF && s.Section != elf.SHN_ABS && !s.VersionIndex.IsHidden() {
			names = append(names, s.Name+"@"+s.Version)
		}
	}
	slices.Sort(names)
	return names
}

func (u *user) compareLibraries(t *testing.T) {
	ours := defaultSymbols(u.library(t))
	theirs := defaultSymbols(strings.TrimSpace(u.run(t, 0, "cc", "-print-file-name=libibverbs.so.1")))
	if len(theirs) < 146 || slices.ContainsFunc(theirs, func(name string) bool { return !slices.Contains(ours, name) }) {
		t.Errorf("we export %v,\nand the system's library, which should be rdma-core 44, %v", ours, theirs)
	}
	if ours, theirs := u.exec(t, 0, "", "--", u.probe, "names", ":", "test", "-d", "/sys/class/infiniband"), u.run(t, 0, u.probe, "names"); ours != theirs {
		t.Errorf("our names are\n%s\nand the system's\n%s", ours, theirs)
	}
}

func (u *user) listDevices(t *testing.T) {
	const uneven = `
cluster:
  preset: ib-edr
  nodes: 2
  overrides:
    - {nodes: "1", adapters: [{name: mlx5_4, max_cqe: 1023, ports: [{state: down}]}, {name: mlx5_7, ports: [{mtu: 2048}]}]}`
	output := u.exec(t, 0, uneven, "--", "ibv_devices", ":", "true")
	shows(t, output, 1, `mlx5_`)
	shows(t, output, 1, `mlx5_0\s+[0-9a-f]{16}$`)
	output = u.exec(t, 0, uneven, "--", "true", ":", "ibv_devinfo", "-v")
	shows(t, output, 1, `(?s)hca_id:\tmlx5_4.*max_cqe:\s+1023\n.*PORT_DOWN.*hca_id:\tmlx5_7.*PORT_ACTIVE \(4\).*active_mtu:\s+2048.*GID\[  0\]:\s+fe80`)
	shows(t, output, 0, `mlx5_0|warning`)
}

func (u *user) runStockTools(t *testing.T) {
	pingpong := func(keys, tool string) {
		output := u.exec(t, 0, keys, pair(tool)...)
		shows(t, output, 2, `^1000 iters in`)
		shows(t, output, 0, `(?i)invalid data|fail|couldn't|warning`)
	}
	for _, tool := range []string{"ibv_rc_pingpong -c", "ibv_rc_pingpong -c -e", "ibv_rc_pingpong -c -N", "ibv_srq_pingpong -c", "ibv_ud_pingpong -c"} {
		// The server checks that the client's pattern has replaced its own in each page.
		pingpong("", tool)
	}
	pingpong("cluster: {preset: roce-100, nodes: 2}", "ibv_rc_pingpong -c -s 65536 -g 3")
	for tool, reports := range map[string]int{
		"ib_send_lat": 2, "ib_send_bw": 2, "ib_write_lat": 2, "ib_write_bw -s 1048576": 2, "ib_read_bw": 2, "ib_atomic_lat": 1,
	} {
		output := u.exec(t, 0, "", pair(tool+" -F -n 200")...)
		shows(t, output, reports, `^ \d+ +200 +\d+\.\d+ +\d+\.\d+`)
		shows(t, output, 0, `(?i)error|fail|couldn't|^warning`)
	}
}

// A busy machine can only lower the figure.
func (u *user) obeySlowLink(t *testing.T) {
	output := u.exec(t, 0, "cluster: {preset: ib-edr, nodes: 2, link: {bandwidth: 200Mb/s}}", pair("ib_write_bw -F -n 100 --report_gbits")...)
	shows(t, output, 2, `^ 65536 +100 +\S+ +0\.(0\d|1\d|20)`)
}

// The neighbor's four senders and ours cross one cable between the leaves.
func (u *user) meetNeighbor(t *testing.T) {
	const keys = `
cluster: {preset: ib-edr, nodes: 10, link: {bandwidth: 200Mb/s}, topology: {kind: fat-tree, down: [5, 2], up: [1]}}
job: {hosts: "node[5,0]", ranks_per_node: 1}
neighbors: [{hosts: "node[1-4,6-9]", ranks_per_node: 1, workload: [{op: bandwidth, bytes: 64KiB, window: 4, pairs: [[0, 4], [1, 5], [2, 6], [3, 7]]}]}]`
	shows(t, u.exec(t, 0, keys, pair("ib_write_bw -F -n 20 --report_gbits")...), 2, `^ 65536 +20 +\S+ +0\.0[0-5]`)
	output := u.exec(t, 1, keys, "--set", "job.stall_after=400ms", "--", u.probe, "polls_in_vain")
	shows(t, output, 1, stalled)
}

func (u *user) conform(t *testing.T) {
	tests := filepath.Join(u.home, "tests")
	if output, err := exec.Command("go", "test", "-c", "-tags", "verbs devices", "-o", tests, "../../hw/verbs/ibv").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, preset := range []string{"ib-edr", "roce-100"} {
		output := u.exec(t, 0, "cluster: {nodes: 1, preset: "+preset+"}", "--", tests, "-test.v", "-test.run=^TestConformanceAsRank$")
		shows(t, output, 1, `^--- PASS: TestConformanceAsRank `)
		shows(t, output, 0, `--- (SKIP|FAIL)`)
		t.Logf("%s: %d cases", preset, strings.Count(output, "    --- PASS"))
	}
}

func (u *user) runProbes(t *testing.T) {
	for _, check := range []string{"threads", "lists", "channel", "pointers", "handles"} {
		shows(t, u.exec(t, 0, "", "--", u.probe, check), 2, `^passed$`)
	}
	shows(t, u.exec(t, 0, "", "--", u.probe, "forks"), 2, `^survived$`)
	output := u.exec(t, 0, "", "--", u.probe, "unsupported")
	for _, call := range []string{"ibv_alloc_null_mr", "ibv_create_qp"} {
		shows(t, output, 1, `^warning: `+call)
	}
}

func (u *user) injectFaults(t *testing.T) {
	const cut = "faults: [{kind: link_down, node: 1, after: {sends: 100}}]\n"
	output := u.exec(t, 1, cut, pair("ibv_rc_pingpong", "--grace", "0.2")...)
	shows(t, output, 1, `^Failed status transport retry counter exceeded \(12\)`)
	shows(t, output, 1, `^error: rank 1: ibv_rc_pingpong exited with status 1; RETRY_EXC_ERR .*link .* down since`)

	const expect = "expect: {outcome: error, error: RETRY_EXC_ERR}\n"
	// The server polls for ever, which passes only if the scenario says so.
	shows(t, u.exec(t, 1, cut+expect, pair("ibv_rc_pingpong", "--grace", "0.2")...), 1, "^unmet: .*rank 0: had to be ended")
	const ending = "expect: {outcome: error, error: RETRY_EXC_ERR, exit: [1, sigterm]}\n"
	shows(t, u.exec(t, 0, cut+ending, pair("ibv_rc_pingpong", "--grace", "0.2")...), 1, "failed as expected")
	shows(t, u.exec(t, 1, expect, pair("ibv_rc_pingpong -n 10")...), 1, "^unmet: .*expect.outcome")

	// An outage that is shorter than the retries costs only time.
	output = u.exec(t, 0, "faults: [{kind: link_down, node: 1, after: {sends: 100}, for: 90ms}]", pair("ibv_rc_pingpong -c -n 200")...)
	shows(t, output, 2, "^200 iters")

	output = u.exec(t, 1, "faults: [{kind: kill, rank: 0, after: {sends: 50}}]", pair("ibv_rc_pingpong", "--grace", "0.2")...)
	shows(t, output, 1, `^error: rank 0 \(node0\) was killed at`)

	// A server that dies with writes on their way to it is silent, like a dead node.
	output = u.exec(t, 1, "", "--grace", "20", "--", "sh", "-c",
		`ib_write_bw -F -n 1000000 -p {port} & until [ -e posted ]; do sleep 0.05; done; sleep 1; kill -9 $!`, ":",
		"sh", "-c", `exec stdbuf -oL ib_write_bw -F -n 1000000 -p {port} localhost | { grep -q '#bytes'; touch posted; cat; exit 1; }`)
	shows(t, output, 1, `^error: rank 1: .*RETRY_EXC_ERR`)

	output = u.exec(t, 0, "faults: [{kind: port_down, node: 0, at: 5ms, for: 5ms}]", "--", u.probe, "port_events", ":", "true")
	shows(t, output, 1, "^port error 1\nport active 1\npassed$")
}

func (u *user) record(t *testing.T) {
	shows(t, u.exec(t, 2, "", "--traffic", "missing/traffic.csv", "--", "echo", "started"), 1, "cannot write missing/traffic.csv|started")
	u.exec(t, 0, "", pair("ibv_rc_pingpong -n 50 -s 100", "--traffic", "traffic.csv", "--trace", "trace.json")...)
	const want = "src,dst,transport,messages,bytes\n0,1,verbs,50,5000\n1,0,verbs,50,5000\n"
	if got := string(must(os.ReadFile(filepath.Join(u.home, "traffic.csv")))); got != want {
		t.Errorf("the traffic is\n%s", got)
	}
	var trace struct{ TraceEvents []struct{ Name, Ph string } }
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(u.home, "trace.json"))), &trace))
	programs := 0
	for _, e := range trace.TraceEvents {
		if e.Name == "ibv_rc_pingpong" {
			programs++
		}
	}
	if programs != 2 || len(trace.TraceEvents) < 200 {
		t.Errorf("%d programs among %d events", programs, len(trace.TraceEvents))
	}
}

func (u *user) runConfined(t *testing.T) {
	confined := []string{u.probe, "confine", u.simrun, "exec", "two-nodes"}
	output := u.run(t, 0, append(confined, pair("ibv_rc_pingpong -c -s 65536 -n 100")...)...)
	shows(t, output, 2, `^100 iters in`)
	shows(t, output, 0, `invalid data`)
	shows(t, output, 1, `^warning: process_vm_readv: .* through /proc`)
	for _, check := range []string{"lists", "pointers"} {
		shows(t, u.run(t, 0, append(confined, "--", u.probe, check)...), 2, `^passed$`)
	}
}
