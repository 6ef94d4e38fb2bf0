// Command floor is the least that a client of ComfyUI can do: it opens the
// websocket, posts its prompts all at once, and downloads each picture when told.
//
//	floor URL FOLDER FIRST-COLOUR COUNT
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/coder/websocket"
)

const body = `{"client_id": %q, "prompt": {
	"1": {"class_type": "EmptyImage", "inputs": {"width": 64, "height": 64, "batch_size": 1, "color": %d}},
	"2": {"class_type": "ImageInvert", "inputs": {"image": ["1", 0]}},
	"3": {"class_type": "SaveImage", "inputs": {"images": ["2", 0], "filename_prefix": "%s/tiny"}}}}`

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func content(reply *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return io.ReadAll(reply.Body)
}

func main() {
	url, folder, first, count := os.Args[1], os.Args[2], must(strconv.Atoi(os.Args[3])), must(strconv.Atoi(os.Args[4]))
	ctx, id := context.Background(), fmt.Sprint("floor-", os.Getpid())
	socket, _, err := websocket.Dial(ctx, url+"/ws?clientId="+id, nil) //nolint:bodyclose // the socket owns it
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		for i := range count {
			must(content(http.Post(url+"/prompt", "application/json", strings.NewReader(fmt.Sprintf(body, id, first+i, id)))))
		}
	}()
	for saved := 0; saved < count; {
		var event struct {
			Data struct {
				Output struct{ Images []struct{ Filename string } }
			}
		}
		_, message, err := socket.Read(ctx)
		_ = json.Unmarshal(must(message, err), &event) // other messages have no pictures
		for _, picture := range event.Data.Output.Images {
			data := must(content(http.Get(url + "/view?subfolder=" + id + "&filename=" + picture.Filename)))
			saved += must(1, os.WriteFile(filepath.Join(folder, picture.Filename), data, 0o644))
		}
	}
}
