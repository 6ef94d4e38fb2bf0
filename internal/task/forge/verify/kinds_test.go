package verify

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// classic returns a node with these declarations. The function is its parameters, a
// colon and its body; lines after a blank one are further members of the class.
func classic(inputs, outputs, function string) *Node {
	function, members, _ := strings.Cut(function, "\n\n")
	parameters, body, _ := strings.Cut(function, ": ")
	if !strings.Contains(inputs, "'required'") {
		inputs = "{'required': " + inputs + "}"
	}
	return Source("import math, random, time, torch, numpy as np\nF = torch.nn.functional\nclass N:\n FUNCTION = 'f'\n RETURN_TYPES = " + outputs +
		"\n " + strings.ReplaceAll(members, "\n", "\n ") + "\n @classmethod\n def INPUT_TYPES(cls): return " + inputs +
		"\n def f(self, " + parameters + "):\n  " + strings.ReplaceAll(body, "\n", "\n  ") + "\nNODE_CLASS_MAPPINGS = {'N': N}\n")
}

// fails checks that the named check is among those that fail; "" is none.
func fails(t *testing.T, report *Report, name string) {
	t.Helper()
	failed := report.Checks.Failed()
	if report.OK != (name == "") || (name != "" && !slices.ContainsFunc(failed, func(c Check) bool { return c.Name == name })) {
		t.Errorf("want %q to fail, got ok %v:\n%s", name, report.OK, failed)
	}
}

