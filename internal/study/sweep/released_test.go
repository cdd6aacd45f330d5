package sweep

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/simrun/simrun/internal/scenario/result"
)

// The release left this store when it was killed after a sweep over two radices, and the run of the defaults.
func TestAStoreOfTheReleaseOpensWhole(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/043e290")); err != nil {
		t.Fatal(err)
	}
	store := openStore(t, dir)
	var got []string
	for k := range store.list() {
		var run *result.Run
		if !store.get(k, &run) || len(run.Rows) != 1 {
			t.Fatalf("%s gives %+v", k, run)
		}
		row := run.Rows[0]
		got = append(got, fmt.Sprint(run.Outcome, " ", row.Op, " ", row.Algorithm, " ", row.Bytes, " ", row.Avg, " ", row.Span, " ", row.Verified, " ", len(run.Traffic)))
	}
	slices.Sort(got)
	want := []string{"ok bcast knomial 1024 1.56958 2.08944 true 0", "ok bcast knomial 1024 1.56958 2.08944 true 3", "ok bcast knomial 1024 1.88524 3.35208 true 3"}
	if !slices.Equal(got, want) {
		t.Errorf("the entries hold %q", got)
	}
	// They are another program's results, so a study of this one neither uses nor removes them.
	store = openStore(t, dir)
	if _, err := Do(t.Context(), &Runner{Store: store}, squares(3, func(_, _ int) {})); err != nil || store.Found() != 0 {
		t.Errorf("%d entries were used: %v", store.Found(), err)
	}
	if err := store.Discard(); err != nil || len(store.list()) != len(got) {
		t.Errorf("%d of %d entries are left: %v", len(store.list()), len(got), err)
	}
}
