package measurement

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// column is what the figures under a name mean.
type column int

const (
	otherColumn column = iota
	packedSizeColumn
	sizeColumn
	groupColumn
	maxColumn
	typicalColumn
	avgColumn
	bandwidthColumn
	messagesColumn
	megaMessagesColumn
	verdictColumn
	defectsColumn
)

// columnNames has each column's names, in lower case and with single spaces.
var columnNames = []string{
	otherColumn: `min latency ?\(us\)|t_min\[usec\]|p\d+ tail \w+ ?\([^)]*\)|bw (?:peak|port\d)\[[^\]]*\]|` +
		`#repetitions|iterations|#sl|messages/s|\(us\)|\[usec\]`,
	packedSizeColumn:   `transmit size`,
	sizeColumn:         `\bsize\b|#bytes`,
	groupColumn:        `^group\b`,
	maxColumn:          `max latency ?\(us\)|t_max\[usec\]`,
	typicalColumn:      `t_typical\[usec\]`,
	avgColumn:          `(?:avg )?latency ?\(us\)|\bt(?:_avg)?\[usec\]`,
	bandwidthColumn:    `mb/s|mbytes/sec|bw average\[[^\]]*\]`,
	messagesColumn:     `msg/sec`,
	megaMessagesColumn: `msgrate\[mpps\]`,
	verdictColumn:      `validation`,
	defectsColumn:      `defects`,
}

var anyColumn = regexp.MustCompile("(" + strings.Join(columnNames, ")|(") + ")")

// nameColumns takes the columns from a heading, if it names some.
func (t *table) nameColumns(heading string) {
	var columns []column
	for _, groups := range anyColumn.FindAllStringSubmatch(heading, maxColumns) {
		kind := column(slices.IndexFunc(groups[1:], func(name string) bool { return name != "" }))
		if kind == maxColumn && t.tool == perftest { // the slowest iteration, not the slowest rank
			kind = otherColumn
		}
		columns = append(columns, kind)
	}
	if columns == nil {
		return
	}
	t.columns = columns
	if slices.Contains(columns, packedSizeColumn) {
		t.unusable = "derived datatypes are not modelled"
	}
	if strings.Contains(heading, "bw average[gb/sec]") {
		t.megabyte = 1e9 / 8
	}
}

// digits reads a number that a pattern has matched; no match is 0.
func digits(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
