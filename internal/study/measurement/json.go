package measurement

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
)

// readJSON reads what simrun run --format json prints.
func (f *File) readJSON(text string, stated *statements) error {
	lineAt := func(offset int) int { return 1 + strings.Count(text[:min(offset, len(text)-1)], "\n") }
	var run struct {
		Version int
		Rows    []json.RawMessage
	}
	err := json.Unmarshal([]byte(text), &run)
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return f.errorf(lineAt(int(bad.Offset)), "%v; the file may be cut short", bad)
	}
	switch {
	case err != nil || run.Version < 1:
		return f.errorf(1, "this JSON is no result of simrun run; give %s", formats)
	case run.Version > result.Version:
		return f.errorf(1, "the result has version %d, and this simrun reads up to %d; use a newer one", run.Version, result.Version)
	case len(run.Rows) == 0:
		return f.errorf(1, "the result has no rows; its errors say why")
	}
	s := &sheet{headerLine: 1, mark: '.', columns: []string{"op", "algorithm", "nodes", "ranks", "bytes"}}
	objects := make([]map[string]json.RawMessage, len(run.Rows))
	line := 1
	for i, raw := range run.Rows {
		before, after, _ := strings.Cut(text, string(raw))
		line += strings.Count(before, "\n")
		if err := json.Unmarshal(raw, &objects[i]); err != nil {
			return f.errorf(line, "a row is no object; give a result of simrun run as it was printed")
		}
		for _, key := range slices.Sorted(maps.Keys(objects[i])) {
			if key != "rank_us" && !slices.Contains(s.columns, key) {
				s.columns = append(s.columns, key)
			}
		}
		if len(s.columns) > maxColumns {
			return f.errorf(line, "the rows have more than the limit of %d keys", maxColumns)
		}
		s.records = append(s.records, record{line: line})
		text = after
		line += strings.Count(string(raw), "\n")
	}
	for i, object := range objects {
		for _, key := range s.columns {
			var cell string
			if json.Unmarshal(object[key], &cell) != nil {
				cell = string(object[key])
			}
			s.records[i].cells = append(s.records[i].cells, cell)
		}
	}
	return f.readSheet(s, stated)
}

// maxColumns bounds the keys of a result, and the columns of a table.
const maxColumns = 1000
