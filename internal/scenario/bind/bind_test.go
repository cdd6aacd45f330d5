package bind_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"testing"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/sim"
)

type route struct {
	To     netip.Prefix   `yaml:"to"`
	Window *window        `yaml:"window"`
	Costs  map[string]int `yaml:"costs" max:"9"`
}

type window struct {
	From  sim.Time `yaml:"from" default:"1us"`
	Until sim.Time `yaml:"until" max:"1s"`
}

type keyedError struct{ key string }

func (e keyedError) Error() string { return "it ends too soon" }
func (e keyedError) Key() string   { return e.key }

func (w *window) Validate() error {
	if w.Until <= w.From {
		return keyedError{"until"}
	}
	return nil
}

var shape = bind.Of(reflect.TypeFor[route](), nil)

func decode(t *testing.T, text string) (route, error) {
	t.Helper()
	n, err := tree.Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	var d bind.Decoder
	var r route
	d.Fresh(&r, shape, n, "")
	return r, d.Err()
}

func TestDecodeThenEncode(t *testing.T) {
	r, err := decode(t, "{costs: {b: 2, a: 1}, window: {until: 2000ns}, to: 10.1.0.0/16}")
	const want = "{to: 10.1.0.0/16, window: {from: 1us, until: 2us}, costs: {a: 1, b: 2}}"
	if got := bind.Encode(reflect.ValueOf(r), shape, tree.Pos{}).String(); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if r, _ := decode(t, "window:"); r.Window != nil {
		t.Errorf("an empty key gave %+v", r.Window)
	}
}

func TestATypesOwnChecksLandOnTheirLines(t *testing.T) {
	for text, want := range map[string]string{
		"window:\n  from: 2us\n  until: 1us": "f:3: window.until: it ends too soon",
		"window:\n  until: 2s":               "f:2: window.until: 2s is too large; the limit is 1s",
		"costs:\n  a: -1":                    "f:2: costs.a: -1 is too small; use at least 0",
		"\nto: x":                            `f:2: to: netip.ParsePrefix("x"): no '/'`,
	} {
		if _, err := decode(t, text); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
