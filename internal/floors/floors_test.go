package floors

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/simrun/simrun/"

var (
	// floors are the folders that hold packages, lowest first.
	floors = []string{
		"internal/ladder", "sim", "model", "hw", "runtime", "dropin", "internal/words", "internal/scenario", "internal/backend", "internal/guest",
		"internal/launch", "internal/study", "scenarios", "cmd", "examples", "internal/bench", "internal/devicetest", "internal/slowtest", "internal/floors",
	}
	// seams are the interfaces in hw, all that the runtime may know of it.
	seams = []string{"hw/host", "hw/verbs", "hw/hfi1", "hw/shm", "hw/aggregation"}
	// wallClock is what package time offers beyond arithmetic.
	wallClock = []string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"}
)

func under(dir string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return dir == root || strings.HasPrefix(dir, root+"/") })
}

func floor(dir string) int {
	return slices.IndexFunc(floors, func(root string) bool { return under(dir, root) })
}

// simulated tells whether all that dir does must follow from the scenario and seed.
func simulated(dir string) bool {
	return under(dir, "sim", "model", "runtime", "hw/direct", "hw/match", "hw/messaging") || under(dir, "hw") && slices.Contains(strings.Split(dir, "/"), "emu")
}

// checkImport says why dir may not import target. Both are relative to the module.
func checkImport(dir, target string) string {
	switch {
	case floor(target) > floor(dir):
		return "imports " + target + " from a floor above"
	case under(dir, "runtime") && (under(target, "sim", "model") || under(target, "hw") && !slices.Contains(seams, target) && !under(target, "hw/match", "hw/messaging")):
		return "imports " + target + ", but the runtime knows only the interfaces in hw"
	case slices.Contains(seams, dir) && !slices.Contains(seams, target) && target != "internal/ladder":
		return "imports " + target + ", but an interface in hw knows neither of its sides"
	}
	return ""
}

// violations lists the rules that one file breaks. Tests may wire anything together.
func violations(name string, source []byte) ([]string, error) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	var found []string
	report := func(at ast.Node, why string) {
		if why != "" {
			found = append(found, fmt.Sprintf("%v: %s", positions.Position(at.Pos()), why))
		}
	}
	dir := path.Dir(name)
	if dir == "runtime" || floor(dir) < 0 {
		report(file, "no package belongs in "+dir)
	}
	imported := map[string]string{}
	for _, spec := range file.Imports {
		target, _ := strconv.Unquote(spec.Path.Value)
		if inside, ok := strings.CutPrefix(target, module); ok {
			report(spec, checkImport(dir, inside))
		}
		if spec.Name != nil {
			imported[spec.Name.Name] = target
		} else {
			imported[path.Base(strings.TrimSuffix(target, "/v2"))] = target
		}
	}
	if simulated(dir) {
		ast.Inspect(file, func(node ast.Node) bool {
			report(node, nondeterminism(dir, node, imported))
			return true
		})
	}
	return found, nil
}

func nondeterminism(dir string, node ast.Node, imported map[string]string) string {
	if _, ok := node.(*ast.GoStmt); ok && dir != "sim" {
		return "starts a goroutine, which only the kernel may"
	}
	selector, ok := node.(*ast.SelectorExpr)
	if !ok {
		return ""
	}
	qualifier, ok := selector.X.(*ast.Ident)
	if !ok {
		return ""
	}
	from, name := imported[qualifier.Name], selector.Sel.Name
	seeded := strings.HasPrefix(name, "New") || slices.Contains([]string{"Rand", "Source", "PCG", "ChaCha8"}, name)
	switch {
	case from == "time" && slices.Contains(wallClock, name):
		return "reads the wall clock with time." + name
	case from == "crypto/rand", strings.HasPrefix(from, "math/rand") && !seeded:
		return "draws global randomness with rand." + name
	case from == "os" && slices.Contains([]string{"Getenv", "LookupEnv", "Environ", "Hostname", "Getpid"}, name):
		return "reads the host's environment with os." + name
	}
	return ""
}

func TestModuleKeepsTheRules(t *testing.T) {
	root, checked := os.DirFS("../.."), 0
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == "testdata" || name == ".git") {
			return fs.SkipDir
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		found, err := violations(name, source)
		for _, violation := range found {
			t.Error(violation)
		}
		checked++
		return err
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d files: %v", checked, err)
	}
}

func TestEachRuleCanFail(t *testing.T) {
	for _, c := range []struct{ dir, source, want string }{
		{"model", `import _ "` + module + `hw/host"`, "floor above"},
		{"internal/launch", `import _ "` + module + `internal/study/sweep"`, "floor above"},
		{"internal/backend/real", `import _ "` + module + `internal/guest"`, "floor above"},
		{"internal/stray", ``, "no package"},
		{"runtime/coll", `import _ "` + module + `sim"`, "only the interfaces"},
		{"runtime/coll", `import _ "` + module + `hw/verbs/emu"`, "only the interfaces"},
		{"hw/verbs", `import _ "` + module + `model"`, "neither of its sides"},
		{"runtime", ``, "no package"},
		{"model", `import clock "time"; var _ = clock.Now()`, "wall clock"},
		{"hw/shm/emu", `import "math/rand/v2"; var _ = rand.Int()`, "global randomness"},
		{"runtime/param", `import "os"; var _ = os.Getenv("A")`, "environment"},
		{"model/topology", `func f() { go f() }`, "goroutine"},
	} {
		found, err := violations(c.dir+"/a.go", []byte("package p; "+c.source))
		if err != nil || len(found) != 1 || !strings.Contains(found[0], c.want) {
			t.Errorf("%s in %s: got %q, %v; want %q", c.source, c.dir, found, err, c.want)
		}
	}
}

func TestArchitectureNamesOnlyFilesThatExist(t *testing.T) {
	root := os.DirFS("../..")
	page, err := fs.ReadFile(root, "docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	names := regexp.MustCompile("`(\\w+/[\\w./-]+)`").FindAllSubmatch(page, -1)
	if len(names) == 0 {
		t.Fatal("the page names no file")
	}
	for _, name := range names {
		if _, err := fs.Stat(root, string(name[1])); err != nil {
			t.Error(err)
		}
	}
}
