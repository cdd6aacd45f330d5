package result

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
)

// Version is the version of the JSON format.
const Version = 1

// WriteJSON writes r as one object, with a line for each row. Errors are
// strings that name their ranks.
func (r *Run) WriteJSON(w io.Writer) error {
	digest := ""
	if r.Digest != 0 {
		digest = fmt.Sprintf("%016x", r.Digest)
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "{\n  \"version\": %d,\n  \"outcome\": %s,\n  \"seed\": %d,\n  \"digest\": %s",
		Version, quote(string(r.Outcome)), r.Seed, quote(digest))
	list := columns(r.Rows)
	writeArray(out, "rows", r.Rows, func(row Row) []byte { return rowObject(&row, list) })
	writeArray(out, "warnings", r.Warnings, quote)
	writeArray(out, "errors", r.Errors, func(e Error) []byte { return quote(e.Error()) })
	if r.Expects || len(r.Unmet) > 0 {
		writeArray(out, "unmet", r.Unmet, quote)
	}
	if len(r.Faults) > 0 {
		writeArray(out, "faults", r.Faults, marshal)
	}
	if c := r.Counters; c != nil {
		fmt.Fprintf(out, ",\n  \"counters\": %s", marshal(c.Totals))
		writeArray(out, "ports", c.Ports, marshal)
		writeArray(out, "links", c.Links, marshal)
	}
	fmt.Fprint(out, "\n}\n")
	return out.Flush()
}

func writeArray[T any](out *bufio.Writer, name string, items []T, encode func(T) []byte) {
	fmt.Fprintf(out, ",\n  %s: [", quote(name))
	separator := ""
	for _, item := range items {
		fmt.Fprintf(out, "%s\n    %s", separator, encode(item))
		separator = ","
	}
	if len(items) > 0 {
		fmt.Fprint(out, "\n  ")
	}
	fmt.Fprint(out, "]")
}

// rowObject is built by hand because swept keys are not known in advance, and keep their order.
func rowObject(row *Row, list []column) []byte {
	object, separator := []byte{'{'}, ""
	for _, c := range list {
		text := c.text(row)
		value := []byte(text)
		switch {
		case c.name == "op" || c.name == "algorithm":
			value = quote(text)
		case text == "":
			continue
		case text != "true" && text != "false" && !number.MatchString(text):
			value = quote(text)
		}
		object = fmt.Appendf(object, "%s%s: %s", separator, quote(c.name), value)
		separator = ", "
	}
	if len(row.RankTimes) > 0 {
		separator = `, "rank_us": [`
		for _, t := range row.RankTimes {
			object = append(append(object, separator...), t.String()...)
			separator = ", "
		}
		object = append(object, ']')
	}
	return append(object, '}')
}

func quote(text string) []byte { return marshal(text) }

// marshal encodes a value made of strings and integers, which cannot fail.
func marshal[T any](value T) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}
