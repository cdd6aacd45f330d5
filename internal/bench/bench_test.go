package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestMedian(t *testing.T) {
	if odd, even := median([]float64{9, 1, 2}), median([]float64{9, 1, 2, 4}); odd != 2 || even != 3 {
		t.Errorf("got %v and %v, want 2 and 3", odd, even)
	}
}

func TestSidesTakeTurnsAndTheFastestPeerCounts(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	reporting := func(figures ...string) side {
		return func(context.Context) (ways []contender, _ error) {
			for _, micros := range figures {
				ways = append(ways, contender{
					name: "takes-" + micros, argv: []string{"sh", "-c", `printf "$1" | tee -a "$2"`, "sh", micros, log},
					micros: func(out []byte) (float64, error) { return strconv.ParseFloat(string(out), 64) },
				})
			}
			return ways, nil
		}
	}
	b := &bench{repeats: 2, logGOPSim: t.TempDir()}
	comparisons := []comparison{
		b.compare(t.Context(), row{"a", "work", reporting("2"), reporting("9", "5")}),
		b.compare(t.Context(), row{"b", "work", reporting("1"), b.logGOP("dissemination", 2, 1)}),
		b.compare(t.Context(), row{"c", "work", reporting("x"), reporting("1")}),
	}
	if order, _ := os.ReadFile(log); string(order) != "29529511x" {
		t.Errorf("ran in the order %s", order)
	}
	var out strings.Builder
	if err := b.report(&out, comparisons); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`a +work +2.000 µs +5.000 µs +2.50 .* takes-5`, `b +work +1.000 µs +- .*LogGOPSim is missing`, `c +work .*failed`} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}
