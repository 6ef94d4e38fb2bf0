package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

func init() {
	measures["list"] = measure{"`list` beside comfyui-skill's, for 10, 100 and 1,000 skills", measureList}
}

func measureList(r *rig) error {
	ours, err := r.binary()
	if err != nil {
		return err
	}
	programs := []string{ours}
	if peer, err := exec.LookPath("comfyui-skill"); err == nil {
		programs = append(programs, peer)
	} else {
		fmt.Println("comfyui-skill is not on the PATH, so it is not compared")
	}
	took := map[int]cost{}
	for _, count := range []int{10, 100, 1000} {
		dir := filepath.Join(r.dir, fmt.Sprint("project-", count))
		if err := writeSkills(dir, count); err != nil {
			return err
		}
		var commands []func(int) *exec.Cmd
		for _, program := range programs {
			commands = append(commands, func(int) *exec.Cmd { return exec.Command(program, "--json", "--dir", dir, "list") })
		}
		costs, err := medians(15, commands...)
		if err != nil {
			return err
		}
		took[count] = costs[0]
		fmt.Printf("%4d skills: comfysmith %s\n", count, costs[0])
		if len(costs) > 1 {
			fmt.Printf("%4d skills: comfyui-skill %s; %.1f times as long\n", count, costs[1], times(costs[1], costs[0]))
		}
	}
	fmt.Printf("1,000 skills take %.1f times as long as 100\n", times(took[1000], took[100]))
	return nil
}

// writeSkills makes a project of copies of a skill that comfyui-skill wrote.
func writeSkills(dir string, count int) error {
	sample, err := shared("skill-cli-sample")
	if err != nil {
		return err
	}
	copyFile := func(from, to string) error {
		content, err := os.ReadFile(filepath.Join(sample, from))
		return errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, content, 0o644))
	}
	errs := []error{copyFile("config.json", filepath.Join(dir, "config.json"))}
	for i := range count {
		for _, file := range []string{"schema.json", "workflow.json"} {
			errs = append(errs, copyFile("data/local/noise/"+file, filepath.Join(dir, "data", "local", fmt.Sprint("skill-", i), file)))
		}
	}
	return errors.Join(errs...)
}
