package llmtest

import (
	"slices"

	"comfysmith/internal/backend/llm"
)

// pieces splits text as a stream does.
func pieces(text string) []string {
	var all []string
	for piece := range slices.Chunk([]rune(text), 16) {
		all = append(all, string(piece))
	}
	return all
}

// stopReason picks a wire's word for how the turn ended.
func (t Turn) stopReason(finished, calling, truncated string) string {
	switch {
	case t.Truncated:
		return truncated
	case len(t.Calls) > 0:
		return calling
	}
	return finished
}

func streamOpenAI(turn Turn, usage llm.Usage) []string {
	var events []string
	send := func(choice object) { events = append(events, "data: "+encode(object{"choices": []object{choice}})) }
	send(object{"delta": object{"role": "assistant"}})
	for _, piece := range pieces(turn.Text) {
		send(object{"delta": object{"content": piece}})
	}
	for i, call := range turn.Calls {
		send(object{"delta": object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name}}}}})
		for _, piece := range pieces(call.Arguments) {
			send(object{"delta": object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}})
		}
	}
	send(object{"delta": object{}, "finish_reason": turn.stopReason("stop", "tool_calls", "length")})
	counts := object{"prompt_tokens": usage.InputTokens, "completion_tokens": usage.OutputTokens}
	return append(events, "data: "+encode(object{"choices": []object{}, "usage": counts}), "data: [DONE]")
}

func streamAnthropic(turn Turn, usage llm.Usage) []string {
	var events []string
	send := func(kind string, event object) {
		event["type"] = kind
		events = append(events, "event: "+kind+"\ndata: "+encode(event))
	}
	index := 0
	block := func(start object, deltaType, field, content string) {
		send("content_block_start", object{"index": index, "content_block": start})
		for _, piece := range pieces(content) {
			send("content_block_delta", object{"index": index, "delta": object{"type": deltaType, field: piece}})
		}
		send("content_block_stop", object{"index": index})
		index++
	}
	send("message_start", object{"message": object{"role": "assistant", "content": []object{}, "usage": object{"input_tokens": usage.InputTokens}}})
	if turn.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", turn.Text)
	}
	for _, call := range turn.Calls {
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Arguments)
	}
	send("message_delta", object{
		"delta": object{"stop_reason": turn.stopReason("end_turn", "tool_use", "max_tokens")},
		"usage": object{"output_tokens": usage.OutputTokens},
	})
	send("message_stop", object{})
	return events
}
