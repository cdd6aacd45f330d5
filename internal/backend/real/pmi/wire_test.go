package pmi

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

// script is a launcher whose replies are written in advance.
type script struct {
	io.Reader
	requests bytes.Buffer
}

func (s *script) Write(p []byte) (int, error) { return s.requests.Write(p) }
func (s *script) Close() error                { return nil }

const greeting = "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1\ncmd=my_kvsname kvsname=7.0\n"

func TestWireConversation(t *testing.T) {
	launcher := &script{Reader: strings.NewReader(greeting +
		"cmd=put_result rc=0\ncmd=barrier_out\ncmd=get_result rc=0 msg=success value=there\ncmd=get_result rc=1\n")}
	c, err := newWire(launcher).greet(1, 2)
	if err != nil {
		t.Fatal(err)
	}
	if err := c.Put("at", "here"); err != nil {
		t.Error(err)
	}
	if err := c.Fence(); err != nil {
		t.Error(err)
	}
	if value, err := c.Get(0, "at"); value != "there" || err != nil {
		t.Errorf("got %q, %v", value, err)
	}
	if _, err := c.Get(0, "other"); err == nil || !strings.Contains(err.Error(), "rc=1") {
		t.Errorf("a refused get gave %v", err)
	}
	if err := c.Close(); err == nil || !strings.Contains(err.Error(), "no reply") {
		t.Errorf("a launcher that is gone gave %v", err)
	}
	want := `cmd=init pmi_version=1 pmi_subversion=1
cmd=get_my_kvsname
cmd=put kvsname=7.0 key=at-1 value=here
cmd=barrier_in
cmd=get kvsname=7.0 key=at-0
cmd=get kvsname=7.0 key=other-0
cmd=finalize
`
	if got := launcher.requests.String(); got != want {
		t.Errorf("requests:\n%s", got)
	}
}

const introduction = "cmd=initack\ncmd=set size=4\ncmd=set rank=3\ncmd=set debug=0\n"

func TestLauncherAtAPortTellsRankAndSize(t *testing.T) {
	launcher := &script{Reader: strings.NewReader(introduction + greeting)}
	c, err := newWire(launcher).introduce("7")
	if err != nil {
		t.Fatal(err)
	}
	if c.Rank() != 3 || c.Size() != 4 || !strings.HasPrefix(launcher.requests.String(), "cmd=initack pmiid=7\ncmd=init ") {
		t.Errorf("rank %d of %d, after %q", c.Rank(), c.Size(), &launcher.requests)
	}
}

func FuzzWireReplies(f *testing.F) {
	f.Add(introduction + greeting + "cmd=get_result rc=0 value=x\n")
	f.Add("= ==\n\n")
	f.Fuzz(func(t *testing.T, replies string) {
		c, err := newWire(&script{Reader: strings.NewReader(replies)}).introduce("0")
		if err != nil {
			return
		}
		if value, err := c.Get(0, "key"); err == nil && !strings.Contains(replies, value) {
			t.Errorf("got %q, which the launcher never said", value)
		}
	})
}
