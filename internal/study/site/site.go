// Package site turns the files that describe a real cluster into a scenario: what
// ibnetdiscover, iblinkinfo, opareport, ibroute, dump_fts, OpenSM, lstopo and ibv_devinfo
// print, and Slurm's topology. Readers fill a plain description of the site; later steps
// join the descriptions and write the scenario. Every step says in a report what it
// assumed or left out.
package site

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/words"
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
		line = strings.TrimSpace(line)
		if line != "" && !yield(at, line) {
			return
		}
	}
}

// Site gathers what some files say of a cluster. The zero Site is ready to [Site.Read].
type Site struct {
	// PartialNodes takes a node as lstopo showed it, even from inside a cpuset.
	PartialNodes bool

	files    []string
	dumps    dumps
	outlined *fabric // from Slurm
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
	{"ibnetdiscover", regexp.MustCompile(`(?im)^\s*((switch|h?ca|rt)\s+\d+\s+"|vendid=|# topology file:)`), (*Site).readTopologyFile},
	{"ibnetdiscover -p", regexp.MustCompile(`(?im)^\s*((sw|ca|rt)\s+\d+\s+\d+\s+0x|dr path slid)`), (*Site).readPortList},
	{"iblinkinfo", regexp.MustCompile(`\]\s*==\(`), (*Site).readLinkinfo},
	{"opareport -o links", regexp.MustCompile(`(?im)^\s*\d+\s.*links in fabric:`), (*Site).readOpaText},
	{"opareport -o topology", regexp.MustCompile(`<LinkSummary>`), (*Site).readOpaXML},
	{"ibroute, dump_fts or OpenSM's table dump", regexp.MustCompile(`(?im)^\s*unicast lids`), (*Site).readTables},
	{"Slurm's topology.conf", regexp.MustCompile(`(?im)^\s*(switch|block|ring)name\s*=`), (*Site).readSlurmConf},
	{"Slurm's topology.yaml", regexp.MustCompile(`(?im)^\s*-[\s{]+topology\s*:|\bcluster_default"?\s*:|^\s*-\s+(switch|block|ring)\s*:\s*\w`), (*Site).readSlurmYAML},
	{"ibv_devinfo", regexp.MustCompile(`(?im)^\s*hca_id:`), (*Site).readDevinfo},
}

// lookalikes are files that are easily given in place of one of the formats.
var lookalikes = []struct {
	mark    *regexp.Regexp
	problem string
}{
	{regexp.MustCompile(`<topologydiff[\s>]`), "this is hwloc's list of differences between two nodes; apply it with hwloc-patch, and give the result"},
	{regexp.MustCompile(`(?m)^\s*Machine( L#\d+)? \(`), "this is lstopo's picture in text; give what lstopo --of xml prints"},
	{regexp.MustCompile(`(?m)^\s*CA '.*'\s*$`), "this is the output of ibstat; give that of ibv_devinfo -v"},
	{regexp.MustCompile(`<(Snapshot|Report) |Node Type (Brief )?Summary`), "this report of opareport has no list of links; " + opaAllLinks + ", to which -X gives a snapshot"},
}

// sniffSizes are how far into a file its format is sought. It mostly shows at once.
var sniffSizes = []int{1 << 12, 1 << 20}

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
	src := source{name, words.Plain(string(text))}
	var head string
	for _, size := range sniffSizes {
		head = src.text[:min(len(src.text), size)]
		if i := slices.IndexFunc(formats, func(f format) bool { return f.mark.MatchString(head) }); i >= 0 {
			return formats[i].read(s, src)
		}
	}
	if strings.Contains(src.text, "<LinkSummary>") { // it follows the list of all nodes
		return s.readOpaXML(src)
	}
	for _, l := range lookalikes {
		if l.mark.MatchString(head) {
			return start.errorf("%s", l.problem)
		}
	}
	var names []string
	for _, f := range formats {
		names = append(names, f.name)
	}
	return start.errorf("the file is empty or of no known format; give one of: %s", strings.Join(names, "; "))
}

// Scenario joins what has been read into a runnable scenario, in YAML. Call it once.
func (s *Site) Scenario() ([]byte, Report, error) {
	if len(s.files) == 0 {
		return nil, nil, errors.New("there are no files to import")
	}
	var cabled *fabric
	if s.dumps.ports != nil {
		cabled = s.dumps.assemble(&s.report)
	}
	if len(s.tables) > 0 && cabled == nil {
		return nil, nil, s.tables[0].at.errorf("forwarding tables do not say how the switches are cabled; give the output of ibnetdiscover or iblinkinfo too")
	}
	if cabled != nil && s.outlined != nil {
		s.report.warn("%s is not used: %s gives the real cables", s.outlined.origin.file, cabled.origin.file)
	}
	machines := joinMachines(s.machines, &s.report)
	f := cmp.Or(cabled, s.outlined)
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
