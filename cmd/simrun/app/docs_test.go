package app

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Each page of the manual is followed from top to bottom, in a folder with a copy of examples.
//
//	sh       Commands that need only simrun, and are quick. A text block straight after one is what its last command prints.
//	console  Commands after "$ ", each with what it prints below it. They may take longer or need outside programs,
//	         so a device test runs them.
//	yaml     A scenario, a part of one, or rules, which simrun must accept.
//
// A command must exit with 0, or as "# exits N" says. In what it prints, "..." stands for any lines, or any part of one.
// A block whose first line is a comment with a file's name is saved as that, and "# in NAME" replaces keys of that file.
// A command in any other block fails the test. With -update, figures that have moved are rewritten.
var (
	savedAs      = regexp.MustCompile(`^(?:#|//) (in )?(\S+\.\w+)\n`)
	topKey       = regexp.MustCompile(`(?m)^\w+:.*\n( .*\n)*`)
	startsOthers = regexp.MustCompile(`op: (exec|mpirun|program)`)
)

const checkout = "../../.."

func TestDocs(t *testing.T) {
	eachPage(t, func(t *testing.T, page string) {
		t.Parallel()
		(&reader{t: t, cache: t.TempDir()}).follow(page)
	})
}

func eachPage(t *testing.T, check func(t *testing.T, page string)) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/start/*.md"} {
		pages, _ := filepath.Glob(filepath.Join(checkout, pattern))
		if len(pages) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, page := range pages {
			t.Run(filepath.Base(page), func(t *testing.T) { check(t, page) })
		}
	}
}

// reader does what one page says.
type reader struct {
	t     *testing.T
	cache string
	// outside is set by the device test, and runs a command that may need more than simrun.
	outside func(r *reader, line string) *exec.Cmd

	dir     string
	sourced string // the commands that have changed the environment
}

func (r *reader) follow(page string) {
	r.dir = r.t.TempDir()
	if err := os.CopyFS(filepath.Join(r.dir, "examples"), os.DirFS(checkout+"/examples")); err != nil {
		r.t.Fatal(err)
	}
	text := readFile(r.t, page)
	blocks, err := parseBlocks(text)
	if err != nil {
		r.t.Fatal(err)
	}
	for _, b := range blocks {
		r.save(b)
		if b.language == "console" && r.outside == nil {
			continue
		}
		for _, c := range b.commands {
			printed := r.run(c, b.language == "console")
			if c.shown == "" || shows(c.shown, printed) {
				continue
			}
			if renewed, ok := renewFigures(c.shown, printed); ok && *update {
				at := max(strings.Index(text, c.line), 0)
				text = text[:at] + strings.Replace(text[at:], c.shown, renewed, 1)
				writeFile(r.t, page, text)
			} else {
				r.t.Errorf("%s: the page shows\n%s\nbut it prints\n%s", c.line, c.shown, printed)
			}
		}
	}
}

// run returns a command's standard output, or all that a terminal would show.
func (r *reader) run(c command, terminal bool) string {
	if folder, ok := strings.CutPrefix(c.line, "cd "); ok {
		r.dir = filepath.Join(r.dir, folder)
		return ""
	}
	cmd := r.shell(c.line)
	cmd.Env = append(cmd.Env, "CC=false") // an sh block must not need the drop-in libraries
	if terminal {
		cmd = r.outside(r, c.line)
	}
	if strings.HasPrefix(c.line, ". ") {
		r.sourced += c.line + "\n"
	}
	return outputOf(r.t, cmd, c.status, terminal)
}

func (r *reader) shell(line string) *exec.Cmd {
	cmd := shellCommand(r.t, r.dir, r.sourced+line)
	cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+r.cache)
	return cmd
}

func (r *reader) save(b block) {
	saved := savedAs.FindStringSubmatch(b.body)
	switch {
	case b.language == "yaml" && saved == nil:
		r.checkYAML("block.yaml", b.body)
	case b.language == "yaml" && saved[1] != "":
		r.checkYAML(saved[2], b.body+keysBeside(b.body, readFile(r.t, filepath.Join(r.dir, saved[2]))))
	case b.language == "yaml":
		r.checkYAML(saved[2], b.body)
	case saved != nil:
		writeFile(r.t, filepath.Join(r.dir, saved[2]), b.body)
	}
}

// keysBeside returns the entries of a scenario whose keys another lacks.
func keysBeside(other, scenario string) string {
	return topKey.ReplaceAllStringFunc(scenario, func(entry string) string {
		key, _, _ := strings.Cut(entry, ":")
		if strings.Contains(other, "\n"+key+":") {
			return ""
		}
		return entry
	})
}

func (r *reader) checkYAML(name, body string) {
	line := "simrun check " + name
	if strings.Contains(body, "\nrules:") {
		line = "simrun run one-node --set coll.rules=" + name
	} else {
		body += keysBeside("\n"+body, "cluster: {nodes: 8}\nworkload: [{op: barrier}]\n")
	}
	writeFile(r.t, filepath.Join(r.dir, name), body)
	// Checking such a step looks for its program, so it is left to the command that runs the file.
	if !startsOthers.MatchString(body) || name == "block.yaml" {
		r.run(command{line: line}, false)
	}
}

func readFile(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func writeFile(t *testing.T, name, text string) {
	if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// shellCommand returns a line of the shell, in which simrun is this test binary.
func shellCommand(t *testing.T, dir, line string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GORACE=atexit_sleep_ms=0"}
	cmd.Dir = dir
	return cmd
}

// shell runs a line that must exit with a status, and returns its standard output.
func shell(t *testing.T, dir, line string, status int) string {
	t.Helper()
	return outputOf(t, shellCommand(t, dir, line), status, false)
}

func outputOf(t *testing.T, cmd *exec.Cmd, status int, withStderr bool) string {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if withStderr {
		cmd.Stderr = &stdout
	}
	err := cmd.Run()
	if got := cmd.ProcessState.ExitCode(); got != status {
		t.Errorf("%s: exit status %d, want %d (%v)\n%s%s", cmd.Args[len(cmd.Args)-1], got, status, err, &stdout, &stderr)
	}
	return stdout.String()
}
