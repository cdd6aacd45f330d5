//go:build linux

package mpicall

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
)

// socketPair returns our end, which Close interrupts, and a process's, which blocks.
func socketPair() (ours, theirs *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	err = unix.SetNonblock(ends[0], true)
	return os.NewFile(uintptr(ends[0]), "pmi"), os.NewFile(uintptr(ends[1]), "pmi"), err
}

// servePMI speaks PMI-1, by which MPICH starts. Only its barrier concerns virtual time.
func (r *rank) servePMI() {
	say := func(line string) { _, _ = r.pmi.WriteString(line + "\n") } // a process that has gone is noticed elsewhere
	for lines := bufio.NewScanner(r.pmi); lines.Scan(); {
		fields := pmiFields(lines.Text())
		if fields["cmd"] == "barrier_in" {
			r.notify(signal{leaveBarrier: func() { say("cmd=barrier_out") }})
			continue
		}
		reply, err := r.server.keys.answerPMI(r.id, fields)
		if err != nil {
			r.notify(signal{failure: err})
			return
		}
		say(reply)
	}
}

func pmiFields(line string) map[string]string {
	fields := map[string]string{}
	for field := range strings.FieldsSeq(line) {
		name, value, _ := strings.Cut(field, "=")
		fields[name] = value
	}
	return fields
}

func (k *keyStore) answerPMI(rank int, fields map[string]string) (string, error) {
	key := wire.Key{Rank: wire.AnyRank, Name: fields["key"]}
	switch fields["cmd"] {
	case "init":
		return "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0", nil
	case "get_maxes":
		return "cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=1024 rc=0", nil
	case "get_appnum":
		return fmt.Sprintf("cmd=appnum appnum=%d rc=0", k.appOf(rank)), nil
	case "get_universe_size":
		return fmt.Sprintf("cmd=universe_size size=%d rc=0", len(k.slots)), nil
	case "get_my_kvsname":
		return "cmd=my_kvsname kvsname=simrun rc=0", nil
	case "put":
		return "cmd=put_result rc=0 msg=success", k.put(key, text(fields["value"]))
	case "get":
		value := k.stored(key)
		if key.Name == "PMI_process_mapping" {
			// MPICH would talk through shared memory within a node, unseen, so each rank is one.
			value = text(fmt.Sprintf("(vector,(0,%d,1))", len(k.slots)))
		}
		if value.Type == 0 {
			return "cmd=get_result rc=-1 msg=not_found value=unknown", nil
		}
		return "cmd=get_result rc=0 msg=success value=" + string(value.Bytes), nil
	case "finalize":
		return "cmd=finalize_ack rc=0", nil
	case "abort":
		return "", fmt.Errorf("MPICH has aborted the job, with the code %s", fields["exitcode"])
	}
	return "", fmt.Errorf("MPICH has asked its launcher for %q, which simrun does not offer", fields["cmd"])
}
