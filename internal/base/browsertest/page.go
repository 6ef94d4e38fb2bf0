package browsertest

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

//go:embed person.js
var person string

// A Page is a browser's tab in a test, which fails when a step does. Controls are
// found as a person finds them, by their text or label, also in shadow trees; each
// step waits until its control is visible and enabled.
type Page struct {
	Browser *Browser
	t       testing.TB
}

// Open starts a browser that ends with the test, or skips the test if there is none.
func Open(t testing.TB, url string) *Page {
	t.Helper()
	browser, err := Launch()
	if errors.Is(err, ErrNoChromium) {
		t.Skip(err)
	}
	p := &Page{browser, t}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(browser.Close)
	p.must(browser.Call("Page.enable", nil, nil))
	p.must(browser.Call("Page.addScriptToEvaluateOnNewDocument", Params{"source": person}, nil))
	p.Goto(url)
	return p
}

func (p *Page) must(err error) {
	p.t.Helper()
	if err != nil {
		var text string
		_ = p.Browser.Eval("person.text()", &text) // only to explain the failure
		p.Shoot("failed-" + filepath.Base(p.t.Name()))
		p.t.Fatalf("%v\nexceptions: %q\nthe page says: %s", err, p.Browser.Exceptions, text)
	}
}

// Quote writes a Go value as a JavaScript literal.
func Quote(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Goto loads a page.
func (p *Page) Goto(url string) {
	p.t.Helper()
	p.must(p.Browser.Goto(url))
	p.Wait(`document.readyState === "complete"`)
}

// Reload loads the page again.
func (p *Page) Reload() {
	p.t.Helper()
	p.Eval("window.stale = true", nil)
	p.must(p.Browser.Call("Page.reload", nil, nil))
	p.Wait(`!window.stale && document.readyState === "complete"`)
}

// Eval is [Browser.Eval].
func (p *Page) Eval(script string, result any) {
	p.t.Helper()
	p.must(p.Browser.Eval(script, result))
}

// Wait is [Browser.Wait]. The condition may use person.all(selector), which also
// looks into shadow trees.
func (p *Page) Wait(condition string) {
	p.t.Helper()
	p.must(p.Browser.Wait(condition))
}

// See waits until the page shows a text.
func (p *Page) See(text string) {
	p.t.Helper()
	p.Wait("person.text().includes(" + Quote(text) + ")")
}

// Click clicks the button, link or other control with this name, with the mouse.
func (p *Page) Click(name string) {
	p.t.Helper()
	const tries = 10
	for range tries {
		p.Wait("person.aim(" + Quote(name) + ")")
		var at struct{ X, Y float64 }
		p.Eval("person.aimed", &at)
		for _, step := range []string{"mousePressed", "mouseReleased"} {
			p.must(p.Browser.Call("Input.dispatchMouseEvent", Params{"type": step, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1}, nil))
		}
		var missed bool
		if _ = p.Browser.Eval("Boolean(person.target)", &missed); !missed { // it fails if the click left the page
			return
		}
	}
	p.must(fmt.Errorf("no click reached %q", name))
}

// Fill replaces the text of the field with this label, or picks a list's option.
func (p *Page) Fill(label, text string) {
	p.t.Helper()
	p.Wait("person.field(" + Quote(label) + ")")
	var picked bool
	p.Eval(fmt.Sprintf("person.begin(%s, %s)", Quote(label), Quote(text)), &picked)
	if !picked {
		p.must(p.Browser.Call("Input.insertText", Params{"text": text}, nil))
	}
}

// Press presses Enter, Tab, Escape, ArrowLeft or ArrowRight.
func (p *Page) Press(key string) {
	p.t.Helper()
	codes := map[string]int{"Enter": 13, "Tab": 9, "Escape": 27, "ArrowLeft": 37, "ArrowRight": 39}
	down := Params{"type": "keyDown", "key": key, "code": key, "windowsVirtualKeyCode": codes[key]}
	if key == "Enter" {
		down["text"] = "\r"
	}
	p.must(p.Browser.Call("Input.dispatchKeyEvent", down, nil))
	p.must(p.Browser.Call("Input.dispatchKeyEvent", Params{"type": "keyUp", "key": key, "code": key, "windowsVirtualKeyCode": codes[key]}, nil))
}

// Choose picks files in the file field with this label.
func (p *Page) Choose(label string, paths ...string) {
	p.t.Helper()
	field := "person.field(" + Quote(label) + ")"
	p.Wait(field)
	var found struct{ Result struct{ ObjectID string } }
	p.must(p.Browser.Call("Runtime.evaluate", Params{"expression": field}, &found))
	p.must(p.Browser.Call("DOM.setFileInputFiles", Params{"objectId": found.Result.ObjectID, "files": paths}, nil))
}

// Shoot saves a screenshot as NAME.png in the folder COMFYSMITH_SCREENSHOTS, and
// does nothing if that is not set.
func (p *Page) Shoot(name string) {
	p.t.Helper()
	dir := os.Getenv("COMFYSMITH_SCREENSHOTS")
	if dir == "" {
		return
	}
	picture, err := p.Browser.Screenshot()
	if err = errors.Join(err, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o644)); err != nil {
		p.t.Error(err)
	}
}
