"""Runs a checks file: CASES, reference(**inputs) and check_*(inputs, outputs), all on NumPy arrays."""

from __future__ import annotations

import runpy
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from . import wire
from .cases import literal

# A few float32 steps. Where so small a change of input changes the answer, either answer is right.
NUDGE = 4e-7


def load(head: dict[str, Any]) -> dict[str, Any]:
    path = Path.cwd() / "checks.py"
    path.write_text(head["checks"], encoding="utf-8")
    warnings.simplefilter("ignore")
    return runpy.run_path(str(path))


def properties(module: dict[str, Any]) -> dict[str, Any]:
    return {name[6:].replace("_", " "): item for name, item in module.items() if name.startswith("check_") and callable(item)}


def arrays(value: Any, dtype: Any = np.float64, scale: float = 1.0) -> Any:
    return wire.convert(value, lambda t: t.data.astype(dtype) * scale)


def read(head: dict[str, Any], _: list[bytes]) -> wire.Reply:
    module = load(head)
    ports = {port["name"]: port for port in head["spec"]["inputs"]}
    cases = [{name: literal(ports[name]["type"], value) for name, value in case.items()} for case in module.get("CASES", [])]
    reply = {
        "reference": callable(module.get("reference")),
        "properties": list(properties(module)),
        "questions": [str(question) for question in module.get("OPEN_QUESTIONS", [])],
    }
    return reply, [wire.dumps(cases)]


def expect(head: dict[str, Any], parts: list[bytes]) -> wire.Reply:
    """Returns for each case the answers that the reference accepts, in the form of a node's outcomes."""
    reference, ports = load(head)["reference"], head["spec"]["outputs"]

    def answer(inputs: dict[str, Any]) -> list[Any] | None:
        result = reference(**inputs)
        if result is None:  # it leaves this input open
            return None
        values = result if isinstance(result, tuple) else (result,)
        return [literal(port["type"], value, wire.WHOLE) for port, value in zip(ports, values, strict=True)]

    outcomes: list[dict[str, Any]] = []
    for case in wire.loads(parts[0]):
        variants: list[tuple[Any, float]] = [(np.float64, 1.0)]
        if wire.tensors(case["inputs"]):
            variants.append((np.float32, 1.0))
            if case["kind"] not in ("example", "written"):  # whoever wrote those meant their ties
                variants += [(np.float64, 1 + NUDGE), (np.float64, 1 - NUDGE)]
        try:
            accepted = [outputs for variant in variants if (outputs := answer(arrays(case["inputs"], *variant))) is not None]
            outcomes.append({"outputs": accepted[0], "accepted": accepted} if accepted else {})
        except Exception as error:
            outcomes.append({"error": wire.explain(error)})
    return {}, [wire.dumps({"outcomes": outcomes})]


def apply(head: dict[str, Any], parts: list[bytes]) -> wire.Reply:
    """Takes the cases and some results, and returns each result's verdict on each property."""
    named, cases = properties(load(head)), wire.loads(parts[0])

    def first_failure(check: Any, outcomes: list[dict[str, Any]]) -> str:
        for case, outcome in zip(cases, outcomes, strict=True):
            if "outputs" in outcome and "too_small" not in outcome and all(t.whole for t in wire.tensors(outcome["outputs"])):
                try:
                    verdict = check(arrays(case["inputs"]), tuple(arrays(outcome["outputs"])))
                except Exception as error:
                    return f"on {case['name']}: {wire.explain(error)}"
                if verdict is not None and not np.all(verdict):
                    return f"on {case['name']}: it returned false"
        return ""

    verdicts = []
    for part in parts[1:]:
        outcomes = wire.loads(part)["outcomes"]
        failures = {name: first_failure(check, outcomes) for name, check in named.items()}
        verdicts.append({"checks": [{"name": name, "passed": not text, "detail": text} for name, text in failures.items()]})
    return {"verdicts": verdicts}, []
