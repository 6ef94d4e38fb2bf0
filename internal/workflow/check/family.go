package check

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"comfysmith/internal/workflow/graph"
)

// familyMarks are what file names of each family of models carry. The first match
// counts, so a mark that contains another comes before it.
var familyMarks = sync.OnceValue(func() (marks []familyMark) {
	for _, entry := range [][2]string{
		{"Flux 2", `flux[-_. ]?2\b`},
		{"Flux", `flux`},
		{"Wan", `\bwan(\b|\d)`},
		{"Qwen-Image", `qwen[-_ ]?image`},
		{"Hunyuan Video", `hunyuan[-_ ]?video`},
		{"LTX-Video", `\bltx`},
		{"SD3", `\bsd[-_ ]?3`},
		{"SDXL", `sd[-_ ]?xl|\bxl\b|\bpony|illustrious`},
		{"SD 1.5", `sd[-_ ]?v?1[-_. ]?5|\bv1[-_ ]5\b|vae[-_ ]ft[-_ ](mse|ema)`},
	} {
		marks = append(marks, familyMark{entry[0], regexp.MustCompile(entry[1])})
	}
	return marks
})

type familyMark struct {
	family  string
	pattern *regexp.Regexp
}

// Family returns the family of models that a file's name or else its folder
// plainly names, or "".
func Family(file string) string {
	// "juggernautXL" is SDXL, and the text encoder "t5xxl" is not.
	spaced := strings.ToLower(strings.NewReplacer("XXL", "XXL", "XL", " XL ", "_", " ", `\`, "/").Replace(file))
	parts := strings.Split(strings.ReplaceAll(spaced, "  ", " "), "/")
	for _, part := range slices.Backward(parts) {
		for _, mark := range familyMarks() {
			if mark.pattern.MatchString(part) {
				return mark.family
			}
		}
	}
	return ""
}

// BaseFamilies returns the families of the main models that these nodes load, ""
// among them if one is not plain.
func BaseFamilies(nodes []*graph.Node) []string {
	var families []string
	for _, node := range nodes {
		for _, name := range []string{"ckpt_name", "unet_name"} {
			if in := node.Input(name); Filled(in) && node.Live() {
				families = append(families, Family(in.Value.Str()))
			}
		}
	}
	slices.Sort(families)
	return slices.Compact(families)
}

// Suits reports whether a file may go with models of these families. Where a name
// says nothing, it may.
func Suits(file string, bases []string) bool {
	family := Family(file)
	return family == "" || len(bases) == 0 || slices.ContainsFunc(bases, func(base string) bool {
		sharesVAE := family+base == "WanQwen-Image" || family+base == "Qwen-ImageWan"
		return base == "" || base == family || sharesVAE && strings.Contains(strings.ToLower(file), "vae")
	})
}

// families warns of a LoRA, VAE or ControlNet for another family than its model's.
func (c *checker) families() {
	all := sync.OnceValue(func() []string { return BaseFamilies(c.g.Nodes) })
	for _, node := range c.g.Nodes {
		for _, in := range node.Inputs {
			if in.Name != "lora_name" && in.Name != "vae_name" && in.Name != "control_net_name" || !c.needed[node] {
				continue
			}
			file, bases := in.Value.Str(), all()
			if len(bases) > 1 && in.Name == "lora_name" && Family(file) != "" {
				bases = BaseFamilies(c.g.Upstream(node))
			}
			if !Suits(file, bases) {
				c.add(Warning, ModelFamily, node, in.Name, "by its name, %q is made for %s, but the model is %s",
					file, Family(file), strings.Join(bases, " or ")).Fix = "choose a file made for " + bases[0]
			}
		}
	}
}
