package app

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// fragmentHead makes a file of a block that has only declarations.
const fragmentHead = `package fragments

import (
	"testing"

	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/scenarios/simtest"
)

var _, _, _, _ = testing.Short, mpi.Barrier, schedule.Bcast, simtest.Run

`

// The examples stand in a module of their own, as a user's would. Those that are tests also run.
func TestGoExamplesOfTheReleaseAndOfTodayBuild(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	root, err := filepath.Abs(checkout)
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, dir+"/go.mod", "module example.org/user\n\ngo 1.26.0\n")
	writeFile(t, dir+"/go.work", fmt.Sprintf("go 1.26.0\n\nuse (\n\t.\n\t%q\n)\n", root))
	for _, file := range txtar.Parse([]byte(readFile(t, "testdata/released-go.txtar"))).Files {
		writeFile(t, filepath.Join(dir, "released", file.Name), string(file.Data))
	}
	saveGoBlocks(t, dir+"/released", readFile(t, dir+"/released/blocks.md"))
	var manual strings.Builder
	eachPage(t, func(t *testing.T, page string) { manual.WriteString(readFile(t, page)) })
	saveGoBlocks(t, dir+"/today", manual.String())

	cmd := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "./...")
	cmd.Env = append(os.Environ(), "GOWORK="+dir+"/go.work")
	cmd.Dir = dir
	printed := outputOf(t, cmd, 0, true)
	for _, tested := range []string{"released/heat", "released/simtest", "released/verbs", "released/fragments", "today/fragments"} {
		if !strings.Contains(printed, "ok  \texample.org/user/"+tested) {
			t.Errorf("%s was not tested:\n%s", tested, printed)
		}
	}
}

func saveGoBlocks(t *testing.T, dir, page string) {
	for i, found := range fence.FindAllStringSubmatch(page, -1) {
		switch language, body := found[1], found[2]; {
		case language != "go":
		case strings.HasPrefix(body, "package "):
			writeFile(t, fmt.Sprintf("%s/program%d/main.go", dir, i), body)
		default:
			writeFile(t, fmt.Sprintf("%s/fragments/block%d_test.go", dir, i), fragmentHead+body)
		}
	}
}
