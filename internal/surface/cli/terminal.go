package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"

	"comfysmith/internal/base/consent"
)

// terminal records which standard streams a person is at.
type terminal struct{ stdin, stdout, stderr bool }

func detectTerminal() terminal {
	is := func(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
	return terminal{is(os.Stdin), is(os.Stdout), is(os.Stderr)}
}

// interactive reports whether a question can be asked and answered.
func (a *app) interactive() bool { return a.terminal.stdin && a.terminal.stderr }

// prompt asks on stderr and returns the line typed, without surrounding space.
func (a *app) prompt(ctx context.Context, question string) (string, error) {
	fmt.Fprint(printable{a.stderr}, question+" ")
	typed := make(chan string, 1)
	go func() {
		line, _ := a.stdin.ReadString('\n') // the end of input is an empty answer
		typed <- strings.TrimSpace(line)
	}()
	select {
	case line := <-typed:
		return line, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// consent returns the way to ask the person: not at all if they agreed with a
// flag, else on the terminal, and nil where there is none.
func (a *app) consent(agreed bool) consent.Func {
	if agreed {
		return consent.Given
	}
	if !a.interactive() {
		return nil
	}
	return func(ctx context.Context, request consent.Request) (bool, error) {
		for _, line := range request.Details {
			fmt.Fprintln(printable{a.stderr}, "  "+line)
		}
		reply, err := a.prompt(ctx, request.Question+" [y/N]")
		return strings.EqualFold(reply, "y") || strings.EqualFold(reply, "yes"), err
	}
}

// printable drops control characters, so that a title or a model's reply cannot
// move the cursor or recolour the terminal.
type printable struct{ w io.Writer }

func (p printable) Write(text []byte) (int, error) {
	_, err := p.w.Write(bytes.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text))
	return len(text), err
}
