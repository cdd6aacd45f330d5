package tree

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

var (
	libraryError  = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	grammarError  = regexp.MustCompile(`^did not find expected (key|node content|'-'|',')`)
)

// syntaxError gives the library's error a line and a remedy.
func (l *loader) syntaxError(err error, text []byte) error {
	parts := libraryError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	cause, remedy := parts[2], "check the indentation, brackets and quotes from here on"
	if !l.lines {
		return l.pos(0).Errorf("", "cannot read the value: %s", flagProblem(string(text), cause))
	}
	lineOf := func(what string) int {
		before, _, _ := bytes.Cut(text, []byte(what))
		return bytes.Count(before, []byte("\n")) + 1
	}
	switch name := unknownAnchor.FindStringSubmatch(cause); {
	case name != nil:
		line = lineOf("*" + name[1])
		remedy = "define it above with &" + name[1]
	case bytes.Contains(text, []byte("\n\t")):
		line = lineOf("\n\t") + 1
		remedy = "indent with spaces, not tabs"
	case bytes.Contains(text, []byte(":\u00a0")):
		line = lineOf(":\u00a0")
		remedy = "replace the no-break space after the colon with a plain one"
	case bytes.HasPrefix(text, []byte("```")):
		remedy = "remove the lines of ``` that came with it"
	case grammarError.MatchString(cause):
		line++ // the library counts these from 0
	}
	return l.pos(max(line, 1)).Errorf("", "not valid YAML: %s; %s", cause, remedy)
}

// flagProblem gives the cause and the remedy for a flag's value, which has no lines or indentation.
func flagProblem(text, cause string) string {
	for _, pair := range []string{"[]", "{}"} {
		if strings.Count(text, pair[:1]) != strings.Count(text, pair[1:]) {
			return "each " + pair[:1] + " needs its " + pair[1:] + "; add or remove one"
		}
	}
	if strings.Count(text, `"`)%2 != 0 || strings.Count(text, "'")%2 != 0 {
		return "a quote is not closed; close it"
	}
	return cause + "; write a list as a,b and keys as {key: value}, and put double quotes round a value that has any of , : [ ] { } * & @ %"
}
