package thumbnail

import (
	"bytes"
	"image"
	"image/png"
	"io"
	"testing"
)

func TestSizes(t *testing.T) {
	for _, c := range []struct {
		name       string
		shrink     func(io.ReaderAt, int64, int) []byte
		from, want image.Point // a zero want is no picture
	}{
		{"cover", Cover, image.Pt(400, 200), image.Pt(200, 100)},
		{"cover of a small one", Cover, image.Pt(400, 100), image.Point{}},
		{"fit", Fit, image.Pt(400, 200), image.Pt(100, 50)},
		{"fit of a small one", Fit, image.Pt(40, 20), image.Pt(40, 20)},
		{"fit of a line", Fit, image.Pt(1, 4000), image.Pt(1, 100)},
		{"fit of no picture", Fit, image.Point{}, image.Point{}},
	} {
		var file bytes.Buffer
		_ = png.Encode(&file, image.NewGray(image.Rectangle{Max: c.from})) // an empty one leaves no picture
		header, _, _ := image.DecodeConfig(bytes.NewReader(c.shrink(bytes.NewReader(file.Bytes()), int64(file.Len()), 100)))
		if got := image.Pt(header.Width, header.Height); got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
