package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"comfysmith/internal/backend/sandbox"
	"comfysmith/internal/base/fault"
	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/task/forge"
	"comfysmith/internal/task/forge/verify"
)

func (a *app) forgeVerifyCommand(shared *forgeFlags) *cobra.Command {
	var request forge.VerifyRequest
	var tests forgeTests
	command := &cobra.Command{
		Use:   "verify NODE.py|DIR",
		Short: "Test a node in the sandbox, with no model",
		Long: `Test a node in the sandbox, with no model.

The checks file defines reference(**inputs), which takes NumPy arrays and returns the
right outputs as a tuple. The spec gives worked examples, with tensors as nested lists:

{"class": "Mirror", "behavior": "Flips an image from left to right.",
 "inputs": [{"name": "image", "type": "IMAGE"}], "outputs": [{"name": "image", "type": "IMAGE"}],
 "examples": [{"statement": "Two pixels change places.",
   "inputs": {"image": [[[[0,0,0], [1,1,1]]]]}, "outputs": [[[[[1,1,1], [0,0,0]]]]]}]}`,
		Example: `  comfysmith forge verify my_node.py --python ComfyUI/venv/bin/python
  comfysmith forge verify my_node.py --spec spec.json --checks checks.py`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if request.Timeout <= 0 || request.MemoryMB <= 0 {
				return fault.New(fault.Usage, "--timeout and --memory must be above zero")
			}
			var err error
			if request.Spec, request.Checks, err = tests.read(); err != nil {
				return err
			}
			request.Path, request.Site, request.Consent = args[0], shared.site, a.consent(shared.unconfined)
			report, err := forge.Verify(command.Context(), a.workspace(), request)
			if err != nil {
				return err
			}
			return a.answer(report.OK, report, func(w io.Writer) { printVerification(w, report) })
		},
	}
	flags := command.Flags()
	tests.add(command)
	flags.StringVar(&request.Class, "class", "", "test only the class with this `name`")
	flags.DurationVar(&request.Timeout, "timeout", sandbox.DefaultTime, "the limit of each trial; a third of it may be spent computing")
	flags.IntVar(&request.MemoryMB, "memory", sandbox.DefaultMemoryMB, "the limit of each trial, in `MB`")
	return command
}

// forgeTests are the files that come with a written node.
type forgeTests struct{ spec, checks string }

func (t *forgeTests) add(command *cobra.Command) {
	command.Flags().StringVar(&t.spec, "spec", "", "a JSON `file` with the node's traits and worked examples")
	command.Flags().StringVar(&t.checks, "checks", "", "a Python `file` with a reference and check_ functions")
}

func (t *forgeTests) read() (spec *jsontree.Value, checks string, err error) {
	text, err := forgeText(t.spec)
	if err == nil && t.spec != "" {
		if spec, err = jsontree.Parse(text); err != nil {
			err = fault.New(fault.InvalidFormat, "%s is not JSON: %w", t.spec, err)
		}
	}
	if err == nil {
		text, err = forgeText(t.checks)
	}
	return spec, string(text), err
}

// forgeFile returns a file's content, and nothing if none is named.
func forgeFile(name string) ([]byte, error) {
	if name == "" {
		return nil, nil
	}
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.FileNotFound, "there is no file %s", name)
	}
	return data, err
}

// forgeText is forgeFile for text, which it returns as UTF-8.
func forgeText(name string) ([]byte, error) {
	data, err := forgeFile(name)
	if name == "" || err != nil {
		return nil, err
	}
	if data, err = jsontree.Decode(data); err != nil || len(data) == 0 {
		return nil, fault.New(fault.InvalidFormat, "%s is empty or not text", name)
	}
	return data, nil
}

func printVerification(w io.Writer, report *verify.Report) {
	var passed []string
	for _, check := range report.Checks {
		if check.Passed && !check.Warning {
			passed = append(passed, check.Name)
		}
	}
	if len(passed) > 0 {
		fmt.Fprintf(w, "passed   %s\n", strings.Join(passed, ", "))
	}
	for _, check := range report.Checks {
		if !check.Passed {
			fmt.Fprintf(w, "FAILED   %s: %s\n", check.Name, check.Detail)
		} else if check.Warning {
			fmt.Fprintf(w, "warning  %s: %s\n", check.Name, check.Detail)
		}
	}
	if m := report.Mutants; m != nil {
		fmt.Fprintf(w, "mutants  %d of %d killed (%d more broke the contract, %d changed nothing)\n", m.Killed, m.Killed+len(m.Survivors), m.Broken, m.Equivalent)
		for _, survivor := range m.Survivors {
			fmt.Fprintf(w, "         survived: %s\n", survivor.Change)
		}
	}
	if len(report.Imports) > 0 {
		fmt.Fprintf(w, "imports  %s\n", strings.Join(report.Imports, ", "))
	}
	for _, touch := range report.Touches {
		fmt.Fprintf(w, "touches  %s, %s line %d: %s\n", touch.Kind, touch.File, touch.Line, touch.Code)
	}
	fmt.Fprintf(w, "sandbox  %s\n", strings.Join(report.Sandbox.Layers, ", "))
	if len(report.Sandbox.Open) > 0 {
		fmt.Fprintf(w, "         left open: %s\n", strings.Join(report.Sandbox.Open, ", "))
	}
}
