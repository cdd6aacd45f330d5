package sweep

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress is a bar on a terminal, and nothing anywhere else. A bar that cannot
// be drawn is no reason to stop, so its errors are dropped.
type progress struct{ bar *progressbar.ProgressBar }

func newProgress(log io.Writer, total, done int) progress {
	file, ok := log.(*os.File)
	if !ok || total < 2 || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return progress{}
	}
	p := progress{progressbar.NewOptions(total,
		progressbar.OptionSetWriter(file),
		progressbar.OptionSetWidth(30),
		progressbar.OptionShowCount(),
		progressbar.OptionSetPredictTime(true),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)}
	p.add(done)
	return p
}

func (p progress) add(units int) {
	if p.bar != nil && units > 0 {
		_ = p.bar.Add(units)
	}
}

func (p progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
