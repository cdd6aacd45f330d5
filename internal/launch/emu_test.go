package launch_test

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
)

var everySize = flag.Bool("every-size", false, "compare sim and emu from 8 B to 4 MiB, which takes a minute and 4 GiB")

func TestSimAndEmuAgreeWithinTenPercent(t *testing.T) {
	t.Parallel()
	sizes := "[8, 2KiB, 16KiB]"
	if *everySize {
		sizes = "8..4MiB"
	}
	const scenario = `
backend: %s
cluster: {preset: ib-edr, nodes: 8}
job: {ranks_per_node: 16}
workload:
- {op: pingpong, bytes: 8..4MiB, warmup: 1}
- {op: pingpong, bytes: 8..4MiB, warmup: 1, pairs: [[0, 16]]}
- {op: bcast, bytes: %[2]s, warmup: 1}
- {op: allreduce, bytes: %[2]s, warmup: 1}
- {op: bcast, algorithm: binomial, bytes: %[2]s, warmup: 1}
- {op: allreduce, algorithm: recursive_doubling, bytes: %[2]s, warmup: 1}`
	sim := simulate(t, backend.Options{}, scenario, "sim", sizes)
	emu := simulate(t, backend.Options{}, scenario, "emu", sizes)
	worst := 0.0
	for i, want := range sim.Rows {
		got := emu.Rows[i]
		off := max(apart(got.Avg, want.Avg), apart(got.Span, want.Span))
		if off > 0.1 || !got.Verified {
			t.Errorf("%s %s of %d bytes: emu has %+v, and sim %+v", want.Op, want.Algorithm, want.Bytes, got, want)
		}
		worst = max(worst, off)
	}
	t.Logf("at most %.1f%% apart in %d rows", 100*worst, len(sim.Rows))
}

