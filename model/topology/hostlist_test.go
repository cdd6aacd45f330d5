package topology

import (
	"slices"
	"strings"
	"testing"
)

func TestExpandHosts(t *testing.T) {
	for list, want := range map[string]string{
		"":                     "",
		"a, b\tc":              "a b c",
		"n[008-011]":           "n008 n009 n010 n011",
		"n[9-10, 3]-ib":        "n9-ib n10-ib n3-ib",
		"x[1,3-4]y[0-1],login": "x1y0 x1y1 x3y0 x3y1 x4y0 x4y1 login",
	} {
		if got, err := ExpandHosts(list, 7); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q gives %v, %v; want %s", list, got, err, want)
		}
	}
	for list, cause := range map[string]string{
		"n[1-3": "brackets", "n1]": "brackets", "n[]": "neither", "n[3-1]": "rising", "n[a]": "neither",
		"n[1-7],m": "more than 7", strings.Repeat("n[0-4000000000]", 9): "more than 7", strings.Repeat("n", 300): "longer",
	} {
		if _, err := ExpandHosts(list, 7); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gives %v, want %q", list, err, cause)
		}
	}
}

func TestFoldHosts(t *testing.T) {
	const want = "n[08-10,12],login,r1n[9-10]/1,r2n1"
	if got := FoldHosts(strings.Fields("n08 n09 n10 n12 login r1n9/1 r1n10/1 r2n1")); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzHostListsFoldBack(f *testing.F) {
	f.Add("n[001-096],x[1,3-4]y[0-1] a[9-11]/2")
	f.Fuzz(func(t *testing.T, list string) {
		names, err := ExpandHosts(list, 200)
		if err != nil {
			return
		}
		if again, err := ExpandHosts(FoldHosts(names), 200); err != nil || !slices.Equal(names, again) {
			t.Errorf("%q folds to %q, which gives %q, %v", names, FoldHosts(names), again, err)
		}
	})
}
