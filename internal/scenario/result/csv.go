package result

import (
	"encoding/csv"
	"io"
	"strings"
)

// WriteCSV writes a header and r's rows.
func (r *Run) WriteCSV(w io.Writer) error {
	list := columns(r.Rows)
	out := csv.NewWriter(w)
	record := make([]string, len(list))
	for i, c := range list {
		record[i] = CSVText(c.name)
	}
	if err := out.Write(record); err != nil {
		return err
	}
	for i := range r.Rows {
		for j, c := range list {
			record[j] = CSVText(c.text(&r.Rows[i]))
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// CSVText puts an apostrophe before text that a spreadsheet would take for a formula.
func CSVText(text string) string {
	if text != "" && strings.ContainsAny(text[:1], "=+-@\t\r") && !number.MatchString(text) {
		return "'" + text
	}
	return text
}
