package measurement

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

// headerWithin is how many lines of titles may stand above the header.
const headerWithin = 100

func (f *File) readCSV(text string, stated *statements) error {
	s, body, comma := findHeader(text)
	if s == nil {
		first := 1 + strings.Count(text[:len(text)-len(strings.TrimLeft(text, "\n \t"))], "\n")
		return f.errorf(first, "this is no measurement that simrun knows; give %s", formats)
	}
	if comma == ';' && !strings.Contains(body, ".") {
		s.mark = ','
	}
	reader := newCSVReader(body, comma)
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return f.readSheet(s, stated)
		}
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return f.errorf(s.headerLine+bad.StartLine, "%v; close the quotes, or see whether the file is cut short", bad.Err)
		} else if err != nil {
			return f.errorf(s.headerLine, "%v", err)
		}
		line, _ := reader.FieldPos(0)
		if err := f.takeRecord(s, record{s.headerLine + line, cells}); err != nil {
			return err
		}
	}
}

func (f *File) takeRecord(s *sheet, r record) error {
	filled, last := 0, -1
	for i := range r.cells {
		r.cells[i] = strings.TrimSpace(r.cells[i])
		if r.cells[i] != "" {
			filled, last = filled+1, i
		}
	}
	repeatsHeader := slices.EqualFunc(r.cells, s.columns, func(cell, name string) bool { return columnName(cell) == name })
	switch {
	case filled == 0, repeatsHeader, strings.HasPrefix(r.cells[0], "#"), r.cells[0] == "```":
	case filled == 1 && strings.Contains(r.cells[last], " "):
		f.warnf(r.line, "%q is taken as a note, not a measurement", r.cells[last])
	case len(r.cells) < len(s.columns):
		return f.errorf(r.line, "the row has %d cells and the header %d; the file may be cut short", len(r.cells), len(s.columns))
	case last >= len(s.columns):
		return f.errorf(r.line, "the row has %d cells and the header %d; quote a cell that holds the separator", last+1, len(s.columns))
	default:
		s.records = append(s.records, record{r.line, r.cells[:len(s.columns)]})
	}
	return nil
}

// findHeader looks for the first line that some separator cuts into known columns.
func findHeader(text string) (s *sheet, body string, comma rune) {
	known := append(setupKeys(), "op", "bytes", "usec", "avg_us")
	for number := 1; number <= headerWithin && text != ""; number++ {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		for _, comma := range ",;\t|" {
			names, _ := newCSVReader(line, comma).Read() // a title need not be valid CSV
			found := 0
			for i := range names {
				names[i] = columnName(names[i])
				if slices.Contains(known, names[i]) {
					found++
				}
			}
			if found < 3 {
				continue
			}
			for names[len(names)-1] == "" {
				names = names[:len(names)-1]
			}
			return &sheet{headerLine: number, columns: names}, text, comma
		}
	}
	return nil, "", 0
}

func newCSVReader(text string, comma rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = comma, -1, comma != '\t'
	return r
}
