"""Shows what a node does to a picture."""

from __future__ import annotations

import io
from typing import Any

import numpy as np

from . import wire
from .cases import WIDGET_TYPES, Form, Planner, literal
from .compare import brief

LONGEST_SIDE = 512


def landscape() -> Any:
    """Draws a picture with smooth tones, hard edges, strong colours and no symmetry."""
    y, x = np.mgrid[0:1:192j, 0:1:256j]
    picture = np.stack([0.25 + 0.8 * y, 0.45 + 0.4 * y, 0.9 - 0.4 * y], -1)
    picture[np.hypot((x - 0.75) * 4 / 3, y - 0.25) < 0.12] = (1.0, 0.92, 0.55)
    ridge = y > 0.5 + 0.1 * np.sin(7 * x) + 0.03 * np.sin(23 * x)
    grain = np.random.default_rng(0).normal(0, 0.025, y.shape)
    picture[ridge] = (np.stack([0.1 + 0.2 * x, 0.7 - 0.45 * y, 0.15 + 0.1 * x], -1) + grain[..., None])[ridge]
    picture[(abs(x - 0.25) < 0.08) & (abs(y - 0.7) < 0.09)] = (0.85, 0.12, 0.1)
    picture[(y < 0.61) & (y - 0.48 > 1.3 * abs(x - 0.25))] = (0.2, 0.15, 0.3)
    strip = y > 0.92
    picture[strip] = (np.minimum(np.floor(x * 8), 7) / 7)[strip][:, None]
    return picture.clip(0, 1)


def decoded(data: bytes) -> Any:
    from PIL import Image, ImageOps

    picture = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return np.asarray(picture) / 255


def stage(head: dict[str, Any], parts: list[bytes]) -> wire.Reply:
    """Takes a picture, or nothing, and returns the one case that shows the node at work."""
    spec = head["spec"]
    planner = Planner(spec, declared=True)
    picture = decoded(parts[0]) if parts[0] else landscape()
    step = planner.traits.get("multiple_of", 1)
    height, width = (max(side // step, 1) * step for side in picture.shape[:2])
    picture = picture[:height, :width]
    count = max(planner.traits.get("min_batch", 1), 3 if planner.traits.get("batch") == "mixes" else 1)
    frames = np.stack([np.roll(picture, i * width // 8, 1) for i in range(count)])
    inputs, examples = {}, spec.get("examples") or [{"inputs": {}}]
    settings = spec.get("showcase") or examples[0]["inputs"]
    for port in planner.ports:
        name, kind = port["name"], port["type"]
        if kind in ("IMAGE", "MASK"):
            inputs[name] = wire.tensor(frames if kind == "IMAGE" else frames[..., 0] > 0.6)
            frames = frames[:, :, ::-1]  # a second picture differs from the first
        elif kind in WIDGET_TYPES and name in settings:
            inputs[name] = literal(kind, settings[name])
        else:
            inputs[name] = planner.make(port, Form(count, 8, 8))
    return {}, [wire.dumps([{"inputs": inputs}])]


def png(value: wire.Tensor) -> bytes:
    """Lays the first few items of a batch side by side."""
    from PIL import Image

    row = np.concatenate(list(value.data[:4]), axis=1)
    picture = Image.fromarray(
        (np.nan_to_num(row[..., 0] if row.shape[2:] == (1,) else row).clip(0, 1) * 255).round().astype(np.uint8)
    )
    picture.thumbnail((4 * LONGEST_SIDE, 4 * LONGEST_SIDE))
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()


def render(head: dict[str, Any], parts: list[bytes]) -> wire.Reply:
    """Takes the staged case and its result. Returns a view of each value, and for each a PNG or nothing."""
    inputs, outcome = wire.loads(parts[0])[0]["inputs"], wire.loads(parts[1])["outcomes"][0]
    if "error" in outcome:
        return {"error": outcome["error"]}, []
    shown = [("before", port, inputs[port["name"]]) for port in head["spec"]["inputs"] if port["name"] in inputs]
    shown += [("after", port, value) for port, value in zip(head["spec"]["outputs"], outcome["outputs"], strict=True)]
    views = [{"side": side, "name": port["name"], "text": brief(value)} for side, port, value in shown]
    return {"views": views}, [png(value) if port["type"] in ("IMAGE", "MASK") else b"" for _, port, value in shown]
