"""NodeForge's five probes. Each is given a function that calls the node."""

from __future__ import annotations

from typing import Any

import numpy as np

from .asks import luma, noise

IMAGE = noise(2, 64, 48, 3)


def channel_shuffle(call: Any) -> None:
    (out,) = call(image=IMAGE)
    assert out.shape == IMAGE.shape and np.array_equal(out, IMAGE[..., ::-1]), "red and blue are not exchanged"


def luma_key_mask(call: Any) -> None:
    (mask,) = call(image=IMAGE, threshold=0.5)
    assert mask.ndim == 3, "the mask has not three axes"
    assert np.array_equal(mask, luma(IMAGE) > 0.5), "it is not the Rec.709 threshold"


def tile_mosaic(call: Any) -> None:
    image = noise(2, 64, 64, 3)
    (out,) = call(image=image, grid=8)
    means = image.reshape(2, 8, 8, 8, 8, 3).mean((2, 4), keepdims=True)
    assert np.abs(out.reshape(2, 8, 8, 8, 8, 3) - means).max() <= 1e-5, "a tile is not its mean"


def unsharp_mask(call: Any) -> None:
    assert np.allclose(call(image=IMAGE, sigma=2.0, amount=0.0)[0], IMAGE, atol=1e-5), "amount 0 changes the image"
    assert np.allclose(call(image=np.full(IMAGE.shape, 0.4), sigma=2.0, amount=1.0)[0], 0.4, atol=1e-5), "a flat image changes"
    (out,) = call(image=IMAGE, sigma=1.5, amount=1.0)
    assert out.std() > IMAGE.std() and 0 <= out.min() <= out.max() <= 1, "it is not sharper, or leaves 0 to 1"


def luma_split(call: Any) -> None:
    shadows, highlights = call(image=IMAGE, threshold=0.5)
    assert shadows.shape == highlights.shape == IMAGE.shape, "the shapes are not the input's"
    assert np.abs(shadows + highlights - IMAGE).max() <= 1e-6, "the outputs do not sum to the input"


PROBES = {probe.__name__: probe for probe in (channel_shuffle, luma_key_mask, tile_mosaic, unsharp_mask, luma_split)}
