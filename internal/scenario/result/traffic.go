package result

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
)

// Flow is what one rank sent to another in all timed iterations.
type Flow struct {
	Src, Dst int32
	// Transport is "shm", "verbs" or "psm2".
	Transport       string
	Messages, Bytes int64
}

func compareFlows(a, b Flow) int {
	if order := cmp.Or(cmp.Compare(a.Src, b.Src), cmp.Compare(a.Dst, b.Dst)); order != 0 {
		return order
	}
	return cmp.Compare(a.Transport, b.Transport)
}

// WriteTraffic writes CSV with one line for each pair and transport that carried
// a message. The points of a sweep follow each other, and their keys are further
// columns. It sorts each point's Traffic in place.
func WriteTraffic(w io.Writer, points ...*Run) error {
	out := csv.NewWriter(w)
	record := []string{"src", "dst", "transport", "messages", "bytes"}
	fixed := len(record)
	if len(points) > 0 {
		for _, setting := range points[0].Swept {
			record = append(record, CSVText(setting.Key))
		}
	}
	if err := out.Write(record); err != nil {
		return err
	}
	for _, point := range points {
		record = record[:fixed]
		for _, setting := range point.Swept {
			record = append(record, CSVText(setting.Value))
		}
		slices.SortFunc(point.Traffic, compareFlows)
		for rest := point.Traffic; len(rest) > 0; {
			sum := rest[0]
			for rest = rest[1:]; len(rest) > 0 && compareFlows(sum, rest[0]) == 0; rest = rest[1:] {
				sum.Messages += rest[0].Messages
				sum.Bytes += rest[0].Bytes
			}
			record[0], record[1] = strconv.Itoa(int(sum.Src)), strconv.Itoa(int(sum.Dst))
			record[2] = sum.Transport
			record[3], record[4] = strconv.FormatInt(sum.Messages, 10), strconv.FormatInt(sum.Bytes, 10)
			if err := out.Write(record); err != nil {
				return err
			}
		}
	}
	out.Flush()
	return out.Error()
}
