package ibv_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/ibv"
)

// Whatever the build and the machine, Load gives a library or one line that says what to install.
func TestLoadGivesALibraryOrSaysWhatToInstall(t *testing.T) {
	library, err := ibv.Load()
	if err == nil {
		if !ibv.Compiled || library == nil {
			t.Fatalf("no error, with Compiled %t and the library %v", ibv.Compiled, library)
		}
		return
	}
	if _, ok := errors.AsType[*verbs.Error](err); !ok || strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), "install libibverbs") {
		t.Errorf("got %q", err)
	}
}
