// Command bench prints the figures that docs/benchmarks.md quotes.
//
//	go run ./bench          lists the measures
//	go run ./bench NAME...  takes them
//
// Measures read outside data from ../shared, reach ComfyUI at COMFYUI_URL, and
// find the peers (comfyui-skill, comfy, comfy-mcp) on the PATH. One that lacks
// something says so.
package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
)

// A measure prints its figures, or returns why it could not.
type measure struct {
	about string
	take  func(*rig) error
}

// measures is filled by each file's init.
var measures = map[string]measure{}

func main() {
	if len(os.Args) == 1 {
		for _, name := range slices.Sorted(maps.Keys(measures)) {
			fmt.Printf("%-16s %s\n", name, measures[name].about)
		}
		return
	}
	failed := false
	for _, name := range os.Args[1:] {
		fmt.Printf("## %s\n", name)
		if err := take(name); err != nil {
			fmt.Printf("not measured: %v\n", err)
			failed = true
		}
	}
	if failed {
		os.Exit(1)
	}
}

func take(name string) error {
	m, ok := measures[name]
	if !ok {
		return fmt.Errorf("no measure is named %q", name)
	}
	r, err := newRig()
	if err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	return m.take(r)
}
