package scenario

// Reference returns what docs/reference.md should hold.
func Reference() ([]byte, error) { return described().Reference() }

// ParseHostfile reads the text of a host file.
func ParseHostfile(s *Scenario, text string) ([]Member, error) {
	return parseHostfile(s, "hosts", text)
}
