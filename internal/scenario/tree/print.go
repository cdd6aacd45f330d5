package tree

import (
	"bytes"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
)

// YAML prints n, with the comments and style of all that was read from a file.
func (n *Node) YAML() ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	root := n.yaml()
	document := &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{root}}
	document.HeadComment, root.HeadComment = root.HeadComment, ""
	err := errors.Join(encoder.Encode(document), encoder.Close())
	return out.Bytes(), err
}

func (n *Node) yaml() *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	if w := n.written; w != nil {
		y.Style = w.Style &^ yaml.TaggedStyle
		y.HeadComment, y.LineComment, y.FootComment = w.HeadComment, w.LineComment, w.FootComment
	}
	switch n.Kind {
	case Null:
		y.Value = "null"
	case Scalar:
		if n.Text == "<<" || (&yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}).ShortTag() == "!!null" {
			y.Style = yaml.DoubleQuotedStyle
		}
	case List:
		y.Kind = yaml.SequenceNode
		for _, item := range n.Items {
			y.Content = append(y.Content, item.yaml())
			if item.written == nil && item.Kind == Map && item.shallow() {
				y.Content[len(y.Content)-1].Style = yaml.FlowStyle
			}
		}
		if n.written == nil && n.shallow() {
			y.Style = yaml.FlowStyle
		}
	case Map:
		y.Kind = yaml.MappingNode
		for _, f := range n.Fields {
			y.Content = append(y.Content, f.Key.yaml(), f.Value.yaml())
		}
	}
	return y
}

// shallow reports whether there is no map beneath n, so that it suits one line.
func (n *Node) shallow() bool {
	deep := func(child *Node) bool { return child.Kind == Map || !child.shallow() }
	return !slices.ContainsFunc(n.Items, deep) && !slices.ContainsFunc(n.Fields, func(f Field) bool { return deep(f.Value) })
}
