"""Values as they travel between processes: JSON and raw numbers, never a pickle."""

from __future__ import annotations

import json
import math
import struct
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Reply = tuple[dict[str, Any], list[bytes]]

# A larger tensor travels as an even sample of its values, followed by the least and the greatest.
WHOLE = 100_000


@dataclass
class Tensor:
    data: Any  # a NumPy array: of the tensor's shape, or flat if it is a sample
    dtype: str
    shape: tuple[int, ...]

    @property
    def whole(self) -> bool:
        return bool(self.data.shape == self.shape)


@dataclass
class Opaque:
    """Stands for a value that cannot travel."""

    kind: str


def tensor(values: Any, dtype: str = "float32", limit: float = math.inf) -> Tensor:
    array = np.asarray(values, dtype=np.float32)
    if array.size <= limit:
        return Tensor(array.copy(), dtype, array.shape)
    sample = array.reshape(-1)[np.linspace(0, array.size - 1, 20_011).astype(np.int64)]
    return Tensor(np.append(sample, [array.min(), array.max()]), dtype, array.shape)


def capture(value: Any, limit: float = WHOLE) -> Any:
    """Copies what a node returned into plain values."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return tensor(value.detach().cpu().float().numpy(), str(value.dtype).removeprefix("torch."), limit)
    if isinstance(value, dict):
        return {str(key): capture(item, limit) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [capture(item, limit) for item in value]
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    return Opaque(f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins."))


def convert(value: Any, change: Callable[[Tensor], Any]) -> Any:
    """Copies a value with each tensor in it changed."""
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, dict):
        return {key: convert(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [convert(item, change) for item in value]
    return value


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def tensors(value: Any) -> list[Tensor]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, Tensor)]


def join(frames: list[bytes]) -> bytes:
    return b"".join(piece for frame in frames for piece in (struct.pack(">I", len(frame)), frame))


def split(message: bytes) -> list[bytes]:
    frames, at = [], 0
    while at < len(message):
        (size,) = struct.unpack_from(">I", message, at)
        frames.append(message[at + 4 : at + 4 + size])
        at += 4 + size
    return frames


def dumps(value: Any) -> bytes:
    arrays: list[bytes] = []

    def encode(item: Tensor | Opaque) -> dict[str, Any]:
        if isinstance(item, Opaque):
            return {"$opaque": item.kind}
        arrays.append(item.data.tobytes())
        return {"$tensor": [len(arrays) - 1, item.dtype, item.shape]}

    return join([json.dumps(value, default=encode).encode(), *arrays])


def loads(data: bytes) -> Any:
    text, *arrays = split(data)

    def decode(item: dict[str, Any]) -> Any:
        if "$opaque" in item:
            return Opaque(str(item["$opaque"]))
        if "$tensor" not in item:
            return item
        index, dtype, shape = item["$tensor"]
        array, size = np.frombuffer(arrays[index], dtype=np.float32), math.prod(shape)
        if array.size != size and (size <= WHOLE or array.size == 0):
            raise ValueError("a tensor's values do not fill its shape")
        return Tensor(array.reshape(shape) if array.size == size else array, str(dtype), tuple(shape))

    return json.loads(text, object_hook=decode)


def explain(error: BaseException) -> str:
    """Names an error and the last line of the tried code that led to it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).is_relative_to(Path.cwd())]
    where = f" ({Path(frames[-1].filename).name} line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}".removesuffix(": ") + where
