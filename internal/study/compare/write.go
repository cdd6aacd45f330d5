package compare

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/measurement"
)

// version is the version of the JSON format.
const version = 1

const predictedColumn = "predicted_us"

// cells returns a row as it was read or, for a benchmark's output, in the columns of the measurement CSV.
func (r *Result) cells(row *Row) (columns, cells []string) {
	if row.Cells != nil {
		return r.Columns[row.File], row.Cells
	}
	stated := func(n int) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n)
	}
	columns = []string{"op", "algorithm", "radix", "nodes", "ranks", "map_by", "bytes", "usec", "statistic"}
	cells = []string{
		string(row.Op), row.Algorithm, measurement.FormatRadix(row.Radix), stated(row.Nodes), stated(row.Ranks), string(row.MapBy),
		strconv.FormatInt(row.Bytes, 10), decimal(row.Micros), string(row.Statistic),
	}
	if row.WholeBuffer {
		columns = append(columns, "whole_buffer")
		cells = append(cells, "true")
	}
	if row.Op == scenario.Bandwidth {
		columns = append(columns, "window", "bidirectional", "mb_per_s", "predicted_mb_per_s")
		cells = append(cells, stated(row.Window), strconv.FormatBool(row.Bidirectional), decimal(row.rate(row.Micros)), decimal(row.rate(row.Predicted.Micros)))
	}
	return columns, cells
}

// rate returns the MB/s that a time stands for, or 0 if the row has no rate.
func (r *Row) rate(micros float64) float64 {
	if r.Op != scenario.Bandwidth || micros == 0 {
		return 0
	}
	return r.Rate(micros)
}

// decimal writes a figure to the picosecond, and nothing for 0.
func decimal(value float64) string {
	if value == 0 {
		return ""
	}
	return strconv.FormatFloat(rounded(value), 'f', -1, 64)
}

func rounded(value float64) float64 { return math.Round(value*1e6) / 1e6 }

// WriteCSV writes the input's columns and predicted_us, row for row. That cell is empty
// for a row that could not be run.
func (r *Result) WriteCSV(w io.Writer) error {
	var header []string
	for i := range r.Rows {
		columns, _ := r.cells(&r.Rows[i])
		for _, name := range columns {
			if name != predictedColumn && !slices.Contains(header, name) {
				header = append(header, name)
			}
		}
	}
	records := [][]string{append(slices.Clone(header), predictedColumn)}
	for i := range r.Rows {
		columns, cells := r.cells(&r.Rows[i])
		record := make([]string, len(header), len(header)+1)
		for j, name := range columns {
			if at := slices.Index(header, name); at >= 0 {
				record[at] = cells[j]
			}
		}
		records = append(records, append(record, decimal(r.Rows[i].Predicted.Micros)))
	}
	for _, record := range records {
		for i, cell := range record {
			record[i] = result.CSVText(cell)
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

type jsonRow struct {
	File          string                `json:"file"`
	Line          int                   `json:"line"`
	Op            scenario.Op           `json:"op"`
	Algorithm     string                `json:"algorithm"`
	Radix         []int                 `json:"radix,omitempty"`
	Nodes         int                   `json:"nodes"`
	Ranks         int                   `json:"ranks"`
	MapBy         scenario.MapBy        `json:"map_by"`
	Bytes         int64                 `json:"bytes"`
	Statistic     measurement.Statistic `json:"statistic"`
	Bidirectional bool                  `json:"bidirectional,omitempty"`
	Micros        float64               `json:"usec,omitempty"`
	Predicted     float64               `json:"predicted_us,omitempty"`
	Rate          float64               `json:"mb_per_s,omitempty"`
	PredictedRate float64               `json:"predicted_mb_per_s,omitempty"`
	Error         *float64              `json:"error,omitempty"`
	NotRun        string                `json:"not_run,omitempty"`
}

// WriteJSON writes the result as one object. Errors are shares, not percentages.
func (r *Result) WriteJSON(w io.Writer) error {
	rows := make([]jsonRow, len(r.Rows))
	for i := range r.Rows {
		row := &r.Rows[i]
		rows[i] = jsonRow{
			File: row.File, Line: row.Line, Op: row.Op, Algorithm: row.Algorithm, Radix: row.Radix,
			Nodes: row.Nodes, Ranks: row.Ranks, MapBy: row.MapBy, Bytes: row.Bytes, Statistic: row.Statistic, Bidirectional: row.Bidirectional,
			Micros: rounded(row.Micros), Predicted: rounded(row.Predicted.Micros), NotRun: row.Predicted.Refusal,
			Rate: rounded(row.rate(row.Micros)), PredictedRate: rounded(row.rate(row.Predicted.Micros)),
		}
		if row.Ran() {
			rows[i].Error = new(rounded(row.Deviation()))
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Version    int       `json:"version"`
		Overall    Summary   `json:"overall"`
		Ops        []Summary `json:"ops"`
		Algorithms []Summary `json:"algorithms"`
		Choices    []Choice  `json:"choices"`
		Rows       []jsonRow `json:"rows"`
		Warnings   []string  `json:"warnings"`
	}{version, r.Overall, orEmpty(r.Ops), orEmpty(r.Algorithms), orEmpty(r.Choices), rows, orEmpty(r.Warnings)})
}

// orEmpty makes JSON write no list as [] and not as null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
