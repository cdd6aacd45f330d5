package tree

import (
	"bytes"
	"regexp"
	"strconv"
)

var (
	libraryError  = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	grammarError  = regexp.MustCompile(`^did not find expected (key|node content|'-'|',')`)
)

// syntaxError gives the library's error a line and a mend.
func (l *loader) syntaxError(err error, text []byte) error {
	parts := libraryError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	cause, mend := parts[2], "check the indentation, brackets and quotes from here on"
	lineOf := func(what string) int {
		before, _, _ := bytes.Cut(text, []byte(what))
		return bytes.Count(before, []byte("\n")) + 1
	}
	switch name := unknownAnchor.FindStringSubmatch(cause); {
	case name != nil:
		line, mend = lineOf("*"+name[1]), "define it above with &"+name[1]
	case bytes.Contains(text, []byte("\n\t")):
		line, mend = lineOf("\n\t")+1, "indent with spaces, not tabs"
	case bytes.Contains(text, []byte(":\u00a0")):
		line, mend = lineOf(":\u00a0"), "replace the no-break space after the colon with a plain one"
	case bytes.HasPrefix(text, []byte("```")):
		mend = "remove the lines of ``` that came with it"
	case grammarError.MatchString(cause):
		line++ // the library counts these from 0
	}
	return l.pos(max(line, 1)).Errorf("", "not valid YAML: %s; %s", cause, mend)
}
