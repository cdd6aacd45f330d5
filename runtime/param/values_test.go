package param_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/param"
)

var (
	radix   = param.Int{Key: "coll.radix", Default: 2, Min: 2, Env: []string{"RADIX", "OLD_RADIX"}}
	rounds  = param.Ints{Key: "coll.rounds", Default: []int{2}, Min: 2, Levels: []string{"node", "network"}}
	port    = param.Int{Key: "verbs.port", Default: -1, Min: 1, Unset: "-1", Env: []string{"PORT"}}
	mtu     = param.Bytes{Key: "verbs.mtu", Prefix: "IBV_MTU_", Choices: []int64{256, 4096}, Env: []string{"MTU"}}
	srq     = param.Bool{Key: "verbs.srq", Default: true, Env: []string{"SRQ"}}
	timeout = param.Duration{Key: "psm2.timeout", Bare: host.Second, Env: []string{"TIMEOUT"}}
	rate    = param.Bandwidth{Key: "shm.bandwidth", Default: 12179 << 20, Min: 1, Env: []string{"BW"}}
	allowed = param.List{Key: "transports", Choices: []string{"self", "shm"}}
	decls   = []param.Decl{radix, rounds, port, mtu, srq, timeout, rate, allowed}
)

func env(vars map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) { text, ok := vars[name]; return text, ok }
}

func TestEachSourceBeatsThoseBefore(t *testing.T) {
	defaults := param.Must(param.New(decls))
	written := param.Setting{Key: "coll.radix", Value: "3", Source: param.Scenario}
	vars := env(map[string]string{"RADIX": "4", "OLD_RADIX": "9"})
	scenario := param.Must(defaults.With(written))
	environment := param.Must(param.Must(defaults.WithEnv(vars)).With(written))
	flag := param.Must(param.Must(scenario.With(param.Set("COLL.radix", 5))).WithEnv(vars))
	for i, v := range []*param.Values{defaults, scenario, environment, flag} {
		if got := radix.Get(v); got != 2+i || radix.IsSet(v) != (i > 0) || v.All()[0].Source != param.Source(i) {
			t.Errorf("from %v: got %d, %+v", param.Source(i), got, v.All()[0])
		}
	}
}

func TestALevelFallsBackOnTheGeneralKey(t *testing.T) {
	v := param.Must(param.New(decls, param.Set("coll.network.rounds", 8)))
	if rounds.At(v, "network")[0] != 8 || rounds.At(v, "node")[0] != 2 || !rounds.IsSetAt(v, "network") || rounds.IsSetAt(v, "node") {
		t.Errorf("one level set: %+v", v.All())
	}
	v = param.Must(v.With(param.Set("coll.rounds", 4)))
	if rounds.At(v, "network")[0] != 8 || rounds.At(v, "node")[0] != 4 || rounds.At(nil, "node")[0] != 2 {
		t.Errorf("both set: %+v", v.All())
	}
}

func TestUpstreamSpellingsAreUnderstood(t *testing.T) {
	v := param.Must(param.New(decls, param.Setting{Key: "verbs.port", Value: "2", Source: param.Scenario},
		param.Set("coll.rounds", []int{4, 6}), param.Set("transports", "SHM, self")))
	v = param.Must(v.WithEnv(env(map[string]string{"PORT": "-1", "MTU": "IBV_MTU_4096", "SRQ": "0", "TIMEOUT": "180", "BW": "8Gbps"})))
	if port.IsSet(v) || mtu.Get(v) != 4096 || srq.Get(v) || timeout.Get(v) != 180*host.Second || rate.Get(v) != 1<<30 ||
		!slices.Equal(rounds.Get(v), []int{4, 6}) || !slices.Equal(allowed.Get(v), []string{"shm", "self"}) {
		t.Errorf("got %+v", v.All())
	}
}

func TestEveryRefusalIsReported(t *testing.T) {
	_, err := param.New(decls, param.Set("coll.radix", 1), param.Set("coll.radx", 2), param.Set("verbs.mtu", 300),
		param.Set("shm.bandwidth", "0MBs"), param.Set("transports", "shn"), param.Set("coll.rounds", "4,1"))
	if _, ok := errors.AsType[*param.Error](err); !ok {
		t.Fatalf("got %v", err)
	}
	for _, want := range []string{"coll.radix: 1 is too small; use at least 2", `nearest is "coll.radix"`, "256, 4096",
		"shm.bandwidth: 0b/s is too small", `did you mean "shm"`, "coll.rounds: 1 is too small"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in:\n%v", want, err)
		}
	}
	if _, err := param.New([]param.Decl{radix, radix}); err == nil {
		t.Error("a key was declared twice")
	}
}
