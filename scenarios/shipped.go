package scenarios

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/simrun/simrun/runtime/param"
)

//go:embed *.yaml
var shipped embed.FS

const starter = "starter"

// Example is a shipped scenario.
type Example struct {
	Name string
	// Summary is the first line of its comment.
	Summary string
}

// Shipped returns the shipped scenarios, sorted by name.
func Shipped() []Example {
	files, _ := fs.Glob(shipped, "*.yaml")
	examples := make([]Example, len(files))
	for i, file := range files {
		text, _ := shipped.ReadFile(file)
		first, _, _ := strings.Cut(string(text), "\n")
		examples[i] = Example{strings.TrimSuffix(file, ".yaml"), strings.Trim(first, "# \r")}
	}
	return examples
}

// source returns the text of a shipped scenario. Its name may end in ".yaml".
func source(name string) ([]byte, bool) {
	text, err := shipped.ReadFile(strings.TrimSuffix(strings.ToLower(name), ".yaml") + ".yaml")
	return text, err == nil
}

// Template returns a commented scenario to start from: the shipped one of that
// name, or else the starter, given that name if it is not empty.
func Template(name string) []byte {
	if text, ok := source(name); ok {
		return text
	}
	text, _ := source(starter)
	if name == "" {
		return text
	}
	return bytes.Replace(text, []byte("name: "+starter), []byte("name: "+strconv.Quote(name)), 1)
}

func shippedHint(path string) string {
	var names []string
	for _, example := range Shipped() {
		names = append(names, example.Name)
	}
	if near, likely := param.Nearest(path, names); likely {
		return fmt.Sprintf("did you mean the shipped scenario %q?", near)
	}
	return "give a path, or one of the shipped scenarios: " + strings.Join(names, ", ")
}
