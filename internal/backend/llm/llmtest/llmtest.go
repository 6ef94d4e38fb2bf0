// Package llmtest stands in for a language model: in process as a [Model], or
// on loopback behind both wires with [Serve].
package llmtest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"comfysmith/internal/backend/llm"
	"comfysmith/internal/base/fault"
)

// A Turn is what the model does when it is called.
type Turn struct {
	Text      string
	Calls     []llm.ToolCall
	Truncated bool
	Err       error // the call fails; on the wire as HTTP 400

	// These act only on the wire.
	Status     int    // an HTTP error in place of an answer
	RetryAfter string // its Retry-After header
	Stall      bool   // the answer begins and then goes silent
	Cut        bool   // the answer ends before it is complete
}

// Say is a turn of text.
func Say(text string) Turn { return Turn{Text: text} }

// Call is a turn that calls one tool with JSON arguments.
func Call(tool, arguments string) Turn {
	return Turn{Calls: []llm.ToolCall{{Name: tool, Arguments: arguments}}}
}

// A Model is an [llm.Model] that records what it is asked.
type Model struct {
	answer func(n int, request llm.Request) Turn

	mu       sync.Mutex
	requests []llm.Request
}

// Script returns a model that takes the turns in order and fails after the last.
func Script(turns ...Turn) *Model {
	return &Model{answer: func(n int, _ llm.Request) Turn {
		if n >= len(turns) {
			return Turn{Err: fault.New(llm.Rejected, "the script has no turn %d", n+1)}
		}
		return turns[n]
	}}
}

// Func returns a model that computes each turn, for calls in no fixed order.
func Func(answer func(llm.Request) Turn) *Model {
	return &Model{answer: func(_ int, request llm.Request) Turn { return answer(request) }}
}

// Requests returns what the model has been asked, oldest first.
func (m *Model) Requests() []llm.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Name implements [llm.Model].
func (m *Model) Name() string { return "test:scripted" }

// Complete implements [llm.Model].
func (m *Model) Complete(ctx context.Context, request llm.Request) (*llm.Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	turn, usage := m.take(request)
	if turn.Err != nil {
		return nil, turn.Err
	}
	if request.OnText != nil && turn.Text != "" {
		request.OnText(turn.Text)
	}
	message := llm.Message{Role: llm.RoleAssistant, Text: turn.Text, Calls: turn.Calls}
	return &llm.Response{Message: message, Truncated: turn.Truncated, Usage: usage}, nil
}

// take records a request and returns its turn, counting four bytes a token.
func (m *Model) take(request llm.Request) (Turn, llm.Usage) {
	request.Messages = slices.Clone(request.Messages)
	m.mu.Lock()
	n := len(m.requests)
	m.requests = append(m.requests, request)
	m.mu.Unlock()

	turn := m.answer(n, request)
	turn.Calls = slices.Clone(turn.Calls)
	written := len(turn.Text)
	for i := range turn.Calls {
		turn.Calls[i].ID = fmt.Sprintf("call_%d_%d", n, i)
		written += len(turn.Calls[i].Arguments)
	}
	return turn, llm.Usage{Calls: 1, InputTokens: len(Transcript(request))/4 + 1, OutputTokens: written/4 + 1}
}

// Transcript is all the text of a request, for tests of what a model was shown.
func Transcript(request llm.Request) string {
	lines := []string{request.System}
	for _, message := range request.Messages {
		for _, result := range message.Results {
			lines = append(lines, result.Text)
		}
		lines = append(lines, message.Text)
		for _, call := range message.Calls {
			lines = append(lines, call.Name+" "+call.Arguments)
		}
	}
	return strings.Join(lines, "\n")
}
