package topology

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// maxName bounds a host's name, as the domain name system does.
const maxName = 255

// ExpandHosts expands a Slurm host list, such as n[001-096],x[1,3-4]y[0-1], in the
// order written. Names are separated by commas or white space. It refuses a list of
// more than limit names before making them.
func ExpandHosts(list string, limit int) ([]string, error) {
	var names []string
	depth := 0
	for _, pattern := range strings.FieldsFunc(list, func(r rune) bool {
		switch r {
		case '[':
			depth++
		case ']':
			depth--
		}
		return depth == 0 && (r == ',' || unicode.IsSpace(r))
	}) {
		parts, err := parsePattern(pattern)
		if err != nil {
			return nil, fmt.Errorf("host list %.60q: %w", pattern, err)
		}
		count, length := int64(1), 0
		for _, p := range parts {
			count = min(count*min(p.count, int64(limit)+1), int64(limit)+1)
			length += p.length
		}
		if int64(len(names))+count > int64(limit) {
			return nil, fmt.Errorf("host list %.60q: the list names more than %d hosts; shorten it", pattern, limit)
		}
		if length > maxName {
			return nil, fmt.Errorf("host list %.60q: a name is longer than %d bytes; shorten it", pattern, maxName)
		}
		names = expand(names, "", parts)
	}
	return names, nil
}

// namePart is some text, and the numbers in the brackets after it, if any.
type namePart struct {
	text   string
	ranges []numberRange
	count  int64 // of its spellings
	length int   // of the longest
}

type numberRange struct {
	first, last int64
	width       int
}

func parsePattern(pattern string) ([]namePart, error) {
	var parts []namePart
	for pattern != "" {
		text, rest, opened := strings.Cut(pattern, "[")
		numbers, rest, closed := strings.Cut(rest, "]")
		if opened != closed || strings.Contains(text, "]") {
			return nil, fmt.Errorf("the brackets do not pair up; write it as n[001-096,100]")
		}
		part := namePart{text: text, count: 1, length: len(text)}
		if opened {
			part.count = 0
			for item := range strings.SplitSeq(numbers, ",") {
				r, err := parseRange(item)
				if err != nil {
					return nil, err
				}
				part.ranges = append(part.ranges, r)
				part.count += r.last - r.first + 1
				part.length = max(part.length, len(text)+max(r.width, len(strconv.FormatInt(r.last, 10))))
			}
		}
		parts, pattern = append(parts, part), rest
	}
	return parts, nil
}

func parseRange(item string) (numberRange, error) {
	low, high, isRange := strings.Cut(item, "-")
	if !isRange {
		high = low
	}
	low = strings.TrimSpace(low)
	first, err1 := strconv.ParseUint(low, 10, 32)
	last, err2 := strconv.ParseUint(strings.TrimSpace(high), 10, 32)
	if err1 != nil || err2 != nil || last < first {
		return numberRange{}, fmt.Errorf("%.20q is neither a number below 2^32 nor a rising range such as 001-096", item)
	}
	return numberRange{int64(first), int64(last), len(low)}, nil
}

func expand(names []string, prefix string, parts []namePart) []string {
	if len(parts) == 0 {
		return append(names, prefix)
	}
	prefix += parts[0].text
	if parts[0].ranges == nil {
		return expand(names, prefix, parts[1:])
	}
	for _, r := range parts[0].ranges {
		for n := r.first; n <= r.last; n++ {
			names = expand(names, prefix+padded(n, r.width), parts[1:])
		}
	}
	return names
}

// cutAtNumber splits a name round its last number before any slash. The number has at most
// nine digits, and is empty if there is none.
func cutAtNumber(name string) (prefix, number, suffix string) {
	host, _, _ := strings.Cut(name, "/")
	end := len(host)
	for end > 0 && !isDigit(host[end-1]) {
		end--
	}
	start := end
	for start > 0 && end-start < 9 && isDigit(host[start-1]) {
		start--
	}
	return name[:start], name[start:end], name[end:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// padded writes n with zeros before it, up to a width.
func padded(n int64, width int) string {
	digits := strconv.FormatInt(n, 10)
	return strings.Repeat("0", max(width-len(digits), 0)) + digits
}

// FoldHosts is the reverse of [ExpandHosts]: it joins neighbours that differ only
// in their last number, and keeps the order.
func FoldHosts(names []string) string {
	var patterns []string
	for len(names) > 0 {
		prefix, _, suffix := cutAtNumber(names[0])
		var numbers []string
		for _, name := range names {
			before, number, after := cutAtNumber(name)
			if number == "" || before != prefix || after != suffix {
				break
			}
			numbers = append(numbers, number)
		}
		if len(numbers) < 2 {
			patterns = append(patterns, names[0])
			names = names[1:]
			continue
		}
		patterns = append(patterns, prefix+"["+foldNumbers(numbers)+"]"+suffix)
		names = names[len(numbers):]
	}
	return strings.Join(patterns, ",")
}

func foldNumbers(numbers []string) string {
	var ranges []string
	for len(numbers) > 0 {
		first, _ := strconv.Atoi(numbers[0]) // at most nine digits
		n := 1
		for n < len(numbers) && numbers[n] == padded(int64(first+n), len(numbers[0])) {
			n++
		}
		text := numbers[0]
		if n > 1 {
			text += "-" + numbers[n-1]
		}
		ranges = append(ranges, text)
		numbers = numbers[n:]
	}
	return strings.Join(ranges, ",")
}
