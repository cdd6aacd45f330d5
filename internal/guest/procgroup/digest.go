package procgroup

import (
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// largestSegment is the most that is read of one mapping, since reading fills in its untouched pages. UCX's are 4 to 5 MiB.
const largestSegment = 64 << 20

var (
	bytesWritten = regexp.MustCompile(`wchar: \d+`)
	// sharedMapping gives a range of addresses, and the offset, device, inode and name of what is there.
	sharedMapping = regexp.MustCompile(`(?m)^(\w+)-(\w+) rw-s (.*)$`)
)

// digestOf changes when the processes write to a file or to shared memory. It fails if they have memory that it cannot read.
func (w *Watchdog) digestOf(pids []int) (digest uint64, ok bool) {
	var hash maphash.Hash
	hash.SetSeed(w.seed)
	seen := map[string]bool{}
	for _, pid := range pids {
		fmt.Fprint(&hash, bytesWritten.FindString(readProc("%d/io", pid)))
		for _, found := range sharedMapping.FindAllStringSubmatch(readProc("%d/maps", pid), -1) {
			from, _ := strconv.ParseInt(found[1], 16, 64) // the kernel writes both in hexadecimal
			to, _ := strconv.ParseInt(found[2], 16, 64)
			segment := fmt.Sprint(to-from, found[3])
			if seen[segment] || strings.Contains(segment, "/memfd:simrun ") {
				continue
			}
			seen[segment] = true
			if to-from > largestSegment || copyMemory(&hash, pid, from, to-from) != nil {
				return 0, false
			}
		}
	}
	return hash.Sum64(), true
}

func copyMemory(w io.Writer, pid int, address, size int64) error {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	if err != nil {
		return err
	}
	defer memory.Close()
	_, err = io.Copy(w, io.NewSectionReader(memory, address, size))
	return err
}
