package bind

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/runtime/param"
)

// MaxRange is the most values that a list may have once its ranges are expanded.
const MaxRange = 4096

var (
	rangeText = regexp.MustCompile(`^(\d.*?)\s*\.\.\s*(\d.*)$`)
	rangeEnd  = regexp.MustCompile(`^(\d{1,18})\s*([^\d.]*)$`)
)

// Expand returns the items with each range, such as 2..16, replaced by its values.
// A range of sizes doubles, and any other counts by one.
func Expand(items []*tree.Node, sizes bool, path string) ([]*tree.Node, *tree.Error) {
	expand := count
	if sizes {
		expand = double
	}
	var all []*tree.Node
	for _, item := range items {
		if ends := rangeText.FindStringSubmatch(item.Text); ends == nil {
			all = append(all, item)
		} else {
			texts, err := expand(ends[1], ends[2])
			if err != nil {
				return nil, item.Pos.Errorf(path, "%v", err)
			}
			if texts == nil {
				return nil, item.Pos.Errorf(path, "the range %s is empty; put the smaller end first", item.Text)
			}
			for _, text := range texts {
				all = append(all, tree.Text(text, item.Pos))
			}
		}
		if len(all) > MaxRange {
			return nil, item.Pos.Errorf(path, "more than the limit of %d values; list fewer", MaxRange)
		}
	}
	return all, nil
}

// Ends returns the items with each range replaced by its two ends.
func Ends(items []*tree.Node) (all []*tree.Node) {
	for _, item := range items {
		if ends := rangeText.FindStringSubmatch(item.Text); ends == nil {
			all = append(all, item)
		} else {
			all = append(all, tree.Text(ends[1], item.Pos), tree.Text(ends[2], item.Pos))
		}
	}
	return all
}

func double(from, to string) ([]string, error) {
	size, err := param.ParseSize(from)
	if err != nil {
		return nil, err
	}
	last, err := param.ParseSize(to)
	var texts []string
	for ; size <= last; size = max(2*size, 1) {
		texts = append(texts, strconv.FormatInt(size, 10))
		if size > last-size {
			break
		}
	}
	return texts, err
}

// count stops just beyond MaxRange.
func count(from, to string) ([]string, error) {
	a, b := rangeEnd.FindStringSubmatch(from), rangeEnd.FindStringSubmatch(to)
	if a == nil || b == nil || a[2] != "" && !strings.EqualFold(a[2], b[2]) {
		return nil, fmt.Errorf("%s..%s does not count by one; give whole numbers of one unit, as in 2..16, or a list", from, to)
	}
	first, _ := strconv.Atoi(a[1])
	last, _ := strconv.Atoi(b[1])
	var texts []string
	for n := first; n <= min(last, first+MaxRange); n++ {
		texts = append(texts, strconv.Itoa(n)+b[2])
	}
	return texts, nil
}
