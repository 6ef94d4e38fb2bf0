package graphtest

import (
	"comfysmith/internal/base/browsertest"
	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/workflow/doc"
)

// A FrontEnd is ComfyUI's own editor, open in Chromium.
type FrontEnd struct{ *browsertest.Browser }

// OpenFrontEnd loads the editor that a real ComfyUI serves. The caller closes it.
func OpenFrontEnd(url string) (*FrontEnd, error) {
	browser, err := browsertest.Launch()
	if err != nil {
		return nil, err
	}
	if err = browser.Goto(url); err == nil {
		err = browser.Wait(`window.app?.vueAppReady && window.LiteGraph.registered_node_types.KSampler && !window.app.extensionManager.spinner`)
	}
	if err == nil { // drawing takes most of the time, and changes no prompt
		err = browser.Eval(`app.canvas.pause_rendering = true; document.body.style.display = "none"`, nil)
	}
	if err != nil {
		browser.Close()
		return nil, err
	}
	return &FrontEnd{browser}, nil
}

// Export opens a document and returns the prompt that the editor would send.
func (f *FrontEnd) Export(d *doc.Document) (*jsontree.Value, error) {
	var text string
	err := f.Eval(`(async () => {
		await app.loadGraphData(`+d.Root.String()+`, true, false, app.extensionManager.workflow.activeWorkflow, {skipAssetScans: true, deferWarnings: true});
		return JSON.stringify((await app.graphToPrompt()).output);
	})()`, &text)
	if err != nil {
		return nil, err
	}
	return jsontree.ParseString(text)
}
