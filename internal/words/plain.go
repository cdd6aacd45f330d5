package words

import (
	"regexp"
	"strings"
)

var (
	plainSpace = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")
	colourCode = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")
)

// Plain undoes what editors, web pages and terminals do to a program's output: other line
// ends, no-break spaces and colours.
func Plain(text string) string { return colourCode.ReplaceAllString(plainSpace.Replace(text), "") }
