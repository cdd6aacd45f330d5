package backend

import (
	"testing"
	"testing/fstest"
)

func TestHostMemoryHeedsEnclosingGroups(t *testing.T) {
	root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal: 9 kB\nMemAvailable:   4194304 kB\n")}}
	if got := hostMemory(root); got != 4<<30 {
		t.Errorf("got %d", got)
	}
	root["proc/self/cgroup"] = &fstest.MapFile{Data: []byte("0::/job/step\n")}
	root["sys/fs/cgroup/job/step/memory.max"] = &fstest.MapFile{Data: []byte("max\n")}
	root["sys/fs/cgroup/job/memory.max"] = &fstest.MapFile{Data: []byte("1073741824\n")}
	if got := hostMemory(root); got != 1<<30 {
		t.Errorf("got %d", got)
	}
}
