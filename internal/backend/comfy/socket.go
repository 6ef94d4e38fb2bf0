package comfy

import (
	"context"
	"errors"
	"io"

	"github.com/coder/websocket"
	"github.com/google/uuid"

	"comfysmith/internal/base/fault"
	"comfysmith/internal/base/jsontree"
)

// An Event is one text frame of the websocket.
type Event struct {
	Type string // "executing", "progress", "executed", ...
	Data *jsontree.Value
}

// PromptID returns the prompt that the event is about, if any.
func (e Event) PromptID() string { return e.Data.Get("prompt_id").Str() }

// Finished reports whether the event says that its prompt is now in history.
// The earlier execution_success does not: history is written after it.
func (e Event) Finished() bool {
	return e.Type == "executing" && e.Data.Get("node").IsNull() && e.PromptID() != ""
}

// A Socket receives the events of the prompts submitted with its ClientID, and
// broadcasts. There is no replay, so it is opened before submitting.
type Socket struct {
	ClientID string
	conn     *websocket.Conn
}

// Listen opens a socket under a new client id: with a reused one, the closing of
// the older socket would silence this one.
func (c *Client) Listen(ctx context.Context) (*Socket, error) {
	id := uuid.NewString()
	dial, cancel := context.WithTimeout(ctx, 2*dialTimeout)
	defer cancel()
	//nolint:bodyclose // the connection owns the body
	conn, response, err := websocket.Dial(dial, c.address("/ws?clientId="+id), &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: c.header})
	c.log.Debug("comfyui", "websocket", c.base+"/ws", "open", err == nil)
	switch {
	case err == nil:
		conn.SetReadLimit(maxReply)
		return &Socket{id, conn}, nil
	case response != nil:
		return nil, fault.New(ServerError, "the websocket at %s/ws answered %s", c.base, response.Status)
	}
	return nil, c.unreachable(ctx, err)
}

// Next waits for an event, skipping previews. After an error the socket is closed.
func (s *Socket) Next(ctx context.Context) (Event, error) {
	for {
		kind, frame, err := s.conn.Reader(ctx)
		if err != nil {
			return Event{}, err
		}
		if kind != websocket.MessageText {
			if _, err := io.Copy(io.Discard, frame); err != nil {
				return Event{}, err
			}
			continue
		}
		text, err := io.ReadAll(frame)
		if err != nil {
			return Event{}, errors.Join(err, s.Close())
		}
		if message, _ := jsontree.Parse(text); message.Get("type").Str() != "" {
			return Event{message.Get("type").Str(), message.Get("data")}, nil
		}
	}
}

// Close ends the connection without waiting for the server.
func (s *Socket) Close() error { return s.conn.CloseNow() }
