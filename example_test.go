package comfysmith_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"comfysmith"
)

func ExampleClient_Check() {
	client := comfysmith.New(comfysmith.Options{})
	defer client.Close()
	report, err := client.Check(context.Background(), []byte(`{
		"1": {"class_type": "EmptyImage", "inputs": {"width": 0, "height": 64, "batch_size": 1, "color": 0}},
		"2": {"class_type": "PreviewImage", "inputs": {"images": ["1", 0]}}}`))
	if err != nil {
		log.Panic(err)
	}
	for _, problem := range report.Problems {
		fmt.Println(report.OK, problem.Code, problem.Node, problem.Input)
	}
	// Output: false out_of_range 1 width
}

func ExampleClient_Convert() {
	client := comfysmith.New(comfysmith.Options{})
	defer client.Close()
	editor, _ := os.ReadFile("examples/poster.json")
	prompt, warnings, err := client.Convert(context.Background(), editor, comfysmith.API)
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%.45s\n%d warnings\n", prompt, len(warnings))
	// Output:
	// {
	//   "1": {
	//     "inputs": {
	//       "width": 768
	// 0 warnings
}

func ExampleClient_Debug() {
	client := comfysmith.New(comfysmith.Options{NoModel: true})
	defer client.Close()
	broken, _ := os.ReadFile("examples/broken.json")
	for event, err := range client.Debug(context.Background(), broken, comfysmith.DebugOptions{}) {
		switch {
		case err != nil:
			log.Panic(err)
		case event.Change != nil:
			fmt.Println(strings.TrimSpace("mended " + event.Change.Node + " " + event.Change.Input))
		case event.Result != nil:
			fmt.Println(event.Result.Status)
		}
	}
	// Unordered output:
	// mended 1 width
	// mended 5 resize_source
	// mended 6 blur_radius
	// mended 7 image
	// mended 7 upscale_method
	// mended 9 images
	// mended 11
	// fixed
}

func ExampleClient_Run() {
	client := comfysmith.New(comfysmith.Options{})
	defer client.Close()
	poster, _ := os.ReadFile("examples/poster.json")
	outputs, _ := os.MkdirTemp("", "outputs")
	defer os.RemoveAll(outputs)
	run, err := client.Run(context.Background(), poster, comfysmith.RunOptions{
		Args:      map[string]any{"text": "Open day", "seed": uint64(18446744073709551615)},
		JobID:     "poster-1",
		OutputDir: outputs,
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(run.Status, len(run.Files), run.Seeds["seed"])
	// Output: success 1 18446744073709551615
}
