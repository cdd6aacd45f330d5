// Package site turns the files that describe a real cluster into a scenario: what
// ibnetdiscover, ibroute, dump_fts, OpenSM, lstopo and ibv_devinfo print, and Slurm's
// topology.conf. Readers fill a plain description of the site; later steps join the
// descriptions and write the scenario. Every step says in a report what it assumed
// or left out.
package site

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/simrun/simrun/internal/scenario"
)

// maxFileSize is the most text that one file may hold.
const maxFileSize = 256 << 20

// place is a line of an input file.
type place struct {
	file string
	line int
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

func (p place) errorf(format string, args ...any) error {
	return &scenario.Error{File: p.file, Line: p.line, Message: fmt.Sprintf(format, args...)}
}

// source is an input file.
type source struct{ name, text string }

// lines yields the lines that are not empty, trimmed.
func (s source) lines(yield func(place, string) bool) {
	at := place{file: s.name}
	for line := range strings.Lines(s.text) {
		at.line++
		if line = strings.TrimSpace(line); line != "" && !yield(at, line) {
			return
		}
	}
}

// Site gathers what some files say of a cluster. The zero Site is ready to [Site.Read].
type Site struct {
	files    []string
	cabled   *fabric // from ibnetdiscover
	outlined *fabric // from topology.conf
	tables   []forwardingTable
	machines []*machine
	report   Report
}

// format is a kind of file, known by a line that only it has.
type format struct {
	name string
	mark *regexp.Regexp
	read func(*Site, source) error
}

var formats = []format{
	{"hwloc XML", regexp.MustCompile(`<topology[\s>]`), (*Site).readHwloc},
	{"ibnetdiscover", regexp.MustCompile(`(?im)^\s*((switch|ca|rt)\s+\d+\s+"|vendid=|# topology file:)`), (*Site).readTopologyFile},
	{"ibnetdiscover -p", regexp.MustCompile(`(?im)^\s*((sw|ca|rt)\s+\d+\s+\d+\s+0x|dr path slid)`), (*Site).readPortList},
	{"ibroute, dump_fts or OpenSM's table dump", regexp.MustCompile(`(?im)^\s*unicast lids`), (*Site).readTables},
	{"Slurm's topology.conf", regexp.MustCompile(`(?im)^\s*(switch|block)name\s*=`), (*Site).readSlurm},
	{"ibv_devinfo", regexp.MustCompile(`(?im)^\s*hca_id:`), (*Site).readDevinfo},
}

// plainSpace undoes what editors and web pages do to line ends and spaces.
var plainSpace = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")

// sniffSize is how far into a file its format must show.
const sniffSize = 1 << 20

// Read takes in one file, which it recognises by its content.
func (s *Site) Read(name string, r io.Reader) error {
	start := place{name, 1}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return start.errorf("%v", err)
	}
	if len(text) > maxFileSize {
		return start.errorf("the file is larger than %d MiB, which is the limit; forwarding tables may be split over several files", maxFileSize>>20)
	}
	s.files = append(s.files, name)
	src := source{name, plainSpace.Replace(string(text))}
	var names []string
	for _, f := range formats {
		if f.mark.MatchString(src.text[:min(len(src.text), sniffSize)]) {
			return f.read(s, src)
		}
		names = append(names, f.name)
	}
	return start.errorf("the file is empty or of no known format; give one of: %s", strings.Join(names, "; "))
}

// Scenario joins what has been read into a runnable scenario, in YAML. Call it once.
func (s *Site) Scenario() ([]byte, Report, error) {
	if len(s.files) == 0 {
		return nil, nil, errors.New("there are no files to import")
	}
	if len(s.tables) > 0 && s.cabled == nil {
		return nil, nil, s.tables[0].at.errorf("forwarding tables do not say how the switches are cabled; give the output of ibnetdiscover too")
	}
	if s.cabled != nil && s.outlined != nil {
		s.report.warn("%s is not used: %s gives the real cables", s.outlined.origin.file, s.cabled.origin.file)
	}
	machines := joinMachines(s.machines, &s.report)
	f := cmp.Or(s.cabled, s.outlined)
	if f == nil {
		f = assumeFabric(machines, &s.report)
	}
	if err := f.tidy(&s.report); err != nil {
		return nil, nil, err
	}
	nodes := describeNodes(f, machines, &s.report)
	text, err := s.write(f, nodes)
	return text, s.report, err
}
