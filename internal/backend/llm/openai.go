package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"comfysmith/internal/base/fault"
)

func (e Endpoint) openAIClient(client *http.Client) *openai.Client {
	config := openai.DefaultConfig(e.Key)
	config.BaseURL, config.HTTPClient = strings.TrimRight(e.BaseURL, "/"), client
	config.EmptyMessagesLimit = math.MaxInt32 // busy providers send keep-alives for minutes
	return openai.NewClientWithConfig(config)
}

func (e Endpoint) completeOpenAI(ctx context.Context, client *http.Client, request Request) (*Response, error) {
	wire := e.openAIRequest(request)
	if err := openai.NewReasoningValidator().Validate(wire); err != nil {
		return nil, fault.New(BadSettings, "it cannot do this over Chat Completions: %w", err).WithHint("choose another model")
	}
	stream, err := e.openAIClient(client).CreateChatCompletionStream(ctx, wire)
	if err != nil {
		return nil, err
	}
	defer stream.Close()

	var response Response
	var text, reasoning strings.Builder
	var finish openai.FinishReason
	slots := map[int]int{} // the stream's index of a call to ours
	for {
		line, err := stream.RecvRaw()
		if errors.Is(err, io.EOF) {
			break
		}
		var chunk openai.ChatCompletionStreamResponse
		var routed struct { // OpenRouter's name for reasoning_content
			Choices []struct{ Delta struct{ Reasoning string } }
		}
		if err := cmp.Or(err, json.Unmarshal(line, &chunk), json.Unmarshal(line, &routed)); err != nil {
			return nil, err
		}
		if used := chunk.Usage; used != nil {
			response.Usage = Usage{InputTokens: used.PromptTokens, OutputTokens: used.CompletionTokens}
			if used.PromptTokensDetails != nil {
				response.Usage.CachedTokens = used.PromptTokensDetails.CachedTokens
			}
		}
		for i, choice := range chunk.Choices {
			finish = cmp.Or(choice.FinishReason, finish)
			reasoning.WriteString(cmp.Or(choice.Delta.ReasoningContent, routed.Choices[i].Delta.Reasoning))
			if piece := choice.Delta.Content + choice.Delta.Refusal; piece != "" {
				text.WriteString(piece)
				request.OnText(piece)
			}
			for _, piece := range choice.Delta.ToolCalls {
				response.Calls = extendCalls(response.Calls, slots, piece)
			}
		}
	}
	response.Text, response.reasoning = text.String(), reasoning.String()
	return &response, response.endedBy(string(finish))
}

// extendCalls adds a streamed piece to its call. Some servers give every call
// the same index or none, so a new id also starts a new call.
func extendCalls(calls []ToolCall, slots map[int]int, piece openai.ToolCall) []ToolCall {
	index := 0
	if piece.Index != nil {
		index = *piece.Index
	}
	slot, known := slots[index]
	if !known || (piece.ID != "" && piece.ID != calls[slot].ID) {
		slot, slots[index] = len(calls), len(calls)
		calls = append(calls, ToolCall{ID: piece.ID})
	}
	calls[slot].Name = cmp.Or(calls[slot].Name, piece.Function.Name)
	calls[slot].Arguments += piece.Function.Arguments
	return calls
}

//nolint:staticcheck // max_tokens is the only limit that DeepSeek and local servers read
func (e Endpoint) openAIRequest(request Request) openai.ChatCompletionRequest {
	wire := openai.ChatCompletionRequest{
		Model: e.Model, MaxTokens: request.MaxTokens, ReasoningEffort: e.Effort,
		StreamOptions: &openai.StreamOptions{IncludeUsage: true},
	}
	// OpenAI's reasoning models take only the newer field, which others ignore.
	if errors.Is(openai.NewReasoningValidator().Validate(wire), openai.ErrReasoningModelMaxTokensDeprecated) {
		wire.MaxTokens, wire.MaxCompletionTokens = 0, request.MaxTokens
	}
	// From 5.4 on they take tools on this wire only with reasoning off.
	if recent, _ := regexp.MatchString(`^gpt-(5\.[4-9]|[6-9])`, e.Model); recent && len(request.Tools) > 0 {
		wire.ReasoningEffort = openai.ReasoningEffortNone
	}
	if request.System != "" {
		wire.Messages = append(wire.Messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleSystem, Content: request.System})
	}
	for _, message := range request.Messages {
		for _, result := range message.Results {
			wire.Messages = append(wire.Messages, openai.ChatCompletionMessage{
				Role: openai.ChatMessageRoleTool, ToolCallID: result.CallID, Content: cmp.Or(result.Text, emptyText),
			})
		}
		turn := openai.ChatCompletionMessage{Role: message.Role, Content: message.Text, ReasoningContent: message.reasoning}
		for _, call := range message.Calls {
			turn.ToolCalls = append(turn.ToolCalls, openai.ToolCall{
				ID: call.ID, Type: openai.ToolTypeFunction,
				Function: openai.FunctionCall{Name: call.Name, Arguments: string(call.sendableArguments())},
			})
		}
		if len(message.Calls)+len(message.Results) == 0 {
			turn.Content = cmp.Or(turn.Content, emptyText)
		}
		if turn.Content != "" || len(turn.ToolCalls) > 0 {
			wire.Messages = append(wire.Messages, turn)
		}
	}
	for _, tool := range request.Tools {
		wire.Tools = append(wire.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{
			Name: tool.Name, Description: tool.Description, Parameters: tool.Schema,
		}})
	}
	return wire
}

// emptyText stands in for an empty turn, which both wires refuse.
const emptyText = "(nothing)"

// sendableArguments replaces broken arguments, for which servers would refuse
// the whole conversation.
func (c ToolCall) sendableArguments() json.RawMessage {
	if !json.Valid([]byte(c.Arguments)) || !strings.HasPrefix(strings.TrimSpace(c.Arguments), "{") {
		return json.RawMessage("{}")
	}
	return json.RawMessage(c.Arguments)
}

// Embed implements [Embedder].
func (e Endpoint) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	const batchSize = 128
	vectors := make([][]float32, 0, len(texts))
	for batch := range slices.Chunk(texts, batchSize) {
		err := e.call(ctx, func(ctx context.Context, client *http.Client) error {
			answer, err := e.openAIClient(client).CreateEmbeddings(ctx, openai.EmbeddingRequestStrings{Input: batch, Model: openai.EmbeddingModel(e.Model)})
			if err != nil {
				return err
			}
			if len(answer.Data) != len(batch) {
				return fault.New(BadAnswer, "it returned %d vectors for %d texts", len(answer.Data), len(batch))
			}
			slices.SortStableFunc(answer.Data, func(a, b openai.Embedding) int { return a.Index - b.Index })
			for _, item := range answer.Data {
				vectors = append(vectors, item.Embedding)
				if len(item.Embedding) == 0 || len(item.Embedding) != len(vectors[0]) {
					return fault.New(BadAnswer, "its vectors are empty or differ in length")
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return vectors, nil
}
