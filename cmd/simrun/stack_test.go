//go:build devices

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/devicetest"
)

// TestRDMAStack runs what stands on librdmacm, UCX and libfabric.
func TestRDMAStack(t *testing.T) {
	devicetest.Need(t, "rping", "ibstat", "ucx_perftest", "fi_pingpong", "mpicc")
	u := newUser(t)
	for _, preset := range []string{"ib-edr", "roce-100"} {
		s := &stack{u, "cluster: {nodes: 2, preset: " + preset + "}\n"}
		for _, c := range []struct {
			name string
			run  func(*stack, *testing.T)
		}{
			{"files", (*stack).readFiles},
			{"librdmacm", (*stack).connect},
			{"faults", (*stack).cutConnections},
			{"UCX", (*stack).runUCX},
			{"libfabric", (*stack).runLibfabric},
			{"Open MPI", (*stack).runOpenMPI},
			{"conda-forge", (*stack).runFromConda},
		} {
			t.Run(preset+"/"+c.name, func(t *testing.T) { c.run(s, t) })
		}
	}
	t.Run("addresses", u.useAddresses)
	t.Run("no rank reaches the emulator", func(t *testing.T) {
		shows(t, u.exec(t, 0, "", "--", "env", "-i", "true"), 1, "^warning: no rank reached the emulated adapters")
	})
}

// stack is a user with one kind of cluster.
type stack struct {
	*user

	cluster string
}

// line runs simrun exec with the words of a line.
func (s *stack) line(t *testing.T, status int, keys, line string) string {
	t.Helper()
	return s.exec(t, status, s.cluster+keys, strings.Fields("--timeout 60s "+line)...)
}

// both runs a tool as the server, and with more arguments as its client.
func (s *stack) both(t *testing.T, tool, client string) string {
	t.Helper()
	return s.line(t, 0, "", "-- "+tool+" : "+tool+" "+client)
}

func (u *user) compile(t *testing.T, compiler, source string, flags ...string) string {
	program := filepath.Join(u.home, strings.TrimSuffix(source, ".c"))
	cmd := exec.Command(compiler, append([]string{"-Wall", "-o", program, "testdata/" + source}, flags...)...)
	cmd.Env = append(os.Environ(), "OMPI_CC=cc")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return program
}

func (s *stack) readFiles(t *testing.T) {
	output := s.line(t, 0, "", "-- true : ibstat")
	shows(t, output, 1, `(?s)CA 'mlx5_0'.*MT4119.*Node GUID: 0x0002c90300000002.*State: Active.*Rate: 100\n.*Link layer: (InfiniBand|Ethernet)`)

	// The port's count of words grows by the payload and its headers.
	const script = `cd /sys/class/infiniband/mlx5_0/ports/1; echo before $(cat counters/port_xmit_data)
		ibv_rc_pingpong -g 0 -n 100 -s 40000 -p {port} >/dev/null; echo after $(cat /sys/class/infiniband/*/ports/1/counters/port_xmit_data)`
	output = s.exec(t, 0, s.cluster, append([]string{"--", "sh", "-c", script, ":"}, strings.Fields("ibv_rc_pingpong -g 0 -n 100 -s 40000 -p {port} node0")...)...)
	shows(t, output, 2, `^before 0$|^after 10\d{5}$`)
	output = s.exec(t, 0, s.cluster+"faults: [{kind: port_down, node: 0, at: 0}]", "--", "sh", "-c", "ibv_devinfo >/dev/null; ibstat", ":", "true")
	shows(t, output, 1, `State: Down\s+Physical state: Polling`)
}

