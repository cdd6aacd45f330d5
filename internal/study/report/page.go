// Package report makes one HTML page, or one picture, of a study's results. The page holds all
// that it shows, as text and inline SVG: it has no script, and asks nothing of the network.
package report

import (
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/report/figure"
)

// Source is where a report came from.
type Source struct {
	// Name is the scenario's, and Scenario its text with all flags applied.
	Name, Scenario string
	Command        string
	Version        string
}

// Page is a report.
type Page struct {
	Source

	Summary  string
	Facts    []fact
	Errors   []string
	Warnings []string
	Figures  []captioned
	Tables   []table

	numbered int
	results  []figure.Panel
}

// fact is a headline figure.
type fact struct{ Value, Meaning string }

// captioned is a figure: panels, and the words beneath them.
type captioned struct {
	// Number is 0 for a caption that stands alone.
	Number int
	// Section is set on the first figure of each.
	Section, Caption string
	Panels           []figure.Panel

	section string
}

type table struct {
	Title, Note string
	Columns     []column
	Rows        [][]string
}

type column struct {
	Name string
	Text bool // not numbers
}

// Parts cuts the name where a line may break, so that long keys do not push a table off the page.
func (c column) Parts() []string { return strings.SplitAfter(c.Name, ".") }

// addResult adds a figure of the study's results, as opposed to a close-up of one run.
func (p *Page) addResult(section, caption string, panels ...figure.Panel) {
	p.results = append(p.results, panels...)
	p.addFigure(section, caption, panels...)
}

func (p *Page) addFigure(section, caption string, panels ...figure.Panel) {
	f := captioned{Caption: caption, Panels: panels, section: section}
	if len(panels) > 0 {
		p.numbered++
		f.Number = p.numbered
	}
	if len(p.Figures) == 0 || p.Figures[len(p.Figures)-1].section != section {
		f.Section = section
	}
	p.Figures = append(p.Figures, f)
}

func (p *Page) addTable(t table) {
	const mostRows = 400
	if len(t.Rows) > mostRows {
		t.Note = strings.TrimSpace(fmt.Sprintf("%s Only the first %d of %d rows are shown.", t.Note, mostRows, len(t.Rows)))
		t.Rows = t.Rows[:mostRows]
	}
	if len(t.Rows) > 0 {
		p.Tables = append(p.Tables, t)
	}
}

func (p *Page) addProblems(run *result.Run) {
	const most = 20
	for _, e := range run.Errors[:min(len(run.Errors), most)] {
		p.Errors = append(p.Errors, e.Error())
	}
	if len(run.Errors) > most {
		p.Errors = append(p.Errors, fmt.Sprintf("and %d more", len(run.Errors)-most))
	}
	p.Errors = append(p.Errors, run.Unmet[:min(len(run.Unmet), most)]...)
	p.Warnings = append(p.Warnings, run.Warnings...)
}

//go:embed page.html.tmpl
var pageTemplate string

// WriteHTML writes the page.
func (p *Page) WriteHTML(w io.Writer) error {
	t, err := template.New("page").Funcs(template.FuncMap{"svg": inlineSVG}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}

// inlineSVG trusts gonum's SVG, which escapes all text.
func inlineSVG(panel figure.Panel) (template.HTML, error) {
	var svg strings.Builder
	err := figure.Write(&svg, figure.SVG, panel)
	return template.HTML(svg.String()), err
}

// WritePicture writes every panel of the results as one picture or, if the results have none, those of the close-up.
func (p *Page) WritePicture(w io.Writer, format figure.Format) error {
	panels := p.results
	if panels == nil {
		for _, f := range p.Figures {
			panels = append(panels, f.Panels...)
		}
	}
	if panels == nil {
		return errors.New("the report has no figure; name a FILE.html for its tables")
	}
	return figure.Write(w, format, panels...)
}
