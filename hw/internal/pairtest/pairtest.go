// Package pairtest runs a test written for two ranks, on the model or as two processes.
// Conformance suites use it to hold both sides of an interface to the same script.
package pairtest

import (
	"bytes"
	"encoding/gob"
	"iter"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/host/posix"
	"github.com/simrun/simrun/model"
)

// Rank is one of the two.
type Rank struct {
	*testing.T

	Self, Other int
	// Until returns once done does. It is called again only when the rank is woken.
	Until func(done func() bool)
	// Sleeper, on the real side, replaces a plain sleep while the rank waits.
	Sleeper posix.Sleeper

	send    func([]byte)
	receive func() ([]byte, bool)
}

// Swap gives the other rank some bytes and returns those that it gives. While it
// waits it calls idle, which may be nil.
func (r *Rank) Swap(data []byte, idle func()) (theirs []byte) {
	r.send(data)
	r.Until(func() (ok bool) {
		if idle != nil {
			idle()
		}
		theirs, ok = r.receive()
		return ok
	})
	return theirs
}

// Meet returns once the other rank has called it too.
func (r *Rank) Meet() { r.Swap(nil, nil) }

// Must ends the test at an error.
func (r *Rank) Must(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("rank %d: %v", r.Self, err)
	}
}

type program func() (bool, error)

func (p program) Progress() (bool, error) { return p() }

// World places two ranks on a cluster: on two nodes, if it has them.
func World(t *testing.T, c *model.Cluster, env map[string]string) *emu.World {
	t.Helper()
	m, err := model.New(c, model.Config{Seed: 1, CopyRate: 1e10})
	if err != nil {
		t.Fatal(err)
	}
	return emu.NewWorld(m, emu.Config{Ranks: 2, Env: env, Place: func(rank int) emu.Place {
		return emu.Place{Node: int32(rank % c.Nodes), Core: int32(rank)}
	}})
}

// Emulated runs the script on both ranks of a world.
func Emulated(t *testing.T, w *emu.World, script func(*Rank)) {
	t.Helper()
	var mail [2][][]byte
	w.Start(func(self int) host.Program {
		r := &Rank{T: t, Self: self, Other: 1 - self}
		r.send = func(data []byte) {
			// A millisecond lets everything that was sent before arrive first.
			w.Host(self).Compute(host.Millisecond)
			mail[r.Other] = append(mail[r.Other], data)
			w.Host(r.Other).Wake(w.Host(self).Core.Now)
		}
		r.receive = func() ([]byte, bool) {
			if len(mail[self]) == 0 {
				return nil, false
			}
			data := mail[self][0]
			mail[self] = mail[self][1:]
			return data, true
		}
		resume, _ := iter.Pull(func(park func(struct{}) bool) {
			r.Until = func(done func() bool) {
				for !done() {
					park(struct{}{})
				}
			}
			script(r)
		})
		return program(func() (bool, error) {
			_, parked := resume()
			return !parked, nil
		})
	})
	if err := w.Machine().Kernel.Run(t.Context()); err != nil || len(w.Failures()) > 0 || len(w.Unfinished()) > 0 {
		t.Fatalf("error %v, failures %v, ranks never woken %v", err, w.Failures(), w.Unfinished())
	}
}

const rankVariable = "SIMRUN_PAIRTEST_RANK"

// Real runs the script in two new processes, which repeat the calling test. If
// prepare is not nil, it may change how each is started.
func Real(t *testing.T, prepare func(rank int, cmd *exec.Cmd), script func(*Rank)) {
	t.Helper()
	if self, err := strconv.Atoi(os.Getenv(rankVariable)); err == nil {
		script(join(t, self))
		return
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	for rank, end := range ends {
		var output bytes.Buffer
		file := os.NewFile(uintptr(end), "pairtest")
		cmd := exec.Command("/proc/self/exe", "-test.v", "-test.timeout=2m", "-test.run="+pattern)
		cmd.Env = append(os.Environ(), rankVariable+"="+strconv.Itoa(rank), "GORACE=atexit_sleep_ms=0")
		cmd.ExtraFiles, cmd.Stdout, cmd.Stderr = []*os.File{file}, &output, &output
		if prepare != nil {
			prepare(rank, cmd)
		}
		err := cmd.Start()
		_ = file.Close()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := cmd.Wait(); err != nil || !strings.Contains(output.String(), "--- PASS: "+t.Name()+" ") {
				t.Errorf("rank %d: %v\n%s", rank, err, &output)
			}
		})
	}
}

type nap struct{}

func (nap) Watch()                    {}
func (nap) Sleep(limit time.Duration) { time.Sleep(limit) }

func join(t *testing.T, self int) *Rank {
	r := &Rank{T: t, Self: self, Other: 1 - self, Sleeper: nap{}}
	file, mail := os.NewFile(3, "pairtest"), make(chan []byte, 2)
	encoder := gob.NewEncoder(file)
	go func() {
		defer close(mail)
		for decoder := gob.NewDecoder(file); ; {
			var data []byte
			if decoder.Decode(&data) != nil {
				return
			}
			mail <- data
		}
	}()
	r.send = func(data []byte) { r.Must(encoder.Encode(data)) }
	r.receive = func() ([]byte, bool) {
		select {
		case data, open := <-mail:
			if !open {
				r.Fatal("the other rank has ended")
			}
			return data, true
		default:
			return nil, false
		}
	}
	h := posix.New()
	r.Until = func(done func() bool) {
		driver := posix.Driver{Host: h, Sleeper: r.Sleeper, Crowded: true, Polled: true} // mail cannot end a sleep
		r.Must(driver.Run(program(func() (bool, error) { return done(), nil })))
	}
	return r
}
