//go:build devices

package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func (u *user) startRanks(t *testing.T) {
	output := u.exec(t, 0, "job: {ranks_per_node: 2, env: {GREETING: hello}}", "--", "echo", "first", ":",
		"sh", "-c", "echo {rank} $SIMRUN_RANK of $SIMRUN_SIZE on $SIMRUN_NODE: $GREETING >&2")
	for _, line := range []string{"first", "1 1 of 4 on node0: hello", "2 2 of 4 on node1: hello", "3 3 of 4 on node1: hello"} {
		shows(t, output, 1, "^"+line+"$")
	}

	output = u.exec(t, 1, "", "--grace", "0.1", "--", "sh", "-c", "exit 3", ":", "sleep", "60")
	shows(t, output, 1, "^error: rank 0: sh exited with status 3\nerror: rank 1: ended, 100ms after the first failure$")
	shows(t, u.exec(t, 1, "", "--grace", "30", "--", "sh", "-c", "kill -SEGV $$", ":", "sh", "-c", "sleep 0.2; echo done"), 2, "SIGSEGV|^done$")
	shows(t, u.exec(t, 0, "expect: {outcome: stall}", "--timeout", "0.1", "--", "sleep", "60"), 1, "ranks 0-1: still running at the timeout")
	shows(t, u.exec(t, 1, "", "--", "true", "{port}", ":", "echo", "started"), 1, "^started|rank 0 never listened")

	// The client waits for a server that is slow to start.
	output = u.exec(t, 0, "", "--", "sh", "-c", "sleep 0.3; exec ibv_rc_pingpong -n 1 -p {port}", ":", "ibv_rc_pingpong", "-n", "1", "-p", "{port}", "localhost")
	shows(t, output, 2, "^1 iters")

	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	port := strconv.Itoa(taken.Addr().(*net.TCPAddr).Port)
	shows(t, u.exec(t, 2, "", "--wait-port", port, "--", "true"), 1, "already listens on TCP port "+port)
}

func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// leaveNothing gives each rank a child that ignores SIGTERM, and one in a session of its own.
func (u *user) leaveNothing(t *testing.T) {
	const script = `trap '' TERM; sleep 60 & child=$!
		setsid sh -c 'echo $$; exec stdbuf -oL ibv_asyncwatch' | { read watcher; read opened; echo $$ $child $watcher; cat; } &`
	names := func() (names []string) {
		for _, entry := range must(os.ReadDir(u.home)) {
			names = append(names, entry.Name())
		}
		return names
	}
	for _, ending := range []struct {
		name, last string // what rank 0 does when its input ends
		signal     syscall.Signal
		status     int
	}{
		{name: "success", last: "exit 0"},
		{name: "failure", last: "exit 1", status: 1},
		{name: "interrupt", signal: syscall.SIGINT, status: 130},
		{name: "termination", signal: syscall.SIGTERM, status: 143},
		{name: "kill", signal: syscall.SIGKILL, status: -1},
	} {
		other := "sleep 60"
		if ending.status == 0 {
			other = "exit 0"
		}
		cmd := u.command(t, u.simrun, "exec", u.scenario(""), "--grace", "0.1", "--", "sh", "-c", script+" read x; "+ending.last, ":", "sh", "-c", script+other)
		before := names()
		input := must(cmd.StdinPipe())
		lines := bufio.NewScanner(must(cmd.StdoutPipe()))
		must(0, cmd.Start())
		var pids []int
		for len(pids) < 6 && lines.Scan() {
			for _, word := range strings.Fields(lines.Text()) {
				pids = append(pids, must(strconv.Atoi(word)))
			}
		}
		if ending.signal != 0 {
			must(0, cmd.Process.Signal(ending.signal))
		} else {
			must(0, input.Close())
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != ending.status || len(pids) != 6 {
			t.Errorf("%s: %v, with the processes %v", ending.name, err, pids)
		}
		// Only a simrun that is killed cannot wait for them.
		for i := 0; ending.signal == syscall.SIGKILL && i < 1000 && (slices.ContainsFunc(pids, alive) || !slices.Equal(before, names())); i++ {
			time.Sleep(10 * time.Millisecond)
		}
		if left := slices.DeleteFunc(pids, func(pid int) bool { return !alive(pid) }); len(left) > 0 || !slices.Equal(before, names()) {
			t.Errorf("%s: the processes %v are left, and the files %v", ending.name, left, names())
		}
	}
}

func (u *user) judgeExits(t *testing.T) {
	for _, c := range []struct {
		expect, script string
		status         int
		shown          string
	}{
		{"outcome: error", "exit 3", 0, "failed as expected"},
		{"outcome: error", "kill -ABRT $$", 1, "rank 0: died of SIGABRT; if that is right, add SIGABRT"},
		{"outcome: error", "sh -c 'kill -SEGV $$'; exit $?", 1, "rank 0: exited with status 139; if"},
		{"outcome: error, exit: [0, abrt]", "kill -ABRT $$", 0, "failed as expected"},
		{"outcome: error, exit: [0, 1]", "exit 2", 1, "rank 0: exited with status 2; if"},
		{"exit: [0, 1]", "exit 1", 0, "failed as expected"},
		{"exit: [1]", "exit 1", 1, "rank 1: exited with status 0; if"},
	} {
		shows(t, u.exec(t, c.status, "expect: {"+c.expect+"}", "--", "sh", "-c", c.script, ":", "true"), 1, c.shown)
	}
	// A refusal that the program has got over is not blamed, and one that it has stopped at is.
	shows(t, u.exec(t, 1, "", "--", u.probe, "probes_and_fails", ":", "true"), 0, "refused")
	shows(t, u.exec(t, 1, "", "--", u.probe, "is_refused", ":", "true"), 1, "the last call refused was ibv_create_cq")
}

func (u *user) runExecStep(t *testing.T) {
	const pingpong = `workload: [{op: exec, command: [ibv_rc_pingpong, -n, 10, -p, "{port}", ":", ibv_rc_pingpong, -n, 10, -p, "{port}", localhost]}]`
	output := u.run(t, 0, u.simrun, "test", u.scenario(pingpong+"\nexpect: {metrics: [{messages: 20}]}"), "--seeds", "3", "--junit", "exec.xml")
	shows(t, output, 1, `\Aok .*3 runs\nPASS\n\z`)
	shows(t, string(must(os.ReadFile(filepath.Join(u.home, "exec.xml")))), 3, "<testcase ")
	shows(t, u.run(t, 0, u.simrun, "run", u.scenario(pingpong), "--format", "json"), 1, `"algorithm": ?"ibv_rc_pingpong"`)
	output = u.run(t, 1, u.simrun, "test", u.scenario(`workload: [{op: exec, command: [sh, -c, "echo no luck; exit 1", ":", "true"]}]`))
	shows(t, output, 1, `rank 0: sh exited with status 1\n +warning: no rank reached .*\n +output: no luck\n +replay: `)
}
