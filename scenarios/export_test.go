package scenarios

// Reference returns what docs/reference.md should hold.
func Reference() ([]byte, error) { return described().Reference() }
