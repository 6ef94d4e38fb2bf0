// Package safefile replaces files so that a reader, or a crash, sees the old
// content or the new and never a part.
package safefile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at a path that the user chose, creating its folder.
// A symbolic link is followed, and a device such as /dev/stdout is written to.
func Write(path string, data []byte, perm fs.FileMode) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, perm)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer root.Close()
	return WriteIn(root, filepath.Base(path), data, perm)
}

// WriteIn replaces a file below root, creating its folder. No name leads outside
// root. An existing file keeps its permissions; a new one gets perm.
func WriteIn(root *os.Root, name string, data []byte, perm fs.FileMode) error {
	return StreamIn(root, name, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// StreamIn is [WriteIn] for content that is not held in memory.
func StreamIn(root *os.Root, name string, perm fs.FileMode, write func(io.Writer) error) error {
	dir := filepath.Dir(name)
	if err := root.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if info, err := root.Stat(name); err == nil {
		perm = info.Mode().Perm()
	}
	partial := filepath.Join(dir, "."+rand.Text()[:12]+".tmp")
	file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	if err = errors.Join(write(buffered), buffered.Flush(), file.Close()); err == nil {
		err = root.Rename(partial, name)
	}
	if err != nil {
		_ = root.Remove(partial)
	}
	return err
}
