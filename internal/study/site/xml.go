package site

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

const maxXMLDepth = 64

// walkXML calls start and end for each element. End gets the names from the root down to
// the element, and the text after its last child. It returns the file's last line.
func (s source) walkXML(start func(xml.StartElement), end func(at place, path []string, text string) error) (place, error) {
	d := xml.NewDecoder(strings.NewReader(s.text))
	d.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	var (
		path []string
		text []byte
	)
	for {
		token, err := d.Token()
		line, _ := d.InputPos()
		at := place{s.name, line}
		if errors.Is(err, io.EOF) {
			return at, nil
		}
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			err = errors.New(syntax.Msg)
		}
		if err != nil {
			return at, at.errorf("the XML is broken (%v): %s", err, dumpAgain)
		}
		switch e := token.(type) {
		case xml.StartElement:
			if len(path) == maxXMLDepth {
				return at, at.errorf("elements nest deeper than %d, which is the limit; give the file as its tool printed it", maxXMLDepth)
			}
			path = append(path, e.Name.Local)
			text = text[:0]
			start(e)
		case xml.CharData:
			text = append(text, e...)
		case xml.EndElement:
			if err := end(at, path, string(text)); err != nil {
				return at, err
			}
			path, text = path[:len(path)-1], text[:0]
		}
	}
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