func (s *stack) connect(t *testing.T) {
	for _, client := range []string{"-a node0", "-a 127.0.0.1 -q"} {
		output := s.line(t, 0, "", "-- rping -s -p {port} -C 3 -v : rping -c -p {port} -C 3 -V -v "+client)
		shows(t, output, 6, `ping data: rdma-ping-[012]: [A-C]`)
		shows(t, output, 0, `^warning|mismatch`)
	}
	shows(t, s.line(t, 0, "", "--wait-port 7471 -- rdma_server : rdma_client -s node0"), 2, `^rdma_(server|client): end 0$`)
	shows(t, s.line(t, 0, "", "--wait-port 7174 -- udaddy : udaddy -s node0"), 2, `^data transfers complete\ntest complete\nreturn status 0`)
	shows(t, s.both(t, "rstream -p {port} -S 4096 -C 10 -I 2 -T v", "-s node0"), 2, `^custom +4k +10 +2 +160k`)
	shows(t, s.both(t, "ib_write_bw -F -n 100 -R -p {port}", "node0"), 2, `^ 65536 +100 +\d+\.\d+`)
	output := s.both(t, "ib_send_bw -F -n 100 -s 32 -I 64 -p {port}", "node0")
	shows(t, output, 4, `Max inline data : 64\[B\]|^ 32 +100 +\d+\.\d+`)
	shows(t, s.both(t, "ibv_uc_pingpong -c -g 0 -n 100 -p {port}", "node0"), 2, `^100 iters in`)
}

func (s *stack) cutConnections(t *testing.T) {
	const rping = " -- rping -s -p {port} : rping -c -V -p {port} -a "
	output := s.line(t, 1, "faults: [{kind: link_down, node: 1, after: {sends: 20}}]", "--grace 30"+rping+"node0")
	shows(t, output, 1, `^error: rank 1: rping exited with status 255; RETRY_EXC_ERR .*link .* down since`)
	shows(t, output, 2, `^server DISCONNECT EVENT|^warning: rank 0 got RDMA_CM_EVENT_DISCONNECTED: 10.0.0.2:\d+ does not answer: link .* down since`)

	output = s.line(t, 1, "faults: [{kind: link_down, node: 0, at: 0}]", "--grace 0.1"+rping+"127.0.0.1")
	shows(t, output, 2, `^cma event RDMA_CM_EVENT_UNREACHABLE, error -110|^error: rank 1: .*UNREACHABLE: .*link .* down since`)

	output = s.line(t, 1, "faults: [{kind: kill, rank: 1, after: {sends: 20}}]", "--grace 30"+rping+"node0")
	shows(t, output, 1, `^server DISCONNECT EVENT`)

	const removal = "faults: [{kind: adapter_removed, node: 1, after: {sends: 20}}]"
	output = s.exec(t, 1, s.cluster+removal, "--grace", "30", "--", "rping", "-s", "-p", "{port}", ":",
		"sh", "-c", "rping -c -a node0 -p {port}; echo left: $(ls /sys/class/infiniband) $(ibv_devices | grep mlx); exit 1")
	shows(t, output, 3, `^server DISCONNECT EVENT|^left:$|^warning: rank 0 got .*: adapter node1 mlx5_0 removed at`)

	shows(t, s.line(t, 1, "", "-- true : rping -c -a node0"), 1, `^error: rank 1: .*REJECTED: nothing listens on 10.0.0.1:7174`)
	shows(t, s.line(t, 1, "", "-- true : rping -c -a 10.0.0.9"), 1, `^error: rank 1: .*ADDR_ERROR: no port that node1 reaches`)
}

const ucxResult = `^Final: +100 +\d+\.\d+`

func (s *stack) runUCX(t *testing.T) {
	for _, test := range []string{"am_lat -x rc_verbs -d mlx5_0:1", "am_lat -x ud_verbs -d mlx5_0:1", "tag_lat -E sleep"} {
		traffic := filepath.Join(s.home, "traffic.csv")
		tool := "ucx_perftest -p {port} -n 100 -w 1 -t " + test
		shows(t, s.line(t, 0, "", "--traffic "+traffic+" -- "+tool+" : "+tool+" node0"), 1, ucxResult)
		// Left to choose, UCX must not take shared memory or TCP.
		shows(t, string(must(os.ReadFile(traffic))), 2, `,verbs,\d{3},`)
	}
}

