package tree

const maxKey = 256

// Flatten returns the map n with the keys of nested maps joined by dots. A key that
// then comes twice, in any letter case, is an error.
func (n *Node) Flatten() (*Node, error) {
	flat := *n
	flat.Fields = nil
	seen := map[string]Pos{}
	var add func(prefix string, from *Node) error
	add = func(prefix string, from *Node) error {
		for _, f := range from.Fields {
			key := *f.Key
			key.Text = prefix + key.Text
			if len(key.Text) > maxKey {
				return key.Pos.Errorf("", "the key %.40q... is longer than any there is; see docs/reference.md", key.Text)
			}
			if f.Value.Kind == Map {
				if err := add(key.Text+".", f.Value); err != nil {
					return err
				}
				continue
			}
			if first, twice := seen[Fold(key.Text)]; twice {
				return Twice(&key, first)
			}
			seen[Fold(key.Text)] = key.Pos
			flat.Fields = append(flat.Fields, Field{&key, f.Value})
		}
		return nil
	}
	err := add("", n)
	return &flat, err
}
