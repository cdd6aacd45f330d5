package coll_test

import (
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

func settings(pairs ...string) (*coll.Settings, error) {
	var set []param.Setting
	for i := 0; i < len(pairs); i += 2 {
		set = append(set, param.Set("coll."+pairs[i], pairs[i+1]))
	}
	values, err := param.New(coll.Params(), set...)
	if err != nil {
		return nil, err
	}
	return coll.NewSettings(values)
}

func TestDefaultsAreThoseOfBasesmuma(t *testing.T) {
	want := map[string]string{
		"priority": "90", "radix_fanin": "2", "radix_fanout": "2", "radix_read_tree": "", "order_reduction_tree": "",
		"k_nomial_radix": "3", "scatter_kary_radix": "4", "ctl_size_per_proc": "128", "ctl_alignment": "4KiB",
		"num_ctl_banks": "2", "num_buffs_per_bank": "16", "n_groups_supported": "100", "n_poll_loops": "4", "num_to_probe": "10",
		"min_frag_size": "4KiB", "max_frag_size": "", "use_pipeline": "true", "can_use_user_buffers": "false", "verbose": "0",
	}
	values := param.Must(param.New(coll.Params()))
	for name, value := range want {
		d, _ := values.Describe("coll." + name)
		if strings.TrimSuffix(d.Default, "B") != strings.TrimSuffix(value, "B") || len(d.Env) == 0 || d.Env[0] != "OMPI_MCA_bcol_basesmuma_"+name {
			t.Errorf("%s defaults to %q and answers to %v; want %q", name, d.Default, d.Env, value)
		}
	}
}

func TestSizeOfTheControlSegment(t *testing.T) {
	for _, c := range []struct {
		set  []string
		want int64
	}{
		{nil, 876_544},
		{[]string{"ctl_size_per_proc", "80"}, 548_864}, // Open MPI 1.7's own file
		{[]string{"num_ctl_banks", "3", "num_buffs_per_bank", "17", "n_groups_supported", "16"}, (4*32+4)*128*16*2 + 4096},
		{[]string{"ctl_alignment", "1MiB"}, 1 << 20},
	} {
		s, err := settings(c.set...)
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Segments()[0].Size; got != c.want {
			t.Errorf("%v: %d bytes, want %d", c.set, got, c.want)
		}
	}
}

func TestRadicesAndBanksOutOfRangeAreRefused(t *testing.T) {
	for want, set := range map[string][]string{
		"radix_fanin":          {"radix_fanin", "1"},
		"network.radix_fanout": {"network.radix_fanout", "4,1"},
		"num_ctl_banks":        {"num_ctl_banks", "0"},
		"num_buffs_per_bank":   {"num_buffs_per_bank", "-3"},
		"overflow":             {"num_ctl_banks", "65536", "num_buffs_per_bank", "65536", "n_groups_supported", "1048576"},
		"max_frag_size":        {"min_frag_size", "8KiB", "max_frag_size", "4KiB"},
		"exchange":             {"node.algorithm", "exchnage"},
	} {
		if _, err := settings(set...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: error %v, want one with %q", set, err, want)
		}
	}
}

// nodes is a layout of nodes that have two sockets of two ranks.
type nodes int

func (n nodes) Size() int { return 4 * int(n) }
func (nodes) Place(rank int) subgroup.Place {
	return subgroup.Place{Domain: int32(rank / 4), Position: ladder.Position{Socket: rank / 2 % 2}}
}
func (nodes) Reaches(_, _ int, _ string) bool { return true }
func (nodes) SingleCopy(int) bool             { return true }

func TestOneGroupTooManyIsAnError(t *testing.T) {
	for groups, fits := range map[string]bool{"1": false, "2": true} {
		s, _ := settings("n_groups_supported", groups)
		_, err := coll.NewWorld(s, nodes(2)).Plan(coll.Request{Op: schedule.Barrier, Algorithm: coll.Hierarchical})
		if fits != (err == nil) || err != nil && !strings.Contains(err.Error(), "needs 2 shared-memory groups and has room for 1") {
			t.Errorf("room for %s groups: %v", groups, err)
		}
	}
}
