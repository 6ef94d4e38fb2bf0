package llm

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"comfysmith/internal/base/fault"
)

// Text returns a model's answer as prose. An empty or cut-off answer is a [BadAnswer].
func Text(ctx context.Context, model Model, request Request) (string, error) {
	response, err := model.Complete(ctx, request)
	if err != nil {
		return "", err
	}
	text := strings.TrimSpace(withoutThinking(response.Text))
	if text == "" {
		return "", fault.New(BadAnswer, "%s gave an empty answer", model.Name())
	}
	if response.Truncated {
		return "", fault.New(BadAnswer, "the answer of %s was cut off at its limit", model.Name())
	}
	return text, nil
}

// JSON returns a model's answer as a T; the prompt must say which JSON it
// wants. If the answer holds none, or accept (which may be nil) objects, the
// model is told why and gets one more try. Use *jsontree.Value, never any, for
// numbers that must stay exact.
func JSON[T any](ctx context.Context, model Model, request Request, accept func(T) error) (T, error) {
	var none T
	var objection error
	for range 2 {
		response, err := model.Complete(ctx, request)
		if err != nil {
			return none, err
		}
		var value T
		value, objection = DecodeJSON[T](response.Text)
		if response.Truncated {
			objection = errors.New("it was cut off at the length limit")
		}
		if objection == nil && accept != nil {
			objection = accept(value)
		}
		if objection == nil {
			return value, nil
		}
		request.Messages = append(slices.Clip(request.Messages), Message{Role: RoleAssistant, Text: response.Text},
			User("That answer cannot be used: "+objection.Error()+". Answer again with only the JSON."))
	}
	return none, fault.New(BadAnswer, "%s did not answer in the form asked for: %w", model.Name(), objection)
}

// DecodeJSON reads the longest JSON object or array in a model's text, so that
// fences and remarks around it do no harm.
func DecodeJSON[T any](text string) (T, error) {
	const maxFalseStarts = 64 // each may scan the rest of the text
	var longest json.RawMessage
	rest := withoutThinking(text)
	for falseStarts := 0; falseStarts < maxFalseStarts; {
		start := strings.IndexAny(rest, "{[")
		if start < 0 {
			break
		}
		var found json.RawMessage
		err := json.NewDecoder(strings.NewReader(rest[start:])).Decode(&found)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			falseStarts++
			// What came before the slip is part of a broken value, not an answer.
			rest = rest[min(len(rest), start+max(1, int(syntax.Offset)-1)):]
			continue
		} else if err != nil {
			break
		}
		if len(found) > len(longest) {
			longest = found
		}
		rest = rest[start+len(found):]
	}
	var value T
	if longest == nil {
		return value, errors.New("it holds no valid JSON")
	}
	err := json.Unmarshal(longest, &value)
	return value, err
}

// withoutThinking drops the reasoning that some local models put before the answer.
func withoutThinking(text string) string {
	if _, answer, ok := strings.Cut(text, "</think>"); ok && strings.HasPrefix(strings.TrimSpace(text), "<think>") {
		return answer
	}
	return text
}
