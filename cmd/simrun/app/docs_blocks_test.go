package app

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var (
	fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	// typed is a line that looks like a command.
	typed   = regexp.MustCompile(`(?m)^ *(\$ .*|(\w+=('.*?'|\S*) )*((bin/)?simrun \w|go (test|run|build|install) |make \w|mpi(run|cc|exec) |srun |sbatch |\.ci/).*)`)
	code    = regexp.MustCompile(`(?m)^\n(    .*\n)+`)
	comment = regexp.MustCompile(` +# (?:exits (\d))?.*`)
	spaces  = regexp.MustCompile(` +`)
	digits  = regexp.MustCompile(`\d+`)
)

type block struct {
	language, body string
	commands       []command
}

type command struct {
	line, shown string
	status      int
}

// parseBlocks returns a page's fenced blocks, and an error for each command that nothing would run.
func parseBlocks(page string) (blocks []block, err error) {
	notRun := func(text string) {
		if line := typed.FindString(text); line != "" {
			err = errors.Join(err, fmt.Errorf("no test runs %q; put it in an sh block, or after \"$ \" in a console block", line))
		}
	}
	for _, indented := range code.FindAllString(fence.ReplaceAllString(page, ""), -1) {
		notRun(indented)
	}
	end := 0
	for _, at := range fence.FindAllStringSubmatchIndex(page, -1) {
		b := block{language: page[at[2]:at[3]], body: page[at[4]:at[5]]}
		followsCommand := len(blocks) > 0 && blocks[len(blocks)-1].language == "sh" && strings.TrimSpace(page[end:at[0]]) == ""
		switch {
		case b.language == "sh", b.language == "console" && strings.HasPrefix(b.body, "$ "):
			b.commands = parseCommands(b)
		case b.language == "text" && followsCommand:
			commands := blocks[len(blocks)-1].commands
			commands[len(commands)-1].shown = b.body
		default:
			notRun(b.body)
		}
		blocks, end = append(blocks, b), at[1]
	}
	return blocks, err
}

func parseCommands(b block) (commands []command) {
	for line := range strings.Lines(strings.ReplaceAll(b.body, "\\\n", "")) {
		line, prompted := strings.CutPrefix(line, "$ ")
		if b.language == "console" && !prompted {
			commands[len(commands)-1].shown += line
			continue
		}
		c := command{line: strings.TrimSpace(comment.ReplaceAllString(line, ""))}
		if found := comment.FindStringSubmatch(line); found != nil {
			c.status, _ = strconv.Atoi(found[1]) // none is 0
		}
		commands = append(commands, c)
	}
	return commands
}

// patternOf matches what a page shows, with a group for each stretch between two "...". Widen may loosen the stretches.
func patternOf(shown string, widen func(string) string) *regexp.Regexp {
	pattern := "^(" + widen(regexp.QuoteMeta(shown)) + ")$"
	pattern = regexp.MustCompile(`(\A\^\(|\n)\\\.\\\.\\\.\n`).ReplaceAllString(pattern, `$1)(?:.*\n)*?(`)
	return regexp.MustCompile(strings.ReplaceAll(pattern, `\.\.\.`, `).*?(`))
}

func shows(shown, printed string) bool {
	return patternOf(shown, func(exact string) string { return exact }).MatchString(printed)
}

// renewFigures returns what a page should show. One that leaves parts out may differ only in digits and spacing.
func renewFigures(shown, printed string) (string, bool) {
	if !strings.Contains(shown, "...") {
		return printed, true
	}
	found := patternOf(shown, func(exact string) string {
		return digits.ReplaceAllLiteralString(spaces.ReplaceAllLiteralString(exact, ` +`), `\d+`)
	}).FindStringSubmatch(printed)
	if found == nil {
		return "", false
	}
	renewed := found[1]
	for i, gap := range regexp.MustCompile(`(?m)^\.\.\.\n|\.\.\.`).FindAllString(shown, -1) {
		renewed += gap + found[i+2]
	}
	return renewed, true
}

func TestACommandThatNothingRunsIsFound(t *testing.T) {
	for _, page := range []string{
		"```\nsimrun run a\n```", "```bash\nmake test\n```", "```console\nsimrun run a\n```", "```text\n$ ls\n```",
		"Type\n\n    SEED='1 2' go test ./sim\n",
	} {
		if _, err := parseBlocks(page); err == nil {
			t.Errorf("%q passes", page)
		}
	}
}

func TestShownOutputIsExactButForDots(t *testing.T) {
	const printed = "a\nb  1.5\nc took 3 s\n"
	for shown, want := range map[string]bool{
		printed: true, "...\nc took ... s\n": true, "a\n...\n": true, "a\n": false, "...\nb  1.6\n...\n": false, "a...\n": false,
	} {
		if shows(shown, printed) != want {
			t.Errorf("%q: want %v", shown, want)
		}
	}
	if got, _ := renewFigures("...\nb 10.25\nc took ... s\n", printed); got != "...\nb  1.5\nc took ... s\n" {
		t.Errorf("the figures are renewed as %q", got)
	}
}
