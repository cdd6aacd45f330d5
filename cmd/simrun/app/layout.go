package app

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/study/measurement"
)

// statedSetups is what --layout says of one file.
type statedSetups struct {
	whole    measurement.Setup
	sections []measurement.Section
}

// A layout is one --layout: FILE:KEY=VALUE,... with perhaps a line or a range of them after the file.
type layout struct {
	file, settings string
	wholeFile      bool
	first, last    int
}

var layoutSyntax = regexp.MustCompile(`^(.+?)(?::(\d{1,9})(?:-(\d{1,9}))?)?:([^:]*)$`)

func parseLayout(text string) (layout, error) {
	m := layoutSyntax.FindStringSubmatch(text)
	if m == nil {
		return layout{}, errors.New("write FILE:KEY=VALUE, as in latency.out:nodes=1,map_by=socket")
	}
	l := layout{file: m[1], settings: m[4], wholeFile: m[2] == ""}
	l.first, _ = strconv.Atoi(m[2])
	l.last, _ = strconv.Atoi(cmp.Or(m[3], m[2]))
	_, err := measurement.ParseSetup(l.settings)
	return l, err
}

// names reports whether the layout is of a file, which it may name without its folder.
func (l layout) names(file string) bool {
	name := filepath.Clean(l.file)
	return name == filepath.Clean(file) || name == filepath.Base(file)
}

// setups returns what --layout says of each file.
func (f *measuredFlags) setups(files []string) ([]statedSetups, error) {
	var layouts []layout
	for _, text := range f.layouts {
		l, err := parseLayout(text)
		if err != nil {
			return nil, fmt.Errorf("--layout %s: %w", text, err)
		}
		if !slices.ContainsFunc(files, l.names) {
			return nil, fmt.Errorf("--layout %s: %s is none of the files of measurements; name it as an argument too", text, l.file)
		}
		layouts = append(layouts, l)
	}
	setups := make([]statedSetups, len(files))
	for i, file := range files {
		setups[i] = setupsOf(file, layouts)
	}
	return setups, nil
}

// setupsOf gives a section the settings of its whole file too. Each has been parsed, so no list of them can fail.
func setupsOf(file string, layouts []layout) (stated statedSetups) {
	var whole []string
	for _, l := range layouts {
		if l.names(file) && l.wholeFile {
			whole = append(whole, l.settings)
			stated.whole, _ = measurement.ParseSetup(strings.Join(whole, ","))
		}
	}
	for _, l := range layouts {
		if l.names(file) && !l.wholeFile {
			setup, _ := measurement.ParseSetup(strings.Join(append(whole, l.settings), ","))
			stated.sections = append(stated.sections, measurement.Section{First: l.first, Last: l.last, Setup: setup})
		}
	}
	return stated
}
