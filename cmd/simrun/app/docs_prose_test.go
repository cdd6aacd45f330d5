package app

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)\s]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	// mention is a command in a sentence, or in a recipe for CI, up to the program that it runs.
	mention    = regexp.MustCompile("(?m)(?:`|- |run: )simrun ([a-z][^`\n]*?)(?: -- |`|$)")
	flagName   = regexp.MustCompile(` --([a-z-]+)`)
	makeTarget = regexp.MustCompile("`make ([a-z-]+)")
)

func TestDocsNameOnlyWhatExists(t *testing.T) {
	makefile := readFile(t, checkout+"/Makefile")
	root := (&app{stdout: &stdout{}}).rootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	eachPage(t, func(t *testing.T, page string) {
		checkLinks(t, page)
		text := readFile(t, page)
		for _, found := range makeTarget.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(makefile, "\n"+found[1]+":") {
				t.Errorf("the Makefile has no target %s", found[1])
			}
		}
		for _, found := range mention.FindAllStringSubmatch(text, -1) {
			cmd, _, err := root.Find(strings.Fields(found[1])[:1])
			if err != nil {
				t.Error(err)
				continue
			}
			for _, flag := range flagName.FindAllStringSubmatch(found[1], -1) {
				if cmd.Flag(flag[1]) == nil {
					t.Errorf("simrun %s has no flag --%s", cmd.Name(), flag[1])
				}
			}
		}
	})
}

func checkLinks(t *testing.T, page string) {
	prose := func(name string) string { return fence.ReplaceAllString(readFile(t, name), "") }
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
