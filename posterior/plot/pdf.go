package plot

import (
	"fmt"
	"image/color"
	"io"

	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgpdf"
)

// WritePDF writes the figure as one page of its own size, with its font embedded. Text
// beyond the western European alphabets is an error; SVG holds any.
func (f *Figure) WritePDF(w io.Writer) error {
	return f.write(w, &pdfCanvas{Canvas: vgpdf.New(f.size())})
}

// pdfCanvas mends two faults of vgpdf. It would show UTF-8 garbled, since its font has a
// one-byte encoding, and it takes a translucent colour's premultiplied values for plain ones.
type pdfCanvas struct {
	*vgpdf.Canvas
	err error
}

func (c *pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	encoded, err := charmap.Windows1252.NewEncoder().String(text)
	if err != nil {
		c.err = fmt.Errorf("the font of a PDF cannot show %q; write SVG instead", text)
	}
	c.Canvas.FillString(face, at, encoded)
}

func (c *pdfCanvas) SetColor(colour color.Color) {
	if colour != nil {
		colour = color.RGBA(color.NRGBAModel.Convert(colour).(color.NRGBA))
	}
	c.Canvas.SetColor(colour)
}

func (c *pdfCanvas) WriteTo(w io.Writer) (int64, error) {
	if c.err != nil {
		return 0, c.err
	}
	return c.Canvas.WriteTo(w)
}
