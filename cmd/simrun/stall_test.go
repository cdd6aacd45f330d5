//go:build devices

package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/simrun/simrun/internal/devicetest"
)

const (
	impatient = "job: {ranks_per_node: 1, stall_after: 200ms}\n"
	stalled   = `ranks 0-1: still waiting, with nothing under way`
)

func (u *user) findStalls(t *testing.T) {
	const loss = "faults: [{kind: link_down, node: 1, after: {sends: 10}}]\n"
	for _, c := range []struct {
		keys string
		args []string
	}{
		{"", strings.Fields("-- rping -s -p 7001 : rping -s -p 7002")}, // two servers
		{loss, pair("ibv_ud_pingpong")},
		{loss, pair("ibv_ud_pingpong -e")},
		{"", []string{"--", "sh", "-c", "ibv_asyncwatch | cat"}},
		{"", []string{"--", u.probe, "naps_in_vain"}},
	} {
		shows(t, u.exec(t, 0, impatient+c.keys+"expect: {outcome: stall}", c.args...), 1, stalled)
	}
}

// Each of these leaves a rank waiting for longer than job.stall_after.
func (u *user) spareWaitsThatEnd(t *testing.T) {
	u.exec(t, 0, impatient, "--", "sh", "-c", "sleep 0.7; true")
	u.exec(t, 0, impatient, "--", u.probe, "works_between_polls", ":", "true")
	u.exec(t, 0, impatient+"faults: [{kind: port_down, node: 0, at: 600ms, for: 5ms}]", "--", u.probe, "port_events", ":", "true")
	// Both ranks poll while the adapter retries.
	u.exec(t, 0, impatient+"faults: [{kind: link_down, node: 1, after: {sends: 10}, for: 430ms}]", pair("ibv_rc_pingpong -n 20")...)

	cmd := u.command(t, u.simrun, "exec", u.scenario(impatient), "--", "cat")
	input := must(cmd.StdinPipe())
	time.AfterFunc(700*time.Millisecond, func() { _ = input.Close() })
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("a rank that reads simrun's input: %v\n%s", err, output)
	}
}

// UCX polls the adapter whether it waits for it or talks through shared memory.
func (u *user) tellWaitingFromSharedMemory(t *testing.T) {
	devicetest.Need(t, "mpicc")
	program := filepath.Join(u.home, "cases")
	if output, err := exec.Command("mpicc", "-o", program, "testdata/mpi/cases.c").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for nodes, c := range map[string]struct {
		name   string
		status int
	}{"1": {"chats", 0}, "2": {"deadlock", 1}} {
		keys := "cluster: {preset: ib-edr, nodes: " + nodes + "}\njob: {ranks_per_node: 2, stall_after: 600ms}"
		shows(t, u.run(t, c.status, u.simrun, "mpirun", u.scenario(keys), "--verbs", "--", program, c.name), c.status, "ranks 0-3: still waiting")
	}
}
