package backend

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
)

// HostMemory returns the bytes that this process and its children may use.
func HostMemory() int64 { return hostMemory(os.DirFS("/")) }

// hostMemory returns the least of the available memory and the limits of the
// process's control groups, which is how Slurm and containers confine it.
func hostMemory(root fs.FS) int64 {
	find := func(file, pattern string) string {
		text, _ := fs.ReadFile(root, file) // A missing file sets no limit.
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			return string(match[1])
		}
		return ""
	}
	limit := int64(8 << 30) // A guess, for systems without /proc.
	if kib, err := strconv.ParseInt(find("proc/meminfo", `MemAvailable:\s*(\d+)`), 10, 64); err == nil {
		limit = kib << 10
	}
	for _, version := range []struct{ entry, mount, file string }{
		{`(?m)^0::(/.*)`, "sys/fs/cgroup", "memory.max"},
		{`(?m):memory:(/.*)`, "sys/fs/cgroup/memory", "memory.limit_in_bytes"},
	} {
		for group := find("proc/self/cgroup", version.entry); group != ""; group = path.Dir(group) {
			if bytes, err := strconv.ParseInt(find(path.Join(version.mount, group, version.file), `^(\d+)`), 10, 64); err == nil {
				limit = min(limit, bytes)
			}
			if group == "/" {
				break
			}
		}
	}
	return max(limit, 1<<20)
}
