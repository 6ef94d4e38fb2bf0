"""Nodes that do, without weights, what otherwise takes a model."""

import time
from types import SimpleNamespace

import comfy.utils
import torch
from comfy_api.latest import Types


class Slow:
    RETURN_TYPES, FUNCTION = ("IMAGE",), "run"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"image": ("IMAGE",), "steps": ("INT", {"default": 20, "max": 100000})}}

    def run(self, image, steps):
        bar = comfy.utils.ProgressBar(steps)
        for _ in range(steps):
            time.sleep(0.1)
            bar.update(1)
        return (image,)


class Triangle:
    RETURN_TYPES, FUNCTION = ("MESH",), "run"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {}}

    def run(self):
        mesh = getattr(Types, "MESH", SimpleNamespace)  # 0.3.64 takes any object
        return (mesh(vertices=torch.eye(3)[None], faces=torch.tensor([[[0, 1, 2]]])),)


class Costly:
    RETURN_TYPES, FUNCTION, OUTPUT_NODE, API_NODE = (), "run", True, True

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {}}

    def run(self):
        return {"ui": {"text": ["spent"]}}


NODE_CLASS_MAPPINGS = {"Slow": Slow, "Triangle": Triangle, "Costly": Costly}
