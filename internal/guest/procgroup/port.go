package procgroup

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// FreePort returns a TCP port that nothing uses just now.
func FreePort() (int, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = unix.Close(fd) }()
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return 0, err
	}
	address, err := unix.Getsockname(fd)
	if err != nil {
		return 0, err
	}
	return address.(*unix.SockaddrInet4).Port, nil
}

// Listening reports whether anything listens on a TCP port. It reads the kernel's tables,
// because a trial connection would use up a server that accepts only once.
func Listening(port int) (bool, error) {
	found, err := listed("/proc/net/tcp", port)
	if err == nil && !found {
		found, _ = listed("/proc/net/tcp6", port) // the kernel may have no IPv6
	}
	return found, err
}

func listed(table string, port int) (bool, error) {
	const listen = "0A"
	file, err := os.Open(table)
	if err != nil {
		return false, err
	}
	defer file.Close()
	lines, suffix := bufio.NewScanner(file), fmt.Sprintf(":%04X", port)
	for lines.Scan() {
		if f := strings.Fields(lines.Text()); len(f) > 3 && f[3] == listen && strings.HasSuffix(f[1], suffix) {
			return true, nil
		}
	}
	return false, lines.Err()
}
