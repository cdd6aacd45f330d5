package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

// squares returns n units, each of which calls visit and gives the square of its index.
func squares(n int, visit func(i, threads int)) []Unit[int] {
	units := make([]Unit[int], n)
	for i := range units {
		units[i] = Unit[int]{
			Name:  fmt.Sprint("square ", i),
			Input: func(w io.Writer) error { _, err := fmt.Fprint(w, i); return err },
			Run:   func(_ context.Context, threads int) int { visit(i, threads); return i * i },
		}
	}
	return units
}

func wantSquares(t rapid.TB, n int, got []int, err error) {
	t.Helper()
	if err != nil || len(got) != n {
		t.Fatalf("got %v, %v", got, err)
	}
	for i := range got {
		if got[i] != i*i {
			t.Fatalf("got %v", got)
		}
	}
}

func openStore(t *testing.T, dir string) *Store {
	t.Helper()
	store, err := OpenStore(dir)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func TestCoresAndMemoryAreShared(t *testing.T) {
	for _, c := range []struct {
		name                  string
		runner                Runner
		units                 int
		memory                int64
		wantAtOnce, wantShare int
	}{
		{"many", Runner{Jobs: 4}, 9, 0, 4, 1},
		{"single", Runner{Jobs: 4}, 1, 0, 1, 4},
		{"serial", Runner{Jobs: 4, Serial: true}, 3, 0, 1, 4},
		{"large", Runner{Jobs: 4, Memory: 100}, 6, 40, 2, 2},
		{"beyond the budget", Runner{Jobs: 4, Memory: 100}, 3, 400, 1, 4},
	} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			running, most := 0, 0
			change := func(by int) {
				mu.Lock()
				defer mu.Unlock()
				running += by
				most = max(most, running)
			}
			units := squares(c.units, func(i, threads int) {
				if threads != c.wantShare {
					t.Errorf("%s: %d threads, want %d", c.name, threads, c.wantShare)
				}
				change(1)
				time.Sleep(time.Duration(10 - i)) // Later units finish first.
				change(-1)
			})
			for i := range units {
				units[i].Memory = c.memory
			}
			got, err := Do(t.Context(), &c.runner, units)
			wantSquares(t, c.units, got, err)
			if most != c.wantAtOnce {
				t.Errorf("%s: %d at once, want %d", c.name, most, c.wantAtOnce)
			}
		})
	}
}

func TestResumeRunsOnlyWhatIsLeftAndLeavesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Do(ctx, &Runner{Jobs: 1, Store: openStore(t, dir)}, squares(6, func(i, _ int) {
		if i == 3 {
			cancel()
		}
	}))
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}

	var ran []int
	var log strings.Builder
	store := openStore(t, dir)
	got, err := Do(t.Context(), &Runner{Jobs: 1, Store: store, Log: &log}, squares(6, func(i, _ int) { ran = append(ran, i) }))
	wantSquares(t, 6, got, err)
	if !slices.Equal(ran, []int{3, 4, 5}) || log.String() != "resuming: 3 of 6 runs are already done\n" {
		t.Errorf("ran %v and said %q", ran, &log)
	}
	if err := store.Discard(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the store's folder is still there")
	}
}

func TestDamagedEntriesAreMissing(t *testing.T) {
	store := openStore(t, t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		want, got := rapid.String().Draw(t, "value"), ""
		store.put("k", &want)
		if !store.get("k", &got) || got != want {
			t.Fatalf("got %q", got)
		}
		data, _ := os.ReadFile(store.path("k"))
		if at := rapid.IntRange(0, len(data)-1).Draw(t, "at"); rapid.Bool().Draw(t, "torn") {
			data = data[:at]
		} else {
			data[at] ^= 1
		}
		if err := os.WriteFile(store.path("k"), data, 0o600); err != nil || store.get("k", &got) {
			t.Fatalf("the damage went unseen (%v)", err)
		}
	})
}

func TestAnotherProgramStartsAfresh(t *testing.T) {
	store, runs := openStore(t, t.TempDir()), 0
	for range 2 {
		got, err := Do(t.Context(), &Runner{Jobs: 1, Store: store}, squares(2, func(int, int) { runs++ }))
		wantSquares(t, 2, got, err)
		store.program[0]++
	}
	if runs != 4 {
		t.Errorf("%d runs, want 4", runs)
	}
}

func TestAnUnusableStoreCostsNoResult(t *testing.T) {
	store := openStore(t, filepath.Join(os.DevNull, "store"))
	got, err := Do(t.Context(), &Runner{Store: store}, squares(3, func(int, int) {}))
	wantSquares(t, 3, got, err)
	if kept, err := store.Kept(); kept != 0 || err == nil {
		t.Errorf("kept %d, %v", kept, err)
	}
}

func TestOnlyOurStaleFilesExpire(t *testing.T) {
	dir := t.TempDir()
	stale := strings.Repeat("a", 64) + entrySuffix
	fresh := strings.Repeat("b", 64) + entrySuffix
	for name, age := range map[string]time.Duration{stale: 2 * maxAge, fresh: time.Hour, "thesis.result": 2 * maxAge} {
		path, then := filepath.Join(dir, name), time.Now().Add(-age)
		if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, then, then)); err != nil {
			t.Fatal(err)
		}
	}
	if left := openStore(t, dir).list(); len(left) != 2 || !left["thesis"] || left[key(stale[:64])] {
		t.Errorf("left: %v", left)
	}
}
