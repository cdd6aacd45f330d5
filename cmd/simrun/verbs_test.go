//go:build devices

package main

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/devicetest"
)

const oneNode = "cluster: {preset: roce-100, nodes: 1}"

func TestExecNamesMisuseOfMemory(t *testing.T) {
	u := newUser(t)
	probe := func(check string) string {
		output := u.exec(t, 0, "cluster: {preset: ib-edr, nodes: 1}", "--", u.probe, check)
		shows(t, output, 1, `^passed$`)
		return output
	}
	shows(t, probe("early_reuse"), 1, `^warning: rank 0: the buffer of a request \(RDMA_WRITE on QP .*\) changed between its post and its completion`)
	shows(t, probe("on_demand"), 0, `stale`)
	timely := probe("timely_reuse")
	shows(t, timely, 0, `changed`)
	if strings.Contains(timely, "will go unnoticed") {
		devicetest.Unavailable(t, "userfaultfd is forbidden here")
	}
	shows(t, probe("stale"), 1, `^warning: rank 0: the registration is stale`)
}

func TestExecRunsStockToolsOnTheExtendedVerbs(t *testing.T) {
	u := newUser(t)
	for keys, gid := range map[string]string{"": "", "cluster: {preset: roce-100, nodes: 2}": " -g 3"} {
		for _, tool := range []string{"ibv_uc_pingpong -c", "ibv_rc_pingpong -t -o -P"} {
			output := u.exec(t, 0, keys, pair(tool+" -n 100"+gid)...)
			shows(t, output, 2, `^100 iters in`)
			shows(t, output, 0, `(?i)invalid data|fail|couldn't|warning`)
		}
	}
	output := u.exec(t, 0, "", pair("ibv_xsrq_pingpong -n 100")...)
	shows(t, output, 2, `^success$`)
	for _, tool := range []string{"ib_send_bw -c UC", "ib_write_bw -c XRC", "ib_read_bw -c XRC", "ib_send_lat -c XRC", "ib_write_lat -s 64 -I 64"} {
		output := u.exec(t, 0, "", pair(tool+" -F -n 200")...)
		shows(t, output, 2, `^ \d+ +200 +\d+\.\d+ +\d+\.\d+`)
		shows(t, output, 0, `(?i)error|fail|couldn't|^warning`)
	}
}

// Most of the suite's other tests are for one vendor's library, or for hardware that is not emulated.
func TestExecPassesTheSuiteOfRDMACore(t *testing.T) {
	const suite, leastPassed = "/usr/share/doc/rdma-core/tests", 105
	if _, err := os.Stat(suite); err != nil {
		devicetest.Unavailable(t, "python3-pyverbs is not installed")
	}
	u := newUser(t)
	u.run(t, 0, "sh", "-c", "cp -r "+suite+" . && gunzip -r tests")
	output := u.exec(t, 0, oneNode, "--", "/usr/bin/python3", "tests/run_tests.py")
	counts := regexp.MustCompile(`(?m)^Ran (\d+) tests.*\n\nOK \(skipped=(\d+)\)$`).FindStringSubmatch(output)
	if counts == nil {
		t.Fatal(output)
	}
	passed := must(strconv.Atoi(counts[1])) - must(strconv.Atoi(counts[2]))
	t.Logf("%d passed", passed)
	if passed < leastPassed {
		t.Errorf("%d passed, want %d", passed, leastPassed)
	}
}
