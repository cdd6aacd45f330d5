// Package report makes one HTML page of a study's results. The page holds all that it
// shows, as text and inline SVG: it has no script, and asks nothing of the network.
package report

import (
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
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
	Figures  []figure
	Tables   []table

	pictures int
}

// fact is a headline figure.
type fact struct{ Value, Meaning string }

type figure struct {
	// Number is 0 for a caption that stands alone.
	Number int
	// Section is set on the first figure of each.
	Section, Caption string
	Panels           []*canvas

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

// The widths of a panel that fills the page, and of one of two in a row.
const (
	fullWidth length = 880
	halfWidth length = 428
)

// Pages show no more than these, and say so.
const (
	mostPanels = 12
	mostLines  = 400
)

func (p *Page) figure(section, caption string, panels ...*canvas) {
	f := figure{Caption: caption, Panels: panels, section: section}
	if len(panels) > 0 {
		p.pictures++
		f.Number = p.pictures
	}
	if len(p.Figures) == 0 || p.Figures[len(p.Figures)-1].section != section {
		f.Section = section
	}
	p.Figures = append(p.Figures, f)
}

func (p *Page) table(t table) {
	t.Note = strings.TrimSpace(t.Note + leftOut(len(t.Rows), mostLines, "rows"))
	if t.Rows = t.Rows[:min(len(t.Rows), mostLines)]; len(t.Rows) > 0 {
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

// leftOut is a sentence for a caption, if not all is shown.
func leftOut(all, shown int, what string) string {
	if all <= shown {
		return ""
	}
	return fmt.Sprintf(" Only the first %d of %d %s are shown.", shown, all, what)
}

// sentence capitalises text that begins with one of simrun's own words.
func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func workName(r *result.Row) string {
	if r.Bytes == 0 {
		return r.Op
	}
	return r.Op + " " + result.Size(r.Bytes)
}

// panelWidth lets a lone panel take more of the page.
func panelWidth(panels int) length {
	if panels == 1 {
		return 600
	}
	return halfWidth
}

//go:embed page.html.tmpl
var pageTemplate string

func execute[T *Page | *canvas](w io.Writer, name string, data T) error {
	t, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.ExecuteTemplate(w, name, data)
}

// WriteHTML writes the page.
func (p *Page) WriteHTML(w io.Writer) error { return execute(w, "page", p) }

// WriteSVG writes the page's first picture by itself.
func (p *Page) WriteSVG(w io.Writer) error {
	for _, f := range p.Figures {
		if len(f.Panels) > 0 {
			return execute(w, "picture", f.Panels[0])
		}
	}
	return errors.New("the report has no picture")
}

type frame struct{ Margin, Width, Height length }

// Frame returns the size of a picture with a margin.
func (c *canvas) Frame() frame {
	const margin = 16
	return frame{margin, c.Width + 2*margin, c.Height + 2*margin}
}
