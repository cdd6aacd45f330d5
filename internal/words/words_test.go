package words

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAShellGivesTheArgumentsBack(t *testing.T) {
	args := []string{"a=1,2", "", "it's", "two words", "$HOME", "`pwd`", "*", "~", "#", "a\nb", `\`, "[2,4]"}
	got, err := exec.Command("sh", "-c", Command("printf", append([]string{"%s|"}, args...)...)).Output()
	if want := strings.Join(args, "|") + "|"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
