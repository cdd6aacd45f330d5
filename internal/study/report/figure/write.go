package figure

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image/color"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Signature stands near the start or the end of every file that this package writes.
const Signature = "Drawn by simrun with gonum/plot"

// Format is a kind of picture file, named by its extension.
type Format string

// The formats.
const (
	SVG Format = ".svg"
	PNG Format = ".png"
	PDF Format = ".pdf"
)

// Write writes panels as one picture, in rows as wide as a page.
func Write(w io.Writer, format Format, panels ...Panel) error {
	const margin = 4
	places, size := arrange(panels)
	size = size.Add(vg.Point{X: 2 * margin, Y: 2 * margin})
	var file vg.CanvasWriterTo
	var sign func([]byte) []byte
	switch format {
	case SVG:
		svg := &svgCanvas{Canvas: vgsvg.New(size.X, size.Y)}
		file, sign = svg, svg.finish
	case PNG:
		file = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(size.X, size.Y), vgimg.UseDPI(resolution(size)))}
		sign = signPNG
	case PDF:
		file = pdfCanvas{vgpdf.New(size.X, size.Y)}
		sign = signPDF
	}
	page := draw.NewCanvas(printableCanvas{file}, size.X, size.Y)
	page.SetColor(color.White)
	page.Fill(page.Path())
	for i, panel := range panels {
		c := page
		c.Min = vg.Point{X: margin + places[i].X, Y: size.Y - margin - places[i].Y - panel.size().Y}
		c.Max = c.Min.Add(panel.size())
		if err := panel.draw(c); err != nil {
			return err
		}
	}
	var data bytes.Buffer
	if _, err := file.WriteTo(&data); err != nil {
		return err
	}
	_, err := w.Write(sign(data.Bytes()))
	return err
}

// arrange returns the top left corner of each panel, measured from that of the whole, and the whole's size.
func arrange(panels []Panel) (places []vg.Point, size vg.Point) {
	const gap = fullWidth - 2*halfWidth
	var at vg.Point
	for _, panel := range panels {
		if at.X+panel.size().X > fullWidth {
			at = vg.Point{Y: size.Y + gap}
		}
		places = append(places, at)
		size = vg.Point{X: max(size.X, at.X+panel.size().X), Y: max(size.Y, at.Y+panel.size().Y)}
		at.X += panel.size().X + gap
	}
	return places, size
}

// resolution is that of print, unless the picture would then take over 128 MiB to draw.
func resolution(size vg.Point) (dotsPerInch int) {
	const ofPrint, mostPixels = 300, 32 << 20
	return int(max(min(ofPrint, math.Sqrt(mostPixels/float64(size.X/vg.Inch*size.Y/vg.Inch))), 1))
}

// printableCanvas drops from text what XML may not hold.
type printableCanvas struct{ vg.Canvas }

func (c printableCanvas) FillString(face font.Face, at vg.Point, text string) {
	c.Canvas.FillString(face, at, strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text))
}

// pdfCanvas encodes text as vgpdf's fonts have it, in Windows-1252, which vgpdf leaves undone.
type pdfCanvas struct{ *vgpdf.Canvas }

func (c pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	var encoded []byte
	for _, r := range text {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if !ok {
			b = '?'
		}
		encoded = append(encoded, b)
	}
	c.Canvas.FillString(face, at, string(encoded))
}

// svgCanvas keeps the width of each text, so that a reader who lacks the font sees the same layout.
type svgCanvas struct {
	*vgsvg.Canvas

	widths []vg.Length
}

func (c *svgCanvas) FillString(face font.Face, at vg.Point, text string) {
	text = strings.TrimRight(text, " ")
	c.widths = append(c.widths, face.Width(text))
	c.Canvas.FillString(face, at, text)
}

// finish adds the widths and fonts to fall back on, and puts the signature in place of the XML prologue, which HTML may not hold.
func (c *svgCanvas) finish(data []byte) []byte {
	const family = `style="font-family:Liberation Sans`
	_, body, _ := strings.Cut(string(data), "<svg")
	parts := strings.Split(strings.ReplaceAll(body, family, family+",Arial,Helvetica,sans-serif"), "<text ")
	svg := []byte("<!-- " + Signature + " -->\n<svg" + parts[0])
	for i, rest := range parts[1:] {
		svg = fmt.Appendf(svg, `<text textLength="%.1f" lengthAdjust="spacingAndGlyphs" %s`, c.widths[i], rest)
	}
	return svg
}

// signPNG puts a chunk of text after the header's.
func signPNG(data []byte) []byte {
	const headerEnd = 33
	body := []byte("tEXtSoftware\x00" + Signature)
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(body)-len("tEXt"))), body...)
	return slices.Insert(data, headerEnd, binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(body))...)
}

// signPDF puts a comment after all that the file's table of offsets points to.
func signPDF(data []byte) []byte {
	return slices.Insert(data, bytes.LastIndex(data, []byte("startxref")), []byte("% "+Signature+"\n")...)
}
