package posix

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/internal/pairtest"
	"github.com/simrun/simrun/hw/shm"
)

func open(t *testing.T, c Config) *Memory {
	m := New(c)
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Error(err)
		}
	})
	return m
}

func create(t *testing.T, m *Memory) shm.Handle {
	h, err := m.Create(0, "sm_ctl_mem_0", 1<<16)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestSegmentIsPrivateReservedAndUnnamed(t *testing.T) {
	defer goleak.VerifyNone(t)
	dir := t.TempDir()
	m := New(Config{Dir: dir})
	var h handle
	if _, err := binary.Decode(create(t, m), binary.LittleEndian, &h); err != nil {
		t.Fatal(err)
	}
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(h.FD), &stat); err != nil || stat.Mode&0o077 != 0 || stat.Nlink != 0 || stat.Blocks*512 < 1<<16 {
		t.Errorf("mode %o, %d links, %d blocks, %v", stat.Mode, stat.Nlink, stat.Blocks, err)
	}
	if names, err := os.ReadDir(dir); len(names) > 0 || err != nil {
		t.Errorf("the folder holds %v, %v", names, err)
	}
	if err := m.Close(); err != nil {
		t.Error(err)
	}
	if maps, _ := os.ReadFile("/proc/self/maps"); strings.Contains(string(maps), dir) || h.identify(os.Stat(fmt.Sprint("/proc/self/fd/", h.FD))) == nil {
		t.Error("the segment is still mapped or open")
	}
}

func TestASegmentThatCannotBeMadeIsRefusedWithItsCause(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		dir, name string
		size      int64
		want      string
	}{
		{dir, "big", 1 << 60, fmt.Sprintf(`needs %d bytes, but %s has \d+ bytes free`, 1<<60+headerSize(), regexp.QuoteMeta(dir))},
		{dir, strings.Repeat("n", 256), 1, "too long"},
		{strings.Repeat("/folder", 600), "a", 1, "too long"},
		{dir + "/absent", "a", 1, "absent.*no such file"},
	} {
		if _, err := open(t, Config{Dir: c.dir}).Create(0, c.name, c.size); err == nil || !regexp.MustCompile(c.want).MatchString(err.Error()) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestDescriptorPassingNeedsTheSecret(t *testing.T) {
	creator := open(t, Config{})
	var h handle
	if _, err := binary.Decode(create(t, creator), binary.LittleEndian, &h); err != nil {
		t.Fatal(err)
	}
	h.FD = 0 // so that /proc leads to another file
	wrong := h
	wrong.Secret[0]++
	m := open(t, Config{Rank: 1})
	if err := m.Attach(0, 0, wrong.encode()); err == nil || !strings.Contains(err.Error(), "refuses") {
		t.Errorf("a wrong secret gave %v", err)
	}
	if err := m.Attach(0, 0, h.encode()); err != nil {
		t.Fatal(err)
	}
	creator.Store(shm.Addr{}, 9)
	if value, _ := m.Await(shm.Addr{}, 1, 1); value != 9 {
		t.Errorf("the flag is %d", value)
	}
}

// Between sibling user namespaces the kernel denies both /proc/PID/fd and single copies.
func TestSeparateUserNamespaces(t *testing.T) {
	isolate := func(_ int, cmd *exec.Cmd) {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
		}
	}
	probe := exec.Command("true")
	isolate(0, probe)
	if probe.Run() != nil {
		t.Skip("this host allows no user namespaces")
	}
	pairtest.Real(t, isolate, func(r *pairtest.Rank) {
		var warning string
		m := open(t, Config{Rank: r.Self, Warn: func(text string) { warning = text }})
		r.Must(m.Attach(r.Other, 0, r.Swap(create(t, m), nil)))
		if !strings.Contains(warning, "descriptor passing") || !strings.Contains(warning, "permission denied") {
			t.Errorf("the warning is %q", warning)
		}
		if err := m.Fetch(host.Bytes(make([]byte, 8)), r.Other, 0); !errors.Is(err, shm.ErrNoSingleCopy) {
			t.Errorf("a fetch gave %v", err)
		}
		r.Meet()
	})
}

func TestStoreEndsASleep(t *testing.T) {
	for _, flags := range []int64{1, 3} {
		storer, sleeper := open(t, Config{}), open(t, Config{Rank: 1})
		if err := sleeper.Attach(0, 0, create(t, storer)); err != nil {
			t.Fatal(err)
		}
		sleeper.Watch()
		for i := range flags {
			sleeper.Await(shm.Addr{Offset: 64 * i}, 1, 1)
		}
		stored := make(chan struct{})
		time.AfterFunc(5*time.Millisecond, func() {
			storer.Store(shm.Addr{}, 1)
			close(stored)
		})
		start := time.Now()
		sleeper.Sleep(20 * time.Second)
		<-stored
		if time.Since(start) > 10*time.Second {
			t.Errorf("with %d flags, the sleep ran to its limit", flags)
		}
	}
}
