package comfy

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"comfysmith/internal/base/jsontree"
)

// A Witness is something that a server holds only in memory. ComfyUI has no boot
// id, so finding a witness again is the evidence that it has not restarted. The
// empty witness proves nothing.
type Witness string

const (
	historyWitness = "history" // the newest finished prompt
	logWitness     = "log"     // the time of the newest log line, where history is empty
)

// HistoryWitness is the witness that a prompt in the server's history makes.
func HistoryWitness(promptID string) Witness { return Witness(historyWitness + ":" + promptID) }

// Witness picks a witness. It fails only if the server cannot be asked at all.
func (c *Client) Witness(ctx context.Context) (Witness, error) {
	newest, err := c.newestRecords(ctx, 1)
	if err != nil {
		return "", err
	}
	if len(newest) > 0 {
		return HistoryWitness(newest[0].Key), nil
	}
	lines, err := c.logLines(ctx)
	if len(lines) == 0 {
		return "", err
	}
	return Witness(logWitness + ":" + lines[len(lines)-1].Get("t").Str()), nil
}

// Remembers reports whether the server has kept its memory since the witness was
// picked: it neither restarted nor had its history cleared. A prompt that is in
// neither queue nor history has then not run.
func (c *Client) Remembers(ctx context.Context, witness Witness) (bool, error) {
	switch kind, value, _ := strings.Cut(string(witness), ":"); kind {
	case historyWitness:
		record, err := c.History(ctx, value)
		return record != nil, err
	case logWitness:
		return c.remembersLogLine(ctx, value)
	}
	return false, nil
}

func (c *Client) remembersLogLine(ctx context.Context, written string) (bool, error) {
	lines, err := c.logLines(ctx)
	at := slices.IndexFunc(lines, func(line *jsontree.Value) bool { return line.Get("t").Str() == written })
	if at < 0 {
		return false, err
	}
	executed := 0
	for _, line := range lines[at+1:] {
		if strings.Contains(line.Get("m").Str(), "Prompt executed in") {
			executed++
		}
	}
	records, err := c.newestRecords(ctx, executed+1)
	return err == nil && len(records) >= executed, err
}

func (c *Client) newestRecords(ctx context.Context, count int) ([]jsontree.RawMember, error) {
	body, err := c.GetBytes(ctx, "/history?max_items="+strconv.Itoa(count))
	if err != nil {
		return nil, err
	}
	records, err := jsontree.SplitObject(string(body))
	if err != nil {
		return nil, c.notComfyUI("/history")
	}
	return records, nil
}

// logLines returns nothing where a gateway hides the log.
func (c *Client) logLines(ctx context.Context) ([]*jsontree.Value, error) {
	reply, err := c.Get(ctx, "/internal/logs/raw")
	if Unreachable(err) || ctx.Err() != nil {
		return nil, err
	}
	return reply.Get("entries").Items(), nil
}
