package httpapi

import (
	"bytes"
	"context"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"comfysmith/internal/base/fault"
	"comfysmith/internal/base/thumbnail"
	"comfysmith/internal/task/run"
)

// serveOutput gives a file that the ledger lists, so that no path comes from the caller.
func (s *Server) serveOutput(w http.ResponseWriter, r *http.Request) error {
	file, err := s.openOutput(r.Context(), r.PathValue("id"), r.PathValue("index"))
	if err != nil {
		return err
	}
	defer file.Close()
	w.Header().Set("Cache-Control", "private, max-age=86400")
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

	var content io.ReadSeeker = file
	if size, _ := strconv.Atoi(r.URL.Query().Get("size")); size > 0 {
		s.shrinking <- struct{}{}
		small := thumbnail.Cover(file, info.Size(), size)
		<-s.shrinking
		if small != nil {
			name, content = "", bytes.NewReader(small)
		}
	}
	http.ServeContent(w, r, name, info.ModTime(), content)
	return nil
}
