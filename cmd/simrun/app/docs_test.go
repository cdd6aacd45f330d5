package app

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// The manual's fenced blocks are run, each page from top to bottom in a folder of its own:
//
//	sh       Lines that start with simrun must exit with 0, or as "# exits N" says. Others are passed over,
//	         except that "cd examples/NAME" brings that folder's files.
//	text     Straight after an sh block, it is what the last command printed; a line "..." skips any lines.
//	yaml     A scenario, a part of one, or rules. A first line "# NAME.yaml" saves it for later
//	         commands, and "# in NAME.yaml" puts its keys in place of that file's.
//
// Nothing else is run: console is for what needs Slurm, devices, outside files or a long time,
// and yml for YAML that is no scenario.
var (
	fence       = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	ownCommand  = regexp.MustCompile(`(?m)^(?:bin/)?(simrun .*?)(?:# exits (\d).*)?$`)
	savedAs     = regexp.MustCompile(`^# (in )?(\S+\.yaml)`)
	topKey      = regexp.MustCompile(`(?m)^\w+:.*\n( .*\n)*`)
	example     = regexp.MustCompile(`(?m)^cd (examples/\S+)$`)
	link        = regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)\s]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

const checkout = "../../.."

func TestDocs(t *testing.T) {
	top, _ := filepath.Glob(checkout + "/*.md")
	pages, _ := filepath.Glob(checkout + "/docs/*.md")
	if len(pages) == 0 {
		t.Fatal("no page was found")
	}
	for _, page := range append(top, pages...) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			checkLinks(t, page)
			runBlocks(t, readPage(t, page))
		})
	}
}

func readPage(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func runBlocks(t *testing.T, page string) {
	dir, printed, previous, end := t.TempDir(), "", "", 0
	for _, at := range fence.FindAllStringSubmatchIndex(page, -1) {
		language, body := page[at[2]:at[3]], page[at[4]:at[5]]
		switch {
		case language == "sh":
			if folder := example.FindStringSubmatch(body); folder != nil {
				if err := os.CopyFS(dir, os.DirFS(filepath.Join(checkout, folder[1]))); err != nil {
					t.Fatal(err)
				}
			}
			for _, line := range ownCommand.FindAllStringSubmatch(strings.ReplaceAll(body, "\\\n", ""), -1) {
				want, _ := strconv.Atoi(cmp.Or(line[2], "0"))
				printed = shell(t, dir, line[1], want)
			}
		case language == "text" && previous == "sh" && strings.TrimSpace(page[end:at[0]]) == "":
			shown := strings.ReplaceAll(regexp.QuoteMeta(body), `\.\.\.`+"\n", `(?s:.*)`)
			if !regexp.MustCompile(`^` + shown + `$`).MatchString(printed) {
				t.Errorf("the page shows\n%s\nbut the command prints\n%s", body, printed)
			}
		case language == "yaml":
			checkYAML(t, dir, body)
		}
		previous, end = language, at[1]
	}
}

func checkYAML(t *testing.T, dir, body string) {
	name := "block.yaml"
	if saved := savedAs.FindStringSubmatch(body); saved != nil {
		name = saved[2]
		if saved[1] != "" {
			body += topKey.ReplaceAllStringFunc(readPage(t, filepath.Join(dir, name)), func(entry string) string {
				if key, _, _ := strings.Cut(entry, ":"); strings.Contains(body, "\n"+key+":") {
					return ""
				}
				return entry
			})
		}
	}
	command := "simrun check " + name
	if strings.Contains(body, "\nrules:") {
		command = "simrun run one-node --set coll.rules=" + name
	} else {
		for key, value := range map[string]string{"cluster:": " {nodes: 8}\n", "workload:": " [{op: barrier}]\n"} {
			if !strings.Contains(body, key) {
				body += key + value
			}
		}
	}
	if err := os.WriteFile(filepath.Join(dir, name), []byte(body), 0o600); err != nil {
		t.Fatal(err)
	}
	shell(t, dir, command, 0)
}

// shell runs line, in which simrun is this test binary, and returns what it prints.
func shell(t *testing.T, dir, line string, want int) string {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GORACE=atexit_sleep_ms=0"}
	printed, err := cmd.Output()
	if got := cmd.ProcessState.ExitCode(); got != want {
		t.Errorf("%s: exit status %d, want %d (%v)\n%s", line, got, want, err, &stderr)
	}
	return string(printed)
}

func checkLinks(t *testing.T, page string) {
	prose := func(name string) string { return fence.ReplaceAllString(readPage(t, name), "") }
	for _, found := range link.FindAllStringSubmatch(prose(page), -1) {
		target := filepath.Join(filepath.Dir(page), cmp.Or(found[1], filepath.Base(page)))
		if _, err := os.Stat(target); err != nil {
			t.Error(err)
			continue
		}
		if found[2] == "" {
			continue
		}
		anchors := map[string]bool{}
		for _, title := range heading.FindAllStringSubmatch(prose(target), -1) {
			anchors[strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")] = true
		}
		if !anchors[found[2]] {
			t.Errorf("%s has no heading #%s", target, found[2])
		}
	}
}
