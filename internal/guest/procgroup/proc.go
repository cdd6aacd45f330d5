package procgroup

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// What /proc says of other processes. One may end at any moment, so a file that cannot be read is empty.

func readProc(format string, args ...any) string {
	text, _ := os.ReadFile("/proc/" + fmt.Sprintf(format, args...))
	return string(text)
}

// numbersIn lists the processes or threads in a folder.
func numbersIn(folder string) (ids []int) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// stat is the start of the file of that name.
type stat struct {
	state  string
	parent int
	cpu    time.Duration
}

func parseStat(text string) stat {
	const parent, user, system = 1, 11, 12 // counted from the state, which follows a name that may hold anything
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	if len(fields) <= system {
		return stat{}
	}
	return stat{fields[0], number(fields[parent]), time.Duration(number(fields[user])+number(fields[system])) * tick}
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// childrenByParent lists each process's children.
func childrenByParent() map[int][]int {
	childrenOf := map[int][]int{}
	for _, pid := range numbersIn("/proc") {
		parent := parseStat(readProc("%d/stat", pid)).parent
		childrenOf[parent] = append(childrenOf[parent], pid)
	}
	return childrenOf
}

// thread is one look at a thread that is alive.
type thread struct {
	id, process int
	asleep      bool
	sleeps      int // how often it has given up its core
	cpu         time.Duration
}

var voluntarySwitches = regexp.MustCompile(`(?m)^voluntary_ctxt_switches:\s*(\d+)`)

func threadsOf(pid int) (threads []thread) {
	for _, id := range numbersIn(fmt.Sprintf("/proc/%d/task", pid)) {
		s := parseStat(readProc("%d/task/%d/stat", pid, id))
		if s.state == "Z" {
			continue
		}
		t := thread{id: id, process: pid, cpu: s.cpu}
		if count := voluntarySwitches.FindStringSubmatch(readProc("%d/task/%d/status", pid, id)); count != nil {
			t.sleeps = number(count[1])
			t.asleep = s.state == "S"
		}
		threads = append(threads, t)
	}
	return threads
}

// fileOf names what a process has open, as in "socket:[1234]" or "/dev/pts/0".
func fileOf(pid, fd int) string {
	name, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))
	return name
}

// liveInput names a file of ours, unless nobody can be kept waiting by it.
func liveInput(file *os.File) string {
	info, err := file.Stat() // which refuses a nil file
	if err != nil || info.Mode()&fs.ModeType == 0 {
		return ""
	}
	name := fileOf(os.Getpid(), int(file.Fd()))
	if name == os.DevNull {
		return ""
	}
	return name
}