// Each group is an interface, and pairs of the check that must fail and a function.
func TestNodesOfEveryTypeWithoutASpec(t *testing.T) {
	const (
		mask   = "{'m': ('MASK',), 'r': ('INT', {'default': 2, 'min': 0, 'max': 32})}"
		image  = "{'i': ('IMAGE',)}"
		latent = "{'a': ('LATENT',), 'b': ('LATENT',)}"
		audio  = "{'a': ('AUDIO',), 's': ('FLOAT', {'default': 0.5, 'min': 0.0, 'max': 10.0})}"
		text   = "{'t': ('STRING', {'multiline': True})}"
		frames = "{'n': ('INT', {'default': 30}), 'fps': ('INT', {'default': 24, 'min': 1, 'max': 120})}"
		seeded = "{'i': ('IMAGE',), 'seed': ('INT', {'default': 0, 'min': 0, 'max': 0xffffffffffffffff})}"
	)
	for _, group := range []struct {
		inputs, outputs string
		nodes           [][2]string
	}{
		{mask, "('MASK',)", [][2]string{
			{"", "m, r: return (F.max_pool2d(m[:, None], 2 * r + 1, 1, r)[:, 0],)"},
			{"", "m, r: import scipy.ndimage as n\nreturn (torch.from_numpy(np.stack([n.grey_dilation(x, 2 * r + 1) for x in m.numpy()])),)"},
			{"", "m, r: return (F.avg_pool2d(F.pad(m[:, None], [r] * 4, 'reflect'), 2 * r + 1, 1)[:, 0],)"},
			{"rank", "m, r: return (F.max_pool2d(m[:, None], 2 * r + 1, 1, r).squeeze(),)"},
			{"dtype", "m, r: return ((m > 0.5).to(torch.uint8),)"},
			{"range", "m, r: return ((m > 0.5) * 255.0,)"},
			{"parameter limits", "m, r: return (F.max_pool2d(m[:, None], r, 1)[:, 0],)"},
			{"finite values", "m, r: return (m / m.max(),)"},
			{"inputs unmodified", "m, r: m.numpy()[:, :r] = 0\nreturn (m,)"},
			{"inputs unmodified", "m, r: return (m.unsqueeze_(1)[:, 0],)"},
			{"inputs unmodified", "m, r: return (m.clamp_(0, 1).mul_(0.99995),)"},
			{"batches", "m, r: return (m * float(m.mean((1, 2))),)"},
			{"output types", "m, r: return"},
			{"output types", "m, r: return m"},
		}},
		{"{'m': ('MASK',)}", "('INT', 'INT', 'FLOAT', 'BOOLEAN')", [][2]string{
			{"", "m: ys = m[0].gt(0.5).any(1).nonzero()\nreturn (int(ys.min()), int(ys.max()), float(m.mean()), True) if len(ys) else (0, 0, 0.0, False)"},
			{"runs", "m: ys = m[0].gt(0.5).any(1).nonzero()\nreturn (int(ys.min()), int(ys.max()), float(m.mean()), True)"},
			{"output types", "m: return (0, 0, 0.0)"},
			{"output types", "m: return (0, m.numpy().argmax(), 0.0, True)"},
			{"output types", "m: return (0, m.shape[1] / 2, 0.0, True)"},
			{"output types", "m: return (0, 0, m.mean(), True)"},
			{"output types", "m: return (0, 0, 0.0, m.any())"},
			{"finite values", "m: return (0, 0, float(m[m > 0.5].mean()), True)"},
		}},
		{image, "('IMAGE',)", [][2]string{
			{"", "i: return (F.avg_pool2d(i.movedim(3, 1), 2).movedim(1, 3),)"},
			{"", "i: return (i[1:] if len(i) > 1 else i,)"},
			{"", "i: from PIL import Image, ImageOps\nreturn (torch.stack([torch.from_numpy(np.array(ImageOps.mirror(Image.fromarray((x.numpy() * 255).astype('uint8'))))) for x in i]) / 255,)"},
			{"", "i: print('working')\nreturn {'ui': {'text': ['done']}, 'result': (1 - i,)}"},
			{"", "i: return (torch.rand_like(i),)\n\nIS_CHANGED = classmethod(lambda cls, **_: math.nan)"},
			{"", "i: if i.shape[1] % 8 or i.shape[2] % 8: raise ValueError('the sides must be multiples of 8')\nreturn (i,)"},
			{"rank", "i: return (i.movedim(3, 1),)"},
			{"rank", "i: return (i.mean(3),)"},
			{"dtype", "i: return (i.half(),)"},
			{"repeatable", "i: return (i * random.random(),)"},
			{"repeatable", "i: return (i * (time.time() * 997 % 1),)"},
			{"repeatable", "i: self.last = (i + getattr(self, 'last', 0 * i).mean()) / 2\nreturn (self.last,)"},
			{"repeatable", "i: N.calls = getattr(N, 'calls', 0) + 1\nreturn (i if N.calls < 4 else i / 2,)"},
			{"odd sizes", "i: b, h, w, c = i.shape\nreturn (i.reshape(b, h // 2, 2, w // 2, 2, c).mean((2, 4)),)"},
			{"runs", "i: return (i.cuda(),)"},
			{"runs", "image: return (image,)"},
		}},
		{seeded, "('IMAGE',)", [][2]string{
			{"", "i, seed: return (i * torch.rand(i.shape, generator=torch.Generator().manual_seed(seed)),)"},
			{"parameter limits", "i, seed: np.random.seed(seed)\nreturn (i * np.random.rand(),)"},
		}},
		{"{'required': {'i': ('IMAGE',), 'how': (['in', 'out'],)}, 'optional': {'m': ('MASK',)}}", "('IMAGE', 'MASK')", [][2]string{
			{"", "i, how, m=None: m = torch.ones(i.shape[:3]) if m is None else m\nreturn (i * m[..., None], m)"},
			{"runs", "i, how, m: return (i * m[..., None], m)"},
			{"rank", "i, how, m=None: return (i[..., 0], i)"},
			{"output types", "i, how, m=None: if how == 'in': return (i, i[..., 0])"},
		}},
		{latent, "('LATENT',)", [][2]string{
			{"", "a, b: return ({**a, 'samples': torch.cat([a['samples'], b['samples']])},)"},
			{"", "a, b: return ({'samples': 40 * a['samples']},)"},
			{"output types", "a, b: return (a['samples'] + b['samples'],)"},
			{"inputs unmodified", "a, b: out = a.copy()\nout['samples'] += b['samples']\nreturn (out,)"},
			{"inputs unmodified", "a, b: b.pop('noise_mask', None)\nreturn (a,)"},
			{"finite values", "a, b: return ({**a, 'samples': a['samples'].sqrt()},)"},
			{"rank", "a, b: return ({'samples': a['samples'].mean(0)},)"},
		}},
		{audio, "('AUDIO',)", [][2]string{
			{"", "a, s: return ({**a, 'waveform': F.pad(a['waveform'], (int(s * a['sample_rate']), 0))},)"},
			{"", "a, s: return ({**a, 'waveform': a['waveform'] * s},)"},
			{"", "a, s: return ({**a, 'waveform': a['waveform'][..., int(s * a['sample_rate']):]},)"},
			{"output types", "a, s: return ({'waveform': a['waveform']},)"},
			{"output types", "a, s: return ({**a, 'sample_rate': a['sample_rate'] / 2},)"},
			{"rank", "a, s: return ({**a, 'waveform': a['waveform'].mean(1)},)"},
			{"finite values", "a, s: return ({**a, 'waveform': a['waveform'] / a['waveform'].abs().max()},)"},
			{"inputs unmodified", "a, s: a['waveform'][..., :9] *= s\nreturn (a,)"},
		}},
		{text, "('STRING',)", [][2]string{
			{"", "t: return (','.join(sorted(set(t.split()))),)"},
			{"", "t: return (t.split(','),)\n\nOUTPUT_IS_LIST = (True,)"},
			{"", "t: return (' '.join(t),)\n\nINPUT_IS_LIST = True"},
			{"repeatable", "t: return (','.join(set(t.split())),)"},
			{"output types", "t: return (t.split(','),)"},
			{"output types", "t: return (t.encode(),)"},
			{"output types", "t: return (t or None,)"},
		}},
		{frames, "('INT', 'FLOAT')", [][2]string{
			{"", "n, fps: return (n // fps, n / fps)"},
			{"output types", "n, fps: return (n / fps, n / fps)"},
			{"parameter limits", "n, fps: return (n, n / (fps - 1))"},
		}},
		{"{'w': ('INT', {'default': 512, 'min': 1, 'max': 16384}), 'h': ('INT', {'default': 512, 'min': 1, 'max': 16384})}", "('IMAGE',)", [][2]string{
			{"", "w, h: return (torch.linspace(0, 1, w)[None, None, :, None].repeat(1, h, 1, 3),)"},
			{"finite values", "w, h: return ((torch.arange(w) / (w - 1))[None, None, :, None].repeat(1, h, 1, 3),)"},
			{"range", "w, h: i = torch.zeros(1, h, w, 3)\ni[0, h // 2, w // 2, 1] = 255 * (w * h > 99999)\nreturn (i,)"},
		}},
		{"{'m': ('MODEL',)}", "('MODEL',)", [][2]string{{"runs", "m: return (m,)"}}},
	} {
		for _, node := range group.nodes {
			t.Run(node[1], func(t *testing.T) {
				fails(t, mustVerify(t, Subject{Node: classic(group.inputs, group.outputs, node[1])}), node[0])
			})
		}
	}
}

