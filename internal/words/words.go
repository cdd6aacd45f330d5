// Package words writes counts for people and commands for shells.
package words

import (
	"fmt"
	"regexp"
	"strings"
)

// Count writes a number of things, as in "1 switch" and "2 switches".
func Count(n int, thing string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(thing, "ch"):
		thing += "es"
	default:
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}

// bare matches what a shell takes as it is.
var bare = regexp.MustCompile(`^[\w./-][\w./=,:@%+-]*$`)

// Command returns the line by which a shell runs program with exactly these arguments.
func Command(program string, args ...string) string {
	line := append([]string{program}, args...)
	for i, word := range line {
		// A first word with an equals sign would be an assignment.
		if !bare.MatchString(word) || i == 0 && strings.Contains(word, "=") {
			line[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(line, " ")
}
