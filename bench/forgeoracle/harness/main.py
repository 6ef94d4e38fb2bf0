"""Holds a node to the oracle of its ask. The answer is "ok", or what is wrong."""

from __future__ import annotations

import copy
import json
from typing import Any

import numpy as np

from .asks import ORACLES
from .probes import PROBES

TOLERANCE = 1e-5


def tensors(value: Any) -> Any:
    import torch

    if isinstance(value, dict):
        return {key: tensors(item) for key, item in value.items()}
    return torch.from_numpy(value.astype(np.float32)) if isinstance(value, np.ndarray) else value


def arrays(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: arrays(item) for key, item in value.items()}
    return value.numpy() if hasattr(value, "numpy") else value


def compare(got: Any, want: Any) -> None:
    if isinstance(want, dict):
        assert got.keys() == want.keys(), f"keys {sorted(got)}"
        for key in want:
            compare(got[key], want[key])
    elif isinstance(want, np.ndarray):
        assert got.dtype == np.float32 and got.shape == want.shape, f"{got.dtype} {got.shape}, not {want.shape}"
        assert np.abs(got - want).max() <= TOLERANCE, f"off by {np.abs(got - want).max():.3g}"
    elif isinstance(want, float):
        assert isinstance(got, float) and abs(got - want) <= TOLERANCE, f"{got!r}, not {want!r}"
    else:
        assert type(got) is type(want) and got == want, f"{got!r}, not {want!r}"


def answer(request: bytes) -> bytes:
    asked = json.loads(request)
    module: dict[str, Any] = {}
    where = "loading"
    try:
        exec(asked["source"], module)
        (node,) = module["NODE_CLASS_MAPPINGS"].values()

        def call(**inputs: Any) -> list[Any]:
            return [arrays(output) for output in getattr(node(), node.FUNCTION)(**tensors(inputs))]

        if asked["id"] in PROBES:
            where = "the probe"
            PROBES[asked["id"]](call)
            return b"ok"
        oracle, cases = ORACLES[asked["id"]]
        for number, inputs in enumerate(cases, 1):
            where = f"case {number}"
            want = oracle(**copy.deepcopy(inputs))
            for pair in zip(call(**inputs), want if isinstance(want, tuple) else (want,), strict=True):
                compare(*pair)
    except Exception as error:
        return f"{where}: {type(error).__name__}: {error}".encode()
    return b"ok"
