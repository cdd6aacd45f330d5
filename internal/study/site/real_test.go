package site

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// realFiles loads other people's files, from the folder that $SIMRUN_DATA names.
func realFiles(t *testing.T, patterns ...string) (files []source) {
	t.Helper()
	root := os.Getenv("SIMRUN_DATA")
	if root == "" {
		t.Skip("SIMRUN_DATA is not set")
	}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join(root, "data", pattern))
		if len(paths) == 0 {
			t.Fatalf("%s has no %s", root, pattern)
		}
		for _, path := range paths {
			files = append(files, load(t, path))
		}
	}
	return files
}

func TestRealSites(t *testing.T) {
	for _, c := range []struct {
		files   string
		nodes   int
		first   string
		finding string
	}{
		{"fabrics/ndr*", 191, "2x16 mlx5_0:active mlx5_1:active mlx5_5:active", "40 switches and 532 cables"},
		{"fabrics/plafrim2/ibnet*", 96, "2x16 qib0:active", "routes are assumed"},
		{"fabrics/plafrim2/* hwloc/plafrim2*", 96, "2x12 qib0:active", "imported for 7 of 7"},
		{"fabrics/circe*", 79, "2x16 mlx5_0:active", "listed twice"},
		{"fabrics/tara* hwloc/v2*", 10, "2x8 mlx5_0:active", "5 switches"},
		{"hwloc/AMD*", 2, "2x64 mlx5_0:active", "no adapter"},
		{"hwloc/Intel* fabrics/ibv*", 2, "2x18 mlx5_0:active mlx5_1:active@ethernet mlx5_2:active@ethernet", "ib-hdr"},
	} {
		im := mustImport(t, realFiles(t, strings.Fields(c.files)...)...)
		_, first, _ := strings.Cut(im.node(0), " ")
		check(t, c.files, fmt.Sprint(im.Nodes, " ", first), fmt.Sprint(c.nodes, " ", c.first))
		im.says(c.finding)
	}
}

func TestRouteEqualsIbtracert(t *testing.T) {
	trace := realFiles(t, "fabrics/opensm-ftree/ibtracert.txt")[0].text
	var want []string
	for _, hop := range regexp.MustCompile(`switch port .*"(.*)"\n\[(\d+)\]`).FindAllStringSubmatch(trace, -1) {
		want = append(want, hop[1]+":"+hop[2])
	}
	for _, tables := range []string{"dump_fts.txt", "opensm-lfts.dump"} {
		im := mustImport(t, realFiles(t, "fabrics/opensm-ftree/ibnet*", "fabrics/opensm-ftree/"+tables)...)
		check(t, tables, im.route(0, 15), strings.Join(want, " "))
	}
}
