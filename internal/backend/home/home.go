// Package home locates the user's own folders. COMFYSMITH_HOME moves all three
// together. Nothing here creates a folder.
package home

import (
	"os"
	"path/filepath"
	"runtime"
)

const product = "comfysmith"

// State returns the folder of what must be kept: runs, versions, forge jobs.
func State() (string, error) { return folder("state", userStateDir) }

// Cache returns the folder of what can be deleted at any time.
func Cache() (string, error) { return folder("cache", os.UserCacheDir) }

// Settings returns the folder of the user's profiles and keys.
func Settings() (string, error) { return folder("settings", os.UserConfigDir) }

// Offline reports whether calls are limited to the servers and models that the
// user named.
func Offline() bool {
	value := os.Getenv("COMFYSMITH_OFFLINE")
	return value != "" && value != "0" && value != "false"
}

func folder(name string, system func() (string, error)) (string, error) {
	if home := os.Getenv("COMFYSMITH_HOME"); home != "" {
		return filepath.Abs(filepath.Join(home, name))
	}
	base, err := system()
	if err != nil {
		return "", err
	}
	// Some systems use one base for several purposes, so each has a subfolder.
	return filepath.Join(base, product, name), nil
}

func userStateDir() (string, error) {
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // the local, not the roaming, profile: SQLite needs a local disk
	case "darwin":
		return os.UserConfigDir()
	}
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}
