package suite

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/words"
)

func (s *Suite) print(f *File) {
	if f.Err != nil {
		fmt.Fprintf(s.Out, "%v\nFAIL\t%s [bad input]\n", f.Err, printable(f.Path))
		return
	}
	for _, c := range f.Cases {
		switch {
		case !c.Passed:
			fmt.Fprintf(s.Out, "--- FAIL: %s (%.2fs)\n    %s\n", printable(c.Name), c.Elapsed.Seconds(), strings.ReplaceAll(c.summary(), "\n", "\n    "))
			fmt.Fprintf(s.Out, "    replay: %s\n", c.Replay)
		case s.Verbose:
			fmt.Fprintf(s.Out, "--- PASS: %s (%.2fs)\n", printable(c.Name), c.Elapsed.Seconds())
		}
	}
	verdict, count := "ok  ", fmt.Sprintf("\t%d runs", len(f.Cases))
	if failures := f.Failures(); failures > 0 {
		verdict = "FAIL"
		count = fmt.Sprintf("\t%d of %d runs failed", failures, len(f.Cases))
	}
	if len(f.Cases) == 1 {
		count = ""
	}
	fmt.Fprintf(s.Out, "%s\t%s\t%.3fs%s\n", verdict, printable(f.Path), f.elapsed().Seconds(), count)
}

// elapsed sums the times of the file's cases.
func (f *File) elapsed() (sum time.Duration) {
	for i := range f.Cases {
		sum += f.Cases[i].Elapsed
	}
	return sum
}

// summary returns the first of a failure's problems. Its replay gives the rest.
func (c *Case) summary() string {
	const most = 20
	text := strings.Join(c.Problems[:min(len(c.Problems), most)], "\n")
	if len(c.Problems) > most {
		text += fmt.Sprintf("\nand %d more", len(c.Problems)-most)
	}
	return text
}

// printable keeps a name on its line, and control characters from the terminal.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// replay returns the command that runs a case again, event for event.
func (s *Suite) replay(path string, sc *scenario.Scenario, reseeded bool) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	args := slices.Concat([]string{"run", path}, s.Flags)
	for _, setting := range sc.Swept {
		// A path in a file starts at its folder, and one in a flag at the current folder.
		if file := filepath.Join(filepath.Dir(path), setting.Value); slices.Contains(sc.Files(), file) {
			setting.Value = file
		}
		args = append(args, "--set", setting.Key+"="+setting.Value)
	}
	if step := sc.CommandStep(); step != nil && !step.OnWallClock() {
		args = append(args, "--set", "job.compute="+string(sc.Job.Compute))
	}
	if reseeded {
		args = append(args, "--set", fmt.Sprint("seed=", sc.Seed), "--set", fmt.Sprint("shuffle=", sc.Shuffle))
	}
	return words.Command(s.Program, args...)
}
