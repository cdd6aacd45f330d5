package app

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/simrun/simrun/internal/study/measure"
	"github.com/simrun/simrun/internal/study/report/figure"
)

// An outputKind is one purpose for which simrun writes files. An output replaces
// only a file of its own kind, so a slip on the command line costs no other.
type outputKind struct {
	// noun completes "it is not ... that simrun wrote".
	noun string
	// wrote tells whether this or an earlier release wrote the file at path.
	wrote func(path string) bool
}

var (
	trafficOutput     = outputKind{"a table of traffic", marked(`^src,dst,transport,messages,bytes[,\n]`)}
	traceOutput       = outputKind{"a trace", marked(`^\{"displayTimeUnit":"ns","otherData":\{"version":\d+,"title":`)}
	junitOutput       = outputKind{"a JUnit report", marked(`^<\?xml .*\n<testsuites name="simrun" `)}
	rulesOutput       = outputKind{"a file of tuned rules", marked(`^# Tuned on .* for the least `)}
	profileOutput     = outputKind{"a profile", marked(`^# Profiled by simrun`)}
	calibrationOutput = outputKind{"a calibrated scenario", marked(`^# Calibrated by simrun\.\n`)}
	shapeOutput       = outputKind{"a scenario of a measured node", marked("^" + measure.ScenarioMark)}
	exportOutput      = outputKind{"an unedited export", exported}
	reportOutput      = outputKind{"a report", marked(`^<!DOCTYPE html>\n(.*\n){0,8}<meta name="generator" content="simrun ` +
		`|^<svg .* role="img" .*\n<rect width="100%" height="100%" rx="6" ` + // the first release's SVG
		`|^<!-- ` + figure.Signature + `|Software\x00` + figure.Signature + `|% ` + figure.Signature + `\nstartxref`)}
)

// marked recognises the files in whose ends a pattern matches.
func marked(pattern string) func(path string) bool {
	return func(path string) bool { return regexp.MustCompile(pattern).Match(fileEnds(path)) }
}

// exported recognises the files of an export by their first line. Users add to an env.sh, so that
// must hold nothing else. JSON has no comments, so it counts if the export's env.sh beside it names it.
func exported(path string) bool {
	const signature = `^#.*, from simrun export\.`
	signed := marked(signature)
	switch {
	case filepath.Base(path) == "env.sh":
		return marked(signature + `.*\n(# Only for programs .*\n)*(export \w+='.*'\n)*$`)(path)
	case filepath.Ext(path) != ".json":
		return signed(path)
	}
	script := filepath.Join(filepath.Dir(path), "env.sh")
	return signed(script) && bytes.Contains(fileEnds(script), []byte("/"+filepath.Base(path)))
}

// fileEnds returns the start and the end of a regular file, or nothing if it cannot be read.
func fileEnds(path string) []byte {
	const length = 16 << 10
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start := io.NewSectionReader(file, 0, length)
	end := io.NewSectionReader(file, max(length, info.Size()-length), length)
	ends, _ := io.ReadAll(io.MultiReader(start, end))
	return ends
}
