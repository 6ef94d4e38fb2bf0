package httpapi

import (
	"bytes"
	"context"
	"image"
	_ "image/gif" // a format of outputs
	"image/jpeg"
	"image/png"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // a format of outputs

	"comfysmith/internal/base/fault"
	"comfysmith/internal/task/run"
)

// maxPixels is the size of the largest picture that is decoded to be shrunk.
const maxPixels = 8192 * 8192

// serveOutput gives a file that the ledger lists, so that no path comes from the caller.
func (s *Server) serveOutput(w http.ResponseWriter, r *http.Request) error {
	file, err := s.openOutput(r.Context(), r.PathValue("id"), r.PathValue("index"))
	if err != nil {
		return err
	}
	defer file.Close()
	return s.serveFile(w, r, file)
}

func (s *Server) openOutput(ctx context.Context, id, position string) (*os.File, error) {
	result, err := run.Lookup(ctx, s.ws, id)
	if err != nil {
		return nil, err
	}
	index, err := strconv.Atoi(position)
	if err != nil || index < 0 || index >= len(result.Outputs) {
		return nil, fault.New(fault.NotFound, "run %s has no output %s", id, position)
	}
	if result.Outputs[index].LocalPath == "" { // it was submitted, and nobody has fetched its files yet
		if result, err = run.Status(ctx, s.ws, run.StatusRequest{ID: id}); err != nil {
			return nil, err
		}
	}
	file, err := os.Open(result.Outputs[index].LocalPath)
	if err != nil {
		return nil, fault.New(fault.FileNotFound, "output %d of run %s is gone", index, id)
	}
	return file, nil
}

// serveFile answers with a file that some workflow wrote. It may be a page or hold
// a script, so only media are shown, and nothing in it runs with this origin.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	name := filepath.Base(file.Name())
	kind, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(name)), "/")
	disposition := "attachment"
	if kind == "image" || kind == "video" || kind == "audio" {
		disposition = "inline"
	}
	w.Header().Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": name}))
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'; img-src 'self'; media-src 'self'; style-src 'unsafe-inline'")
	w.Header().Set("Cache-Control", "private, max-age=86400")

	var content io.ReadSeeker = file
	if size, _ := strconv.Atoi(r.URL.Query().Get("size")); size > 0 {
		s.shrinking <- struct{}{}
		small := shrink(file, info.Size(), size)
		<-s.shrinking
		if small != nil {
			name, content = "", bytes.NewReader(small)
		}
	}
	http.ServeContent(w, r, name, info.ModTime(), content)
	return nil
}

// shrink returns a picture whose shorter side has this many pixels, or nil if the
// file is no picture that it can make smaller.
func shrink(file io.ReaderAt, length int64, side int) []byte {
	header, _, err := image.DecodeConfig(io.NewSectionReader(file, 0, length))
	shorter := min(header.Width, header.Height)
	if err != nil || shorter <= side || header.Width > maxPixels/header.Height {
		return nil
	}
	picture, _, err := image.Decode(io.NewSectionReader(file, 0, length))
	if err != nil {
		return nil
	}
	small := image.NewRGBA(image.Rect(0, 0, header.Width*side/shorter, header.Height*side/shorter))
	draw.BiLinear.Scale(small, small.Bounds(), picture, picture.Bounds(), draw.Src, nil)
	var encoded bytes.Buffer
	if small.Opaque() {
		err = jpeg.Encode(&encoded, small, &jpeg.Options{Quality: 85})
	} else {
		err = png.Encode(&encoded, small)
	}
	if err != nil {
		return nil
	}
	return encoded.Bytes()
}
