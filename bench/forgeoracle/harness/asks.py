"""What each ask of the evaluation set must give, with the inputs to try."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

RANDOM = np.random.default_rng(2026)


def noise(*shape: int) -> Any:
    return RANDOM.random(shape, dtype=np.float32).astype(np.float64)


def luma(image: Any) -> Any:
    return image @ np.array([0.2126, 0.7152, 0.0722])


def stretch(image: Any) -> Any:
    low, high = image.min((1, 2), keepdims=True), image.max((1, 2), keepdims=True)
    return np.where(high > low, (image - low) / np.where(high > low, high - low, 1), image)


def sobel(image: Any) -> Any:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(luma(image), ((0, 0), (1, 1), (1, 1)), "edge"), (3, 3), (1, 2))
    kernel = np.outer([1, 2, 1], [-1, 0, 1])
    return np.minimum(np.hypot((windows * kernel).sum((3, 4)), (windows * kernel.T).sum((3, 4))) / 4, 1)


def box(mask: Any) -> tuple[int, ...]:
    rows, columns = (axis.tolist() for axis in np.nonzero(mask[0] > 0.5))
    return (min(columns), min(rows), max(columns) - min(columns) + 1, max(rows) - min(rows) + 1) if rows else (0, 0, 0, 0)


def outline(mask: Any) -> Any:
    on = np.pad(mask > 0.5, ((0, 0), (1, 1), (1, 1)))
    return (on[:, 1:-1, 1:-1] & ~(on[:, :-2, 1:-1] & on[:, 2:, 1:-1] & on[:, 1:-1, :-2] & on[:, 1:-1, 2:])) * 1.0


def biggest_blob(mask: Any) -> Any:
    out = np.zeros_like(mask)
    for plane, kept in zip(mask, out, strict=True):
        left = {(y, x) for y, x in np.argwhere(plane > 0.5).tolist()}
        best: list[tuple[int, int]] = []
        while left:
            blob = [min(left)]
            left.remove(blob[0])
            for y, x in blob:
                near = left & {(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)}
                left -= near
                blob += near
            best = max(best, blob, key=len)
        for place in best:
            kept[place] = 1
    return out


def standardize(latent: dict[str, Any]) -> dict[str, Any]:
    x = latent["samples"]
    axes = tuple(range(2, x.ndim))
    return latent | {"samples": (x - x.mean(axes, keepdims=True)) / (x.std(axes, keepdims=True) + 1e-6)}


def cosine(a: dict[str, Any], b: dict[str, Any]) -> float:
    norms = np.linalg.norm(a["samples"]) * np.linalg.norm(b["samples"])
    return float(np.vdot(a["samples"], b["samples"]) / norms) if norms else 0.0


def unique_tags(text: str) -> str:
    tags = [tag.strip() for tag in text.split(",") if tag.strip()]
    return ", ".join(tag for i, tag in enumerate(tags) if tag.lower() not in [seen.lower() for seen in tags[:i]])


def timecode(frame: int, fps: int) -> str:
    return f"{frame // fps // 3600:02}:{frame // fps // 60 % 60:02}:{frame // fps % 60:02}:{frame % fps:02}"


def pad_square(image: Any) -> Any:
    extra = [max(image.shape[1:3]) - side for side in image.shape[1:3]]
    return np.pad(image, [(0, 0), *((more // 2, more - more // 2) for more in extra), (0, 0)])


def each(name: str, values: list[Any], **others: Any) -> list[dict[str, Any]]:
    return [{name: value, **others} for value in values]


FLAT = np.full((1, 4, 5, 3), 0.375)
IMAGES = [noise(2, 9, 14, 3) * noise(2, 1, 1, 3), noise(1, 12, 7, 3), noise(1, 1, 1, 3), FLAT, noise(1, 6, 9, 3) * 0.06]
BATCHES = [noise(count, 5, 4, 3) for count in (1, 2, 3, 4, 7)]
EIGHTHS = np.arange(9).reshape(1, 1, 3, 3) / 8
MASKS = [noise(3, 11, 8), noise(2, 9, 13) * 0.55, np.ones((1, 4, 4)), np.zeros((1, 3, 3)), np.full((1, 2, 3), 0.5)]
MASKS += [np.eye(5)[None, ::-1].copy(), np.array([[[0, 0, 0, 1], [1, 1, 0, 1.0]]])]
LATENTS = [{"samples": noise(2, 4, 6, 5) * 5 - 2}, {"samples": noise(1, 16, 3, 4, 5) * 3, "noise_mask": noise(1, 1, 4, 5)}]
SHIFTS = ((0, 0), (3, 1), (-2, 5), (31, -40))
TEXTS = ["Cat, dog,,cat , DOG,bird", "", " , ,", "red fox,Red Fox, red  fox,\nsnow\t,z,a"]

ORACLES: dict[str, tuple[Any, list[dict[str, Any]]]] = {
    "f01": (lambda image: image[..., [2, 1, 0, 3][: image.shape[3]]], each("image", [*IMAGES, noise(2, 4, 5, 4)])),
    "f02": (
        lambda image, low, high: ((low <= luma(image)) & (luma(image) <= high)) * 1.0,
        each("image", IMAGES, low=0.25, high=0.75) + each("image", IMAGES, low=0.6, high=0.3),
    ),
    "f04": (
        lambda image, levels: np.floor(image * (levels - 1) + 0.5) / (levels - 1),
        [case for levels in (2, 3, 5, 16) for case in each("image", [*IMAGES, EIGHTHS], levels=levels)],
    ),
    "f05": (lambda image: np.where(image <= 0.04045, image / 12.92, ((image + 0.055) / 1.055) ** 2.4), each("image", IMAGES)),
    "f07": (
        lambda image, dx, dy: np.roll(image, (dy, dx), (1, 2)),
        [case for dx, dy in SHIFTS for case in each("image", IMAGES, dx=dx, dy=dy)],
    ),
    "f08": (stretch, each("image", IMAGES)),
    "f10": (lambda images: np.median(images, 0, keepdims=True), each("images", BATCHES)),
    "f11": (sobel, each("image", [*IMAGES, (noise(1, 8, 8, 1) > 0.5) * np.ones(3)])),
    "f13": (box, each("mask", MASKS)),
    "f14": (outline, each("mask", MASKS)),
    "f16": (biggest_blob, each("mask", MASKS)),
    "f17": (standardize, each("latent", [*LATENTS, {"samples": noise(1, 4, 1, 1)}])),
    "f19": (cosine, each("a", [LATENTS[0], {"samples": np.zeros((2, 4, 6, 5))}], b={"samples": noise(2, 4, 6, 5) - 0.3})),
    "f20": (unique_tags, each("text", TEXTS)),
    "f22": (timecode, [case for fps in (1, 24, 60, 120) for case in each("frame", [0, 23, 24, 1439, 86425, 999999], fps=fps)]),
    "f23": (lambda frames: 4 * math.ceil((max(frames, 1) - 1) / 4) + 1, each("frames", [0, 1, 2, 4, 5, 6, 30, 81, 82])),
    "f25": (lambda image: image[:, ::-1].swapaxes(1, 2), each("image", IMAGES)),
    "f26": (lambda image: luma(image)[..., None] * np.ones(3), each("image", IMAGES)),
    "f28": (pad_square, each("image", IMAGES)),
    "f29": (lambda images: images[::2], each("images", BATCHES)),
}
