package comfy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// The server's folders.
const (
	InputFolder  = "input"
	OutputFolder = "output"
	TempFolder   = "temp"
)

// A File is a file on the server.
type File struct {
	Name      string `json:"filename"`
	Subfolder string `json:"subfolder"`
	Type      string `json:"type"` // which folder
}

// ParseFile reads the value of a loader's input, such as "refs/a.png [output]".
func ParseFile(value string) File {
	file := File{Type: InputFolder}
	for _, folder := range []string{InputFolder, OutputFolder, TempFolder} {
		if rest, ok := strings.CutSuffix(value, " ["+folder+"]"); ok {
			value, file.Type = rest, folder
			break
		}
	}
	file.Subfolder, file.Name = path.Split(strings.ReplaceAll(value, `\`, "/"))
	file.Subfolder = strings.TrimSuffix(file.Subfolder, "/")
	return file
}

// Value returns the file as a loader's input names it.
func (f File) Value() string {
	if f.Type == InputFolder {
		return path.Join(f.Subfolder, f.Name)
	}
	return path.Join(f.Subfolder, f.Name) + " [" + cmp.Or(f.Type, OutputFolder) + "]"
}

// MediaType tells by the extension whether the file is an "image", "video",
// "audio", "text", "3d" or another "file".
func (f File) MediaType() string {
	switch strings.ToLower(path.Ext(f.Name)) {
	case ".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".exr", ".avif", ".svg", ".apng", ".jxl":
		return "image"
	case ".mp4", ".webm", ".mkv", ".avi", ".mov", ".gif", ".m4v":
		return "video"
	case ".flac", ".mp3", ".opus", ".wav", ".ogg", ".m4a", ".aac":
		return "audio"
	case ".txt", ".md", ".json", ".csv", ".srt", ".vtt":
		return "text"
	case ".glb", ".gltf", ".obj", ".fbx", ".stl", ".ply", ".usdz", ".splat", ".spz", ".ksplat":
		return "3d"
	}
	return "file"
}

func (f File) route() string {
	return "/view?" + url.Values{"filename": {f.Name}, "subfolder": {f.Subfolder}, "type": {cmp.Or(f.Type, OutputFolder)}}.Encode()
}

// Open streams a file from the server.
func (c *Client) Open(ctx context.Context, file File) (*Stream, error) {
	return c.open(ctx, http.MethodGet, file.route(), payload{})
}

// Has reports whether the server holds a file.
func (c *Client) Has(ctx context.Context, file File) (bool, error) {
	_, err := c.read(ctx, http.MethodHead, file.route(), payload{})
	if Status(err) != 0 && !Unreachable(err) {
		return false, nil
	}
	return err == nil, err
}

// Download saves a file as dir/subfolder/filename, with a prefix before the last,
// and returns its absolute path.
// A file with the same content is reused, and one with other content is kept: the
// new one then gets its hash in its name. No partial file ever has the final name,
// and no name from the server leads outside dir.
func (c *Client) Download(ctx context.Context, file File, dir, prefix string) (string, error) {
	stream, err := c.Open(ctx, file)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	folder, name := filepath.Split(localName(file))
	name, err = saveNew(root, folder+prefix+name, stream)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, name), nil
}

// localName turns the server's names, whatever its system, into a relative path.
func localName(file File) string {
	portable := func(r rune) rune {
		if r < ' ' || strings.ContainsRune(`<>:"|?*`, r) {
			return '_'
		}
		return r
	}
	var parts []string
	for part := range strings.FieldsFuncSeq(file.Subfolder+"/"+file.Name, func(r rune) bool { return r == '/' || r == '\\' }) {
		if strings.Trim(part, ". ") != "" {
			parts = append(parts, strings.Map(portable, part))
		}
	}
	return cmp.Or(filepath.Join(parts...), "output")
}

func saveNew(root *os.Root, name string, content io.Reader) (string, error) {
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return "", err
	}
	partial := filepath.Join(filepath.Dir(name), "."+rand.Text()[:12]+".part")
	file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return "", err
	}
	defer root.Remove(partial) //nolint:errcheck // it is gone once it has its name
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), content)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	sum, ext := hash.Sum(nil), filepath.Ext(name)
	stem := strings.TrimSuffix(name, ext)
	for _, candidate := range []string{name, fmt.Sprintf("%s-%x%s", stem, sum[:4], ext), fmt.Sprintf("%s-%x%s", stem, sum[:16], ext)} {
		err := claim(root, partial, candidate)
		if err == nil || errors.Is(err, fs.ErrExist) && hasContent(root, candidate, sum) {
			return candidate, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
	return "", fmt.Errorf("saving %s: %w with other content", name, fs.ErrExist)
}

// claim gives a file a name that is free. A hard link does so atomically; FAT and
// many network drives have none.
func claim(root *os.Root, from, to string) error {
	err := root.Link(from, to)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	if _, err := root.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return root.Rename(from, to)
}

func hasContent(root *os.Root, name string, sum []byte) bool {
	file, err := root.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && bytes.Equal(hash.Sum(nil), sum)
}
