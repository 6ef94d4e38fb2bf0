package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func init() {
	measures["run"] = measure{"a tiny `run` beside a minimal client, comfyui-skill and comfy-cli", measureRun}
	measures["upload"] = measure{"the memory of a `run` that uploads 90 MB", measureUpload}
	measures["batch"] = measure{"200 tiny items with downloads, beside a minimal client", measureBatch}
	measures["enqueue"] = measure{"checking and storing 10,000 and 100,000 rows", measureEnqueue}
}

// tinyPrompt is the one that bench/floor sends.
const tinyPrompt = `{
	"1": {"class_type": "EmptyImage", "inputs": {"width": 64, "height": 64, "batch_size": 1, "color": %d}},
	"2": {"class_type": "ImageInvert", "inputs": {"image": ["1", 0]}},
	"3": {"class_type": "SaveImage", "inputs": {"images": ["2", 0], "filename_prefix": "tiny"}}}`

// A race is comfysmith and the minimal client on one server.
type race struct {
	*rig
	url, ours, floor string
	colour           int // the next that the server has not cached
}

func newRace(r *rig) (*race, error) {
	c := &race{rig: r, colour: rand.N(1 << 23)}
	var errs [3]error
	if c.url, errs[0] = comfyURL(); errs[0] == nil {
		c.ours, errs[1] = r.binary()
		c.floor, errs[2] = r.build("./bench/floor")
	}
	return c, errors.Join(append(errs[:], c.writeTiny("tiny.json", 0))...)
}

func (c *race) writeTiny(name string, colour int) error {
	path := filepath.Join(c.dir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, fmt.Appendf(nil, tinyPrompt, colour), 0o644))
}

func (c *race) colours(count int) (first int) {
	c.colour += count
	return c.colour - count
}

func (c *race) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir = c.dir
	return command
}

func (c *race) minimal(count int) func(int) *exec.Cmd {
	return func(int) *exec.Cmd {
		return c.command(c.floor, c.url, c.dir, fmt.Sprint(c.colours(count)), fmt.Sprint(count))
	}
}

// folder gives each command a folder of its own on the server, which lists it for every file that it saves.
func (c *race) folder() string { return fmt.Sprintf("filename_prefix=bench-%d/tiny", c.colour) }

func measureRun(r *rig) error {
	c, err := newRace(r)
	if err != nil {
		return err
	}
	names := []string{"minimal client", "comfysmith"}
	commands := []func(int) *exec.Cmd{c.minimal(1), func(int) *exec.Cmd {
		return c.command(c.ours, "run", "tiny.json", "--url", c.url, "--set", fmt.Sprint("1.color=", c.colours(1)), "--set", c.folder())
	}}
	costs, err := medians(21, commands...)
	if err != nil {
		return err
	}
	// comfyui-skill's `run` can hang on a job this short, so it only submits.
	const skill = "data/local/tiny/workflow.json"
	config := fmt.Sprintf(`{"servers": [{"id": "local", "url": %q, "enabled": true}], "default_server": "local"}`, c.url)
	if err := errors.Join(c.writeTiny(skill, 0), os.WriteFile(filepath.Join(c.dir, filepath.Dir(skill), "schema.json"), []byte(`{"enabled": true}`), 0o644),
		os.WriteFile(filepath.Join(c.dir, "config.json"), []byte(config), 0o644)); err != nil {
		return err
	}
	host, port, _ := strings.Cut(strings.TrimPrefix(c.url, "http://"), ":")
	for _, peer := range [][]string{
		{"comfyui-skill", "--json", "--no-update-check", "submit", "local/tiny"},
		{"comfy", "--skip-prompt", "run", "--workflow", skill, "--host", host, "--port", port, "--wait"},
	} {
		took, err := medians(5, func(int) *exec.Cmd {
			_ = c.writeTiny(skill, c.colours(1)) // it was written before
			return c.command(peer[0], peer[1:]...)
		})
		if err != nil {
			fmt.Printf("%s is not compared: %v\n", peer[0], err)
			continue
		}
		names, costs = append(names, peer[0]+" (no download)"), append(costs, took...)
	}
	for i, name := range names {
		fmt.Printf("%-28s %s; %.2f times the minimal client\n", name, costs[i], times(costs[i], costs[0]))
	}
	return nil
}

func measureUpload(r *rig) error {
	c, err := newRace(r)
	if err != nil {
		return err
	}
	// A picture that the server can read, with padding after its end.
	if _, err := timed(c.command(c.ours, "run", "tiny.json", "--url", c.url, "--set", c.folder(), "-o", "small")); err != nil {
		return err
	}
	pictures, _ := filepath.Glob(filepath.Join(c.dir, "small", "*", "*.png"))
	thumbnail, err := filepath.Abs("examples/thumbnail.json")
	if err != nil || len(pictures) != 1 {
		return errors.Join(err, fmt.Errorf("the run gave the pictures %q", pictures))
	}
	if err := os.Truncate(pictures[0], 90e6); err != nil {
		return err
	}
	took, err := timed(c.command(c.ours, "run", thumbnail, "--url", c.url, "--set", "image="+pictures[0]))
	if err == nil {
		fmt.Println(took)
	}
	return err
}

func measureBatch(r *rig) error {
	const count = 200
	c, err := newRace(r)
	if err != nil {
		return err
	}
	costs, err := medians(7, c.minimal(count), func(int) *exec.Cmd {
		rows := "1.color\n"
		for first, i := c.colours(count), 0; i < count; i++ {
			rows += fmt.Sprintln(first + i)
		}
		command := c.command(c.ours, "batch", "run", "tiny.json", "--url", c.url, "--input", "-", "--set", c.folder())
		command.Stdin = strings.NewReader(rows)
		return command
	})
	if err != nil {
		return err
	}
	for i, name := range []string{"minimal client", "comfysmith"} {
		fmt.Printf("%-15s %.1f items a second (%s)\n", name, count/costs[i].wall.Seconds(), costs[i])
	}
	fmt.Printf("comfysmith reaches %.2f times the minimal client's rate\n", times(costs[0], costs[1]))
	return nil
}

func measureEnqueue(r *rig) error {
	ours, err := r.binary()
	if err != nil {
		return err
	}
	var commands []func(int) *exec.Cmd
	for _, count := range []int{10_000, 100_000} {
		rows := []byte("prompt,seed,cfg,sampler_name\n")
		for i := range count {
			rows = fmt.Appendf(rows, "\"a lighthouse at dawn, study %d\",%d,%d.5,%s\n", i, i, i%12, []string{"euler", "heun"}[i%2])
		}
		path := filepath.Join(r.dir, fmt.Sprint(count, ".csv"))
		if err := os.WriteFile(path, rows, 0o644); err != nil {
			return err
		}
		commands = append(commands, func(int) *exec.Cmd {
			return exec.Command(ours, "batch", "run", "examples/text-to-image.json", "--input", path, "--detach", "--output-dir", r.dir)
		})
	}
	costs, err := medians(3, commands...)
	if err == nil {
		fmt.Printf(" 10,000 rows: %s\n100,000 rows: %s; %.1f times as long\n", costs[0], costs[1], times(costs[1], costs[0]))
	}
	return err
}
