package channel

// mostWarnings bounds what processes can make simrun remember.
const mostWarnings = 256

// WarnOnce returns a function that passes each different text on to warn once. It takes no lock.
func WarnOnce(warn func(string)) func(string) {
	warned := map[string]bool{}
	return func(text string) {
		if !warned[text] && len(warned) < mostWarnings {
			warned[text] = true
			warn(text)
		}
	}
}