// onBoth runs a scenario on sim and on emu, however it ends.
func onBoth(t *testing.T, text string) (runs [2]*result.Run) {
	t.Helper()
	for i, name := range []string{"sim", "emu"} {
		s, err := scenario.Read("backend: " + name + "\n" + text)
		if err != nil {
			t.Fatal(err)
		}
		runs[i] = launch.Run(t.Context(), s, backend.Options{Traffic: true})
		slices.SortFunc(runs[i].Traffic, func(a, b result.Flow) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	return runs
}

func TestSimAndEmuMakeTheSameChoices(t *testing.T) {
	t.Parallel()
	const workload = `
workload:
- {op: allreduce, bytes: [8, 100000], algorithm: hierarchical}
- {op: alltoall, bytes: [100, 70000], algorithm: linear}
- {op: bcast, bytes: 1MiB, algorithm: binomial, root: 3}`
	const (
		one      = "cluster: {nodes: 1}\njob: {ranks: 4, containers: [{ranks: 2-3, %s}]}\nparams: {%s}"
		odd      = "cluster: {preset: %s, nodes: 3, node: {%s}, overrides: [{nodes: 1, %s}]}\njob: {ranks_per_node: 2, env: {%s}}"
		twoRails = "adapters: [{name: mlx5_0}, {name: mlx5_1}]"
	)
	for _, test := range []struct {
		name, scenario string
		// uses lists the transports of a run that succeeds; says is in its one warning, or in the error.
		uses, says string
	}{
		{"attach denied", fmt.Sprintf(one, "user_ns: private", ""), "shm verbs", "node0: some ranks cannot attach"},
		{"attach denied and no network", fmt.Sprintf(one, "user_ns: private", "transports: shm"), "", "rank 0 is in user namespace 4026531837 and rank 2 in user"},
		{"container", fmt.Sprintf(one, "ipc_ns: private", ""), "shm verbs", ""},
		{"container and no network", fmt.Sprintf(one, "ipc_ns: private", "transports: shm"), "", "rank 0 is in IPC namespace 4026531839 and rank 2 in IPC namespace 4026531842"},
		{"container on Omni-Path", "cluster: {preset: opa-100, nodes: 1}\njob: {ranks: 4, containers: [{ranks: 2-3, ipc_ns: private}]}", "psm2 shm", ""},
		{"no shared memory", fmt.Sprintf(one, "ipc_ns: private", "transports: verbs"), "verbs", ""},
		{"no single copy", fmt.Sprintf(odd, "ib-edr", "", "single_copy: false", ""), "shm verbs", "node1: the kernel forbids single-copy transfers"},
		{"small file system", fmt.Sprintf(odd, "ib-edr", "", "shm_size: 1MiB", ""), "", "bytes and "},
		{"one boot id", fmt.Sprintf(odd, "ib-edr", "boot_id: 01234567-89ab-cdef-0123-456789abcdef", "sockets: 1", ""), "shm verbs", "some ranks cannot attach"},
		{"first adapter down", fmt.Sprintf(odd, "ib-edr", "", "adapters: [{name: mlx5_0, ports: [{state: down}]}, {name: mlx5_1}]", ""), "shm verbs", "node1: skipped mlx5_0: port 1 is down"},
		{"no active port", fmt.Sprintf(odd, "ib-edr", "", "adapters: [{name: mlx5_0, ports: [{state: init}]}]", ""), "", "verbs: node1: no device has a usable port"},
		{"two rails", fmt.Sprintf(odd, "ib-hdr", twoRails, "sockets: 1", "MV2_NUM_HCAS: 2"), "shm verbs", ""},
		{"two rails for the largest", fmt.Sprintf(odd, "ib-hdr", twoRails, "sockets: 1", "MV2_NUM_HCAS: 2, MV2_STRIPING_THRESHOLD: 512K"), "shm verbs", ""},
		{"small MTU", fmt.Sprintf(odd, "ib-edr", "", "adapters: [{name: mlx5_0, ports: [{mtu: 256}]}]", ""), "shm verbs", ""},
		{"lowered MTU", fmt.Sprintf(odd, "roce-100", "", "sockets: 1", "MV2_DEFAULT_MTU: IBV_MTU_256"), "shm verbs", ""},
		{"CQ too large", fmt.Sprintf(odd, "ib-edr", "", "adapters: [{name: mlx5_0, max_cqe: 99}]", "MV2_DEFAULT_MAX_CQ_SIZE: 100"), "", "node1: MV2_DEFAULT_MAX_CQ_SIZE"},
		{"forced GID", fmt.Sprintf(odd, "roce-100", "", "adapters: [{name: mlx5_0, ports: [{gids: [{subnet: 10.9.0.0/16}]}]}]", "MV2_DEFAULT_GID_INDEX: 0"), "", "10.9.0.2"},
		{"iWARP", fmt.Sprintf(odd, "roce-100", "adapters: [{name: cxgb4_0}]", "sockets: 1", ""), "shm verbs", ""},
		{"Omni-Path", fmt.Sprintf(odd, "opa-100", "", "adapters: [{name: hfi1_0, ports: [{state: down}]}, {name: hfi1_1}]", ""), "psm2 shm", ""},
		{"Omni-Path unit that does not open", fmt.Sprintf(odd, "opa-100", "", "adapters: [{name: hfi1_0, openable: false}]", ""), "", "/dev/hfi1_0 does not open"},
		{"no libpsm2 on one node", fmt.Sprintf(odd, "opa-100", "", "psm2_version: none", ""), "shm verbs", "psm2 declined: node1: cannot load libpsm2"},
		{"PSM2 without its shm device", fmt.Sprintf(odd, "opa-100", "", "sockets: 1", "PSM2_DEVICES: 'self,hfi'"), "psm2 shm", ""},
		{"PSM2 with only its self device", "cluster: {preset: opa-100}\njob: {ranks: 4, env: {PSM2_DEVICES: self}}", "shm", "reaches no other rank: add shm"},
		{"too few contexts", "cluster: {preset: opa-100, nodes: 2, node: {adapters: [{name: hfi1_0, contexts: 1}]}}\njob: {ranks_per_node: 9}", "", "9 ranks need 2 hardware contexts"},
	} {
		t.Run(test.name, func(t *testing.T) {
			runs := onBoth(t, test.scenario+workload)
			for _, run := range runs {
				var uses []string
				for _, flow := range run.Traffic {
					uses = append(uses, flow.Transport)
				}
				slices.Sort(uses)
				if got := strings.Join(slices.Compact(uses), " "); got != test.uses || (run.Outcome == result.OutcomeOK) != (got != "") {
					t.Fatalf("%s over %q: %v", run.Outcome, got, run.Errors)
				}
				if said := fmt.Sprint(run.Warnings, run.Errors); !strings.Contains(said, test.says) || len(run.Warnings) > min(len(test.says), 1) {
					t.Errorf("want only %q in %s", test.says, said)
				}
			}
			if diff := cmp.Diff(runs[0].Traffic, runs[1].Traffic); diff != "" {
				t.Errorf("traffic (-sim +emu):\n%s", diff)
			}
			for i, got := range runs[1].Rows {
				if want := runs[0].Rows[i]; !got.Verified || math.Abs(float64(got.Span)/float64(want.Span)-1) > 0.1 {
					t.Errorf("emu has %+v, and sim %+v", got, want)
				}
			}
		})
	}
}

func TestEveryAlgorithmIsRightOverEveryTransport(t *testing.T) {
	t.Parallel()
	settings, err := coll.NewSettings(param.Must(param.New(coll.Params())))
	if err != nil {
		t.Fatal(err)
	}
	var workload strings.Builder
	for op := schedule.Barrier; op <= schedule.ReduceScatter; op++ {
		var names []string
		for _, a := range settings.Algorithms(op) {
			names = append(names, a.Name)
		}
		if coll.HasHierarchy(op) {
			names = append(names, coll.Hierarchical)
		}
		sizes := "[0, 24, 3000, 66000]"
		if op == schedule.Barrier {
			sizes = "0"
		}
		for _, name := range names {
			fmt.Fprintf(&workload, "\n- {op: %v, algorithm: %s, bytes: %s, iterations: 2, sync: none}", op, name, sizes)
		}
	}
	for name, setting := range map[string]string{
		"shm":   "cluster: {nodes: 1}\njob: {ranks: 6, map_by: socket}",
		"verbs": "cluster: {nodes: 3}\njob: {ranks: 6}\nparams: {transports: verbs, verbs.on_demand_threshold: 0}",
		"both":  "cluster: {nodes: 3, preset: roce-100, node: {single_copy: false}}\njob: {ranks_per_node: [3, 1, 3], map_by: node}",
		"psm2":  "cluster: {nodes: 2, preset: opa-100}\njob: {ranks_per_node: [4, 2]}",
	} {
		rows := simulate(t, backend.Options{}, "backend: emu\n%s\nworkload:%s", setting, &workload).Rows
		for _, row := range rows {
			if !row.Verified && row.Op != "barrier" {
				t.Errorf("%s: %s %s of %d bytes was not verified", name, row.Op, row.Algorithm, row.Bytes)
			}
		}
		t.Logf("%s: %d rows", name, len(rows))
	}
}

func TestShmBandwidthIsTheRateOfACopy(t *testing.T) {
	const scenario = "cluster: {nodes: 1}\njob: {ranks: 1, env: {%s}}\nworkload: [{op: allgather, bytes: 4MiB}]"
	for env, rate := range map[string]float64{"": 12179 << 20, "UCX_SM_BW: 1000MBs": 1000 << 20} {
		got, want := simulate(t, backend.Options{}, scenario, env).Rows[0].Avg, 4<<20/rate*1e12
		if math.Abs(float64(got)/want-1) > 0.01 {
			t.Errorf("{%s}: one copy took %v, want %.0f ps", env, got, want)
		}
	}
}

func TestEmuIsDeterministic(t *testing.T) {
	const scenario = `
backend: emu
cluster: {nodes: 3, noise: {jitter: 5%%}}
job: {ranks_per_node: 3}
params: {verbs.on_demand_threshold: 0}
workload: [{op: alltoall, bytes: [8, 20000], iterations: 3}]`
	if diff := cmp.Diff(simulate(t, backend.Options{}, scenario), simulate(t, backend.Options{}, scenario)); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkEmu4096Ranks(b *testing.B) {
	for b.Loop() {
		simulate(b, backend.Options{}, "backend: emu\ncluster: {nodes: 128}\nworkload: [{op: allreduce, data: verify}]")
	}
}
