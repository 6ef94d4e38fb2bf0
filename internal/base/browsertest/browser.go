// Package browsertest drives the Chromium on the PATH over its DevTools protocol.
// Tests use [Open] and a [Page], which acts as a person would; other programs use
// [Launch] and a [Browser], which returns errors.
package browsertest

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// ErrNoChromium says that there is no browser to drive.
var ErrNoChromium = errors.New("needs Chromium or Chrome on the PATH")

// Patience is the longest wait for the browser or for something on a page.
const Patience = 2 * time.Minute

// A Browser is a headless Chromium with one tab. It is for one goroutine.
type Browser struct {
	// Exceptions are those that the tab's scripts threw and did not catch.
	Exceptions []string

	process *exec.Cmd
	profile string
	socket  *websocket.Conn
	session string
	calls   int
}

// Launch starts a browser with an empty profile, in which no host name resolves
// but localhost.
func Launch() (*Browser, error) {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			b := &Browser{}
			if err := b.start(path); err != nil {
				b.Close()
				return nil, fmt.Errorf("starting %s: %w", path, err)
			}
			return b, nil
		}
	}
	return nil, ErrNoChromium
}

func (b *Browser) start(path string) (err error) {
	if b.profile, err = os.MkdirTemp("", "comfysmith-browser-"); err != nil {
		return err
	}
	// Chromium's own sandbox does not start as root or in most containers.
	process := exec.Command(path, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
		"--no-first-run", "--disable-background-networking", "--no-proxy-server", "--lang=en-US",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
		"--remote-debugging-port=0", "--user-data-dir="+b.profile, "about:blank")
	stderr, err := process.StderrPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	b.process = process
	var address, said string
	for lines := bufio.NewScanner(stderr); address == "" && lines.Scan(); {
		said += lines.Text() + "\n"
		_, address, _ = strings.Cut(lines.Text(), "DevTools listening on ")
	}
	if address == "" {
		return errors.New(said)
	}
	go func() { _, _ = io.Copy(io.Discard, stderr) }()

	if b.socket, _, err = websocket.Dial(context.Background(), address, nil); err != nil { //nolint:bodyclose // the library closes it
		return err
	}
	b.socket.SetReadLimit(-1)
	var tab struct{ TargetID, SessionID string }
	if err := b.Call("Target.createTarget", Params{"url": "about:blank"}, &tab); err != nil {
		return err
	}
	if err := b.Call("Target.attachToTarget", Params{"targetId": tab.TargetID, "flatten": true}, &tab); err != nil {
		return err
	}
	b.session = tab.SessionID
	return errors.Join(b.Call("Runtime.enable", nil, nil), b.Resize(1280, 800))
}

// Close ends the browser and deletes its profile.
func (b *Browser) Close() {
	if b.socket != nil {
		b.session = ""
		_ = b.Call("Browser.close", nil, nil) // it may hang up before it answers
		_ = b.socket.CloseNow()
	}
	if b.process != nil {
		kill := time.AfterFunc(10*time.Second, func() { _ = b.process.Process.Kill() })
		_ = b.process.Wait()
		kill.Stop()
	}
	_ = os.RemoveAll(b.profile)
}

// Params are the arguments of a DevTools method.
type Params = map[string]any

type exception struct {
	Text      string
	Exception struct{ Description string }
}

func (e *exception) Error() string { return e.Text + " " + e.Exception.Description }

// Call calls a DevTools method on the tab. The result may be nil.
func (b *Browser) Call(method string, params Params, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	b.calls++
	request := struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  Params `json:"params,omitempty"`
	}{b.calls, b.session, method, params}
	if err := wsjson.Write(ctx, b.socket, request); err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	for {
		var message struct {
			ID     int
			Result json.RawMessage
			Error  *struct{ Message string }
			Params struct{ ExceptionDetails *exception }
		}
		switch err := wsjson.Read(ctx, b.socket, &message); {
		case err != nil:
			return fmt.Errorf("%s: %w", method, err)
		case message.Params.ExceptionDetails != nil:
			b.Exceptions = append(b.Exceptions, message.Params.ExceptionDetails.Error())
		case message.ID != request.ID:
		case message.Error != nil:
			return fmt.Errorf("%s: %s", method, message.Error.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(message.Result, result)
		}
	}
}

// Goto starts to load a page. Follow it with [Browser.Wait].
func (b *Browser) Goto(url string) error {
	var answer struct{ ErrorText string }
	if err := b.Call("Page.navigate", Params{"url": url}, &answer); err != nil || answer.ErrorText == "" {
		return err
	}
	return fmt.Errorf("opening %s: %s", url, answer.ErrorText)
}

// Eval evaluates JavaScript, awaits it if it is a promise, and decodes its value
// into result, which may be nil.
func (b *Browser) Eval(script string, result any) error {
	var answer struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails *exception
	}
	if err := b.Call("Runtime.evaluate", Params{"expression": script, "awaitPromise": true, "returnByValue": result != nil}, &answer); err != nil {
		return err
	}
	if answer.ExceptionDetails != nil {
		return answer.ExceptionDetails
	}
	if result == nil || answer.Result.Value == nil {
		return nil
	}
	return json.Unmarshal(answer.Result.Value, result)
}

// Wait returns once a JavaScript expression is truthy. Until then it may throw.
func (b *Browser) Wait(condition string) error {
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		var met bool
		err := b.Eval("(async () => Boolean(await ("+condition+")))()", &met)
		if met {
			return nil
		}
		if time.Since(began) > Patience {
			return errors.Join(fmt.Errorf("never true: %s", condition), err)
		}
	}
}

// Resize sets the size of the tab's viewport.
func (b *Browser) Resize(width, height int) error {
	return b.Call("Emulation.setDeviceMetricsOverride", Params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// Screenshot returns the viewport as a PNG.
func (b *Browser) Screenshot() ([]byte, error) {
	var answer struct{ Data []byte }
	err := b.Call("Page.captureScreenshot", nil, &answer)
	return answer.Data, err
}
