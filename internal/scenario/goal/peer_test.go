package goal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// randomSchedule has every feature of the language. It gives no rank more than 16
// operations, beyond which LogGOPSim's order depends on its sort.
func randomSchedule(r *rand.Rand) string {
	blocks := make([][]string, 2+r.IntN(5))
	cpus, nics := 1+r.IntN(2), 1+r.IntN(2)
	for tag := range 30 {
		a, b := r.IntN(len(blocks)), r.IntN(len(blocks))
		if len(blocks[a]) > 14 || len(blocks[b]) > 14 {
			continue
		}
		if r.IntN(4) == 0 {
			blocks[a] = append(blocks[a], fmt.Sprintf("calc %d cpu %d", 100*r.IntN(20), r.IntN(cpus)))
			continue
		}
		size, from := []int{1, 101, 1001}[r.IntN(3)], []int{a, -1}[r.IntN(2)]
		blocks[a] = append(blocks[a], fmt.Sprintf("send %db to %d tag %d cpu %d nic %d", size, b, tag, r.IntN(cpus), r.IntN(nics)))
		blocks[b] = append(blocks[b], fmt.Sprintf("recv %db from %d tag %d cpu %d nic %d", size, from, tag, r.IntN(cpus), r.IntN(nics)))
	}
	var text strings.Builder
	fmt.Fprintln(&text, "num_ranks", len(blocks))
	for rank, ops := range blocks {
		fmt.Fprintf(&text, "rank %d {\n", rank)
		for i, o := range ops {
			fmt.Fprintf(&text, "l%d: %s\n", i+1, o)
			for _, earlier := range r.Perm(i)[:min(i, r.IntN(3))] {
				fmt.Fprintf(&text, "l%d %s l%d\n", i+1, []string{"requires", "irequires"}[r.IntN(2)], earlier+1)
			}
		}
		text.WriteString("}\n")
	}
	return text.String()
}

func TestRandomSchedulesAgreeWithLogGOPSim(t *testing.T) {
	peer := os.Getenv("LOGGOPSIM")
	if peer == "" {
		t.Skip("LOGGOPSIM does not name the folder of LogGOPSim and txt2bin")
	}
	dir, r, compared := t.TempDir(), rand.New(rand.NewPCG(1, 2)), 0
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), filepath.Join(peer, program), args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", program, err, out)
		}
		return string(out)
	}
	for range 400 {
		text := randomSchedule(r)
		l := 100 * r.IntN(10)
		o := 100 * r.IntN(5)
		g := 100 * r.IntN(5)
		perByte := r.IntN(3)
		cpuPerByte := r.IntN(3)
		ns := func(n int) sim.Time { return sim.Time(n) * sim.Nanosecond }
		got, err := mustParse(t, text).ReplayLogGP(t.Context(), &model.LogGP{
			Latency: ns(l), Overhead: ns(o), Gap: ns(g), EagerLimit: 500,
			GapPerByte: model.PerByte(ns(perByte)), OverheadPerByte: model.PerByte(ns(cpuPerByte)),
		})
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "s.goal"), []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		run("txt2bin", "-i", "s.goal", "-o", "s.bin")
		out := run("LogGOPSim", strings.Fields(fmt.Sprintf("-f s.bin -L %d -o %d -g %d -G %d -O %d -S 500", l, o, g, perByte, cpuPerByte))...)
		var want []sim.Time
		for _, m := range regexp.MustCompile(`Host \d+: (\d+)`).FindAllStringSubmatch(out, -1) {
			n, _ := parseNumber([]byte(m[1]), maxCalc)
			want = append(want, ns(int(n)))
		}
		if want == nil && got.Waits != nil {
			continue // both stall
		}
		compared++
		if !slices.Equal(got.Finish, want) || got.Waits != nil {
			t.Fatalf("got %d and the waits %v, but LogGOPSim says:\n%s\n%s", got.Finish, got.Waits, out, text)
		}
	}
	if compared < 300 {
		t.Errorf("only %d schedules finished", compared)
	}
}