func TestV3NodesOfOtherTypes(t *testing.T) {
	if os.Getenv("COMFYUI_DIR") == "" {
		t.Skip("needs ComfyUI's code: set COMFYUI_DIR")
	}
	const node = `from comfy_api.latest import ComfyExtension, io
class N(io.ComfyNode):
    @classmethod
    def define_schema(cls):
        return io.Schema(node_id="N", hidden=[io.Hidden.unique_id], outputs=[io.Mask.Output(), io.String.Output()],
            inputs=[io.Mask.Input("mask"), io.Combo.Input("how", options=["keep", "invert"]), io.Latent.Input("latent", optional=True)])
    @classmethod
    ASYNCdef execute(cls, mask, how, latent=None):
        BODY
class Extension(ComfyExtension):
    async def get_node_list(self):
        return [N]
async def comfy_entrypoint():
    return Extension()
`
	for _, c := range [][3]string{
		{"", "", "return io.NodeOutput(1 - mask, how)"},
		{"", "async ", "return io.NodeOutput(mask, how + str(cls.hidden.unique_id))"},
		{"", "", "return mask, how"},
		{"", "", "from comfy_api.latest import ui; return io.NodeOutput(mask, how, ui=ui.PreviewMask(mask, cls=cls))"},
		{"output types", "", "return io.NodeOutput(mask)"},
		{"range", "", "return io.NodeOutput(mask if how == 'keep' else -mask, how)"},
		{"runs", "", "return io.NodeOutput(mask, str(latent['samples'].ndim))"},
		{"runs", "", "cls.calls = 1; return io.NodeOutput(mask, how)"}, // ComfyUI locks the class
	} {
		t.Run(c[2], func(t *testing.T) {
			fails(t, mustVerify(t, Subject{Node: Source(strings.NewReplacer("ASYNC", c[1], "BODY", c[2]).Replace(node))}), c[0])
		})
	}
}
