package figure

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/color"
	"image/png"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/plot"
	"pgregory.net/rapid"
)

const hostile = "</text><script>µ\x00→ (a\\"

func written(t rapid.TB, format Format, panels ...Panel) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, format, panels...); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func twoCells(a, b float64) *HeatMap {
	return &HeatMap{
		Title: hostile, X: Categories("x", []string{"2", "3"}), Y: Categories("y", []string{"2"}),
		Cells: map[[2]int]Cell{{0, 0}: {Value: a, Best: true}, {1, 0}: {Value: b}},
	}
}

func TestSVGKeepsTextAsText(t *testing.T) {
	var texts []string
	d := xml.NewDecoder(bytes.NewReader(written(t, SVG, twoCells(1, 2))))
	for {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok {
			texts = append(texts, string(text))
		}
	}
	if !slices.Contains(texts, `</text><script>µ → (a\`) {
		t.Errorf("the title is not among %q", texts)
	}
}

func TestPNGShadesSlowCellsButNotTinyDifferences(t *testing.T) {
	for slower, dark := range map[float64]bool{5.4421: false, 9: true} {
		picture, err := png.Decode(bytes.NewReader(written(t, PNG, twoCells(5.442, slower))))
		if err != nil {
			t.Fatal(err)
		}
		size := picture.Bounds().Size()
		grey := func(x int) uint8 { return color.GrayModel.Convert(picture.At(x, size.Y/4)).(color.Gray).Y }
		if left, right := grey(size.X/4), grey(size.X*2/3); left < 240 || left == 255 || (right < 100) != dark || size.X < 1200 {
			t.Errorf("beside %v the greys are %d and %d, in %v pixels", slower, left, right, size)
		}
	}
}

func TestSignedPDFStillFindsItsOffsets(t *testing.T) {
	pdf := written(t, PDF, twoCells(1, 2))
	end := regexp.MustCompile(`% ` + Signature + `\nstartxref\n(\d+)\n%%EOF\n$`).FindSubmatch(pdf)
	if end == nil {
		t.Fatalf("it ends with %q", pdf[len(pdf)-100:])
	}
	if offset, _ := strconv.Atoi(string(end[1])); !bytes.HasPrefix(pdf[offset:], []byte("xref")) {
		t.Errorf("no table at %d", offset)
	}
}

func TestTicksAreRoundAndEnough(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		low := math.Pow(10, rapid.Float64Range(-3, 6).Draw(t, "magnitude"))
		high := low * math.Pow(10, rapid.Float64Range(0.02, 6).Draw(t, "decades"))
		for _, ticks := range [][]plot.Tick{linearTicks(low, high), logTicks(low, high)} {
			if len(ticks) < 2 || len(ticks) > 9 {
				t.Fatalf("%v from %v to %v", ticks, low, high)
			}
			for _, tick := range ticks {
				said, _ := strconv.ParseFloat(tick.Label, 64)
				if math.Abs(said/tick.Value-1) > 1e-6 || len(strings.Trim(tick.Label, "0.")) > 4 {
					t.Fatalf("%v is labelled %s", tick.Value, tick.Label)
				}
			}
		}
	})
}
