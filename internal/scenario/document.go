package scenario

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/runtime/param"
)

// maxFileSize bounds a scenario and a host file.
const maxFileSize = 4 << 20

// Document is a scenario file as written, with its sweep. It never changes: an edit
// cheaply returns a new one, and threads may share it. Every mistake that its
// methods find is an [*Error].
type Document struct {
	name  string
	root  *tree.Node
	axes  []axis
	cache *clusterCache
	// profile is nil unless the workload is one.
	profile *Profile
}

// Open parses a file.
func Open(path string) (*Document, error) {
	data, err := readBytes(path)
	if err != nil {
		return nil, &Error{File: path, Message: fmt.Sprintf("%v; name a scenario file that can be read", cause(err))}
	}
	return Parse(path, data)
}

// Parse parses the contents of a file, whose name errors give and relative paths start from.
// It checks only the syntax, the version and the sweep's keys; see [Document.Check].
func Parse(name string, data []byte) (*Document, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, &Error{File: name, Message: err.Error()}
	}
	if d := parseAppended(name, text); d != nil {
		return d, nil
	}
	return parseText(name, text)
}

func parseText(name string, text []byte) (*Document, error) {
	root, err := tree.Parse(name, text)
	switch {
	case err != nil:
		return nil, err
	case root.Kind != tree.Map:
		return nil, root.Pos.Errorf("", "found %v, not a scenario; start from the one that `simrun init` prints", root.Kind)
	}
	if err := checkVersion(root, version); err != nil {
		return nil, err
	}
	return (&Document{name: name, cache: new(clusterCache), profile: profileOf(text)}).with(root)
}

// Read returns the scenario that a text describes, without its sweep.
func Read(text string) (*Scenario, error) {
	d, err := Parse("scenario", []byte(text))
	if err != nil {
		return nil, err
	}
	return d.Scenario()
}

// Name returns the name of the file.
func (d *Document) Name() string { return d.name }

// Has reports whether the document gives a path, such as "cluster.nodes".
func (d *Document) Has(path string) bool {
	value, _, found := d.root.Find(path)
	return found && value.Kind != tree.Null
}

// Scenario returns the scenario without its sweep: each swept key stays as the rest
// of the document has it, or at its default.
func (d *Document) Scenario() (*Scenario, error) { return d.read(d.root) }

// YAML prints the document with its edits and comments. Aliases are expanded.
func (d *Document) YAML() ([]byte, error) { return d.root.YAML() }

// with returns a document of another tree.
func (d *Document) with(root *tree.Node) (*Document, error) {
	next := *d
	for _, key := range [...]string{"params", "sweep"} {
		if n := root.Get(key); n != nil && n.Kind == tree.Map && n != d.root.Get(key) {
			flat, err := n.Flatten()
			if err != nil {
				return nil, err
			}
			root = root.With(key, flat)
		}
	}
	next.root = root
	if sweep := root.Get("sweep"); sweep != d.root.Get("sweep") {
		var err error
		if next.axes, err = readAxes(sweep); err != nil {
			return nil, err
		}
	}
	return &next, nil
}

// readFile returns a file's text.
func readFile(path string) ([]byte, error) {
	data, err := readBytes(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; name a file that can be read", path, cause(err))
	}
	return decodeText(data)
}

// readBytes stops just beyond the limit.
func readBytes(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	return data, errors.Join(err, f.Close())
}

func decodeText(data []byte) ([]byte, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("the file is larger than the limit of %s; make it smaller", param.FormatSize(maxFileSize))
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return text, err
}

// cause strips the operation and the path from a file's error.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
