//go:build devices

package report

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/simrun/simrun/internal/devicetest"
)

// load opens a page from a file, and returns its DOM and the lines of its console.
func load(t *testing.T, page string) (dom string, console []string) {
	t.Helper()
	dir := t.TempDir()
	name := filepath.Join(dir, "report.html")
	if err := os.WriteFile(name, []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + filepath.Join(dir, "profile"), "--enable-logging=stderr", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var log strings.Builder
	cmd := exec.CommandContext(ctx, "chromium", append(args, "file://"+name)...)
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	for line := range strings.Lines(log.String()) {
		if strings.Contains(line, ":CONSOLE") {
			console = append(console, line)
		}
	}
	return string(out), console
}

// The page's policy refuses every request and script, and the browser reports each refusal
// on the console, so an empty console also means that there was none.
func TestPagesLoadInABrowser(t *testing.T) {
	devicetest.Need(t, "chromium")
	const heading = `<h1>&lt;script&gt;console.error("ran")&lt;/script&gt;</h1>`
	tuned, _ := tunePage(t)
	for name, p := range map[string]*Page{"run": runPage(t, twoKeys), "tune": tuned, "compare": comparePage()} {
		dom, console := load(t, html(t, p))
		if console != nil || !strings.Contains(dom, heading) || !strings.Contains(dom, "<svg") || strings.Contains(dom, "<script") {
			t.Errorf("%s: the console has %q, and the page begins %.2000s", name, console, dom)
		}
	}
	spoiled := strings.Replace(html(t, comparePage()), "<footer>", `<img src="beside.png"><svg><rect width="NaN"/></svg>`+markup+"<footer>", 1)
	if _, console := load(t, spoiled); len(console) != 3 {
		t.Errorf("a request, a bad shape and a script left this on the console: %q", console)
	}
}

// The browser lays text out by itself, so only it can tell that none is cut off or on top of another.
func TestTextInFiguresFitsInABrowser(t *testing.T) {
	devicetest.Need(t, "chromium")
	const script = `<script>
let texts = 0;
for (const svg of document.querySelectorAll("svg")) {
  const frame = svg.getBoundingClientRect(), seen = [];
  for (const text of svg.querySelectorAll("text")) {
    const box = text.getBoundingClientRect(), slack = 3;
    texts++;
    if (box.left < frame.left || box.right > frame.right || box.top < frame.top - slack || box.bottom > frame.bottom + slack)
      console.error("cut off: " + text.textContent);
    if (seen.some(b => box.left < b.right && b.left < box.right && box.top + slack < b.bottom && b.top + slack < box.bottom))
      console.error("overlaps: " + text.textContent);
    seen.push(box);
  }
}
document.title = texts > 20 ? "measured" : "empty";
</script>`
	tuned, _ := tunePage(t)
	for name, p := range map[string]*Page{"run": runPage(t, twoKeys), "tune": tuned, "compare": comparePage()} {
		page := strings.Replace(html(t, p), "default-src 'none'", "script-src 'unsafe-inline'", 1)
		dom, console := load(t, strings.Replace(page, "<footer>", script+"<footer>", 1))
		if console != nil || !strings.Contains(dom, "<title>measured</title>") {
			t.Errorf("%s: nothing was measured, or the console has %q", name, console)
		}
	}
}
