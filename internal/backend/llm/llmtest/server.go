package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"comfysmith/internal/backend/llm"
	"comfysmith/internal/base/jsontree"
)

// A Server offers a [Model] on loopback: streamed Chat Completions, streamed
// Anthropic Messages, and embeddings that are bags of words.
type Server struct {
	URL string // the base URL for both wires; it ends in /v1

	model    *Model
	mu       sync.Mutex
	received []Received
}

// Received is one HTTP request as it arrived.
type Received struct {
	Header http.Header
	Body   *jsontree.Value
}

type object = map[string]any

// Serve starts a server that stops with the test.
func Serve(t testing.TB, model *Model) *Server {
	s := &Server{model: model}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.chat(streamOpenAI))
	mux.HandleFunc("POST /v1/messages", s.chat(streamAnthropic))
	mux.HandleFunc("POST /v1/embeddings", s.embed)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Env returns the variables that point comfysmith at the server.
func (s *Server) Env() map[string]string {
	return map[string]string{"OPENAI_BASE_URL": s.URL, "OPENAI_API_KEY": "test-key", "COMFYSMITH_MODEL": "openai:scripted"}
}

// Received returns the requests so far, oldest first.
func (s *Server) Received() []Received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received)
}

func (s *Server) read(r *http.Request) *jsontree.Value {
	data, _ := io.ReadAll(r.Body) // a broken body is recorded as nil, which fails the test's checks
	body, _ := jsontree.Parse(data)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.received = append(s.received, Received{r.Header, body})
	return body
}

func (s *Server) chat(stream func(Turn, llm.Usage) []string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		turn, usage := s.model.take(readRequest(s.read(r)))
		if turn.Err != nil {
			turn.Status, turn.Text = http.StatusBadRequest, turn.Err.Error()
		}
		if turn.Status != 0 {
			w.Header().Set("Retry-After", turn.RetryAfter)
			w.WriteHeader(turn.Status)
			fmt.Fprint(w, encode(object{"error": object{"message": cmp.Or(turn.Text, http.StatusText(turn.Status))}}))
			return
		}
		events := stream(turn, usage)
		if turn.Stall || turn.Cut {
			events = events[:1]
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			fmt.Fprint(w, event, "\n\n")
			_ = http.NewResponseController(w).Flush() // the client may have left
		}
		if turn.Stall {
			<-r.Context().Done()
		}
	}
}

func (s *Server) embed(w http.ResponseWriter, r *http.Request) {
	const dimensions = 64
	data := []object{}
	for i, text := range s.read(r).Get("input").Strings() {
		vector := make([]float32, dimensions)
		for word := range strings.FieldsSeq(strings.ToLower(text)) {
			vector[crc32.ChecksumIEEE([]byte(word))%dimensions]++
		}
		data = append(data, object{"index": i, "embedding": vector})
	}
	fmt.Fprint(w, encode(object{"data": data}))
}

// readRequest reads either wire; their keys do not collide.
func readRequest(body *jsontree.Value) llm.Request {
	request := llm.Request{System: body.Get("system").At(0).Get("text").Str()}
	for _, tool := range body.Get("tools").Items() {
		request.Tools = append(request.Tools, llm.Tool{Name: cmp.Or(tool.Get("function"), tool).Get("name").Str()})
	}
	for _, item := range body.Get("messages").Items() {
		message := llm.Message{Role: item.Get("role").Str(), Text: item.Get("content").Str()}
		switch message.Role {
		case "system":
			request.System = message.Text
			continue
		case "tool":
			message = llm.Message{Role: llm.RoleUser, Results: []llm.ToolResult{{CallID: item.Get("tool_call_id").Str(), Text: message.Text}}}
		}
		for _, call := range item.Get("tool_calls").Items() {
			function := call.Get("function")
			message.Calls = append(message.Calls, llm.ToolCall{ID: call.Get("id").Str(), Name: function.Get("name").Str(), Arguments: function.Get("arguments").Str()})
		}
		for _, block := range item.Get("content").Items() {
			message.Text += block.Get("text").Str()
			switch block.Get("type").Str() {
			case "tool_use":
				message.Calls = append(message.Calls, llm.ToolCall{ID: block.Get("id").Str(), Name: block.Get("name").Str(), Arguments: block.Get("input").String()})
			case "tool_result":
				message.Results = append(message.Results, llm.ToolResult{CallID: block.Get("tool_use_id").Str(), Text: block.Get("content").At(0).Get("text").Str()})
			}
		}
		request.Messages = append(request.Messages, message)
	}
	return request
}

func encode(value any) string {
	data, _ := json.Marshal(value) // maps of plain values always marshal
	return string(data)
}