func (s *stack) runLibfabric(t *testing.T) {
	for _, provider := range []string{"verbs -e msg", "verbs -e dgram", "verbs;ofi_rxm -e rdm"} {
		tool := "fi_pingpong -c -I 20 -S 1024 -p " + provider
		shows(t, s.line(t, 0, "", "-- "+tool+" -B {port} : "+tool+" -P {port} node0"), 2, `^1k +20 +=20 +40k`)
	}
}

func (s *stack) runOpenMPI(t *testing.T) {
	s.allreduce(t, "mpicc")
	shows(t, s.run(t, 1, s.simrun, "mpirun", s.scenario(s.cluster), "--verbs", "--", "true"), 1, "^error: no rank joined the job")
}

func (s *stack) allreduce(t *testing.T, compiler string) {
	program := s.compile(t, compiler, "allreduce.c")
	traffic := filepath.Join(s.home, "traffic.csv")
	output := s.run(t, 0, s.simrun, "mpirun", s.scenario(s.cluster+"job: {ranks_per_node: 2}"), "--verbs", "--traffic", traffic, "--", program)
	shows(t, output, 4, `^rank ([01] of 4 on node0|[23] of 4 on node1): 0 wrong$`)
	if text := string(must(os.ReadFile(traffic))); !regexp.MustCompile(`(?m)^[01],[23],verbs,\d+,\d{6,}$`).MatchString(text) {
		t.Errorf("the large vector has not crossed the fabric:\n%s", text)
	}
}

// runFromConda runs rdma-core 65 and UCX 1.22, whose run paths lead to their own libibverbs.
func (s *stack) runFromConda(t *testing.T) {
	prefix := os.Getenv("SIMRUN_OMPI5")
	if prefix == "" {
		devicetest.Unavailable(t, "SIMRUN_OMPI5 is not set")
	}
	if s.command(t, prefix+"/bin/ucx_info", "-v").Run() != nil { // only its owner may reach it
		s = &stack{s.asOwner(t), s.cluster}
	}
	shows(t, s.line(t, 0, "", "-- "+prefix+"/bin/ibv_devinfo -v"), 2, `^hca_id:\tmlx5_0`)
	shows(t, s.both(t, prefix+"/bin/rping -p {port} -C 1 -v -a node0 -s", "-c"), 2, `ping data: rdma-ping-0: ABC`)
	for _, transport := range []string{"rc_verbs", "ud_verbs"} {
		shows(t, s.both(t, prefix+"/bin/ucx_perftest -p {port} -n 100 -w 1 -t am_lat -d mlx5_0:1 -x "+transport, "node0"), 1, ucxResult)
	}
	s.allreduce(t, prefix+"/bin/mpicc")
	program := s.compile(t, "cc", "addresses.c", "-ldl", "-Wl,--disable-new-dtags,-rpath,"+prefix+"/lib")
	shows(t, s.line(t, 0, "", "-- "+program+" dlopen"), 2, "^1 devices$")
}

func (u *user) useAddresses(t *testing.T) {
	program := u.compile(t, "cc", "addresses.c", "-ldl")
	// The cluster's own subnet is in the loopback range, so that not even a failure sends to another machine.
	const cluster = "cluster: {preset: roce-100, nodes: 2, node: {adapters: [{name: mlx5_0, ports: [{link_layer: ethernet, gids: [{subnet: 127.5.0.0/16}]}]}]}}"
	output := u.exec(t, 0, cluster, "--", "true", ":", program, "sockets")
	shows(t, output, 1, `^node1 is 127.5.0.2 on rdma0, which is node1\n(connect|sendto|sendmsg) reached 127.128.0.2\n(?:\w+ reached 127.128.0.2\n){2}`)
	shows(t, u.exec(t, 0, "", "--", program, "dlopen"), 2, "^1 devices$")
}

// asOwner returns whoever runs the tests, with the same simrun and a home of their own.
func (u *user) asOwner(t *testing.T) *user {
	return &user{home: t.TempDir(), simrun: u.simrun, isOwner: true}
}
