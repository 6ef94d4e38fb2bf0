"""Makes slightly wrong versions of a node, to learn whether the checks would notice."""

from __future__ import annotations

import ast
import base64
import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import wire

MOST = 60
DECLARATIONS = ("INPUT_TYPES", "define_schema", "comfy_entrypoint", "get_node_list", "IS_CHANGED", "VALIDATE_INPUTS")
OPERATORS: dict[type, type] = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.FloorDiv: ast.Mult, ast.Mod: ast.FloorDiv,
    ast.Pow: ast.Mult, ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd, ast.And: ast.Or, ast.Or: ast.And,
    ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq,
    ast.In: ast.NotIn, ast.NotIn: ast.In,
}  # fmt: skip
PAIRS = (
    ("min", "max"), ("amin", "amax"), ("minimum", "maximum"), ("argmin", "argmax"), ("floor", "ceil"), ("sum", "mean"),
    ("any", "all"), ("sin", "cos"), ("zeros", "ones"), ("zeros_like", "ones_like"), ("replicate", "circular"),
    ("reflect", "constant"), ("bilinear", "nearest"),
)  # fmt: skip
OPPOSITES = dict(PAIRS) | {b: a for a, b in PAIRS} | {"round": "floor"}
DROPPABLE = ("clamp", "clip", "abs", "sqrt", "clone", "copy", "strip", "lower", "casefold", "flip", "t")


def changed(node: ast.AST, **fields: Any) -> ast.AST:
    twin = copy.copy(node)
    vars(twin).update(fields)
    return twin


def variants(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, (ast.BinOp, ast.BoolOp, ast.AugAssign)) and type(node.op) in OPERATORS:
        yield changed(node, op=OPERATORS[type(node.op)]())
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in OPERATORS:
        yield changed(node, ops=[OPERATORS[type(node.ops[0])](), *node.ops[1:]])
    elif isinstance(node, ast.UnaryOp):
        yield node.operand
    elif isinstance(node, ast.Constant):
        if isinstance(node.value, bool):
            yield ast.Constant(not node.value)
        elif isinstance(node.value, int):
            yield ast.Constant(node.value + 1)
        elif isinstance(node.value, float):
            yield ast.Constant(round(node.value * 0.9, 12) or 0.1)
        elif isinstance(node.value, str) and node.value in OPPOSITES:
            yield ast.Constant(OPPOSITES[node.value])
    elif isinstance(node, ast.Attribute) and node.attr in OPPOSITES:
        yield changed(node, attr=OPPOSITES[node.attr])
    elif isinstance(node, ast.Name) and node.id in ("min", "max", "any", "all"):
        yield changed(node, id=OPPOSITES[node.id])
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in DROPPABLE:
        of_module = isinstance(node.func.value, ast.Name) and node.func.value.id in ("torch", "np", "math")
        yield node.args[0] if of_module and node.args else node.func.value
    elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
        yield ast.Pass()


def sites(node: ast.AST) -> Iterator[ast.AST]:
    """Walks what a node computes, leaving out what it declares."""
    for child in ast.iter_child_nodes(node):
        declares = getattr(child, "name", "") in DECLARATIONS or (
            isinstance(node, ast.ClassDef) and isinstance(child, ast.Assign)
        )
        if not declares and not isinstance(child, (ast.Raise, ast.Assert, ast.arguments)):
            yield child
            yield from sites(child)


def replaced(node: Any, old: ast.AST, new: ast.AST) -> Any:
    if node is old:
        return new
    if isinstance(node, list):
        return [replaced(item, old, new) for item in node]
    if isinstance(node, ast.AST):
        return changed(node, **{name: replaced(value, old, new) for name, value in ast.iter_fields(node)})
    return node


def source_mutants(files: dict[str, str]) -> Iterator[dict[str, str]]:
    trees = {name: ast.parse(base64.b64decode(content or "")) for name, content in files.items() if name.endswith(".py")}
    found = [(name, old, new) for name, tree in trees.items() for old in sites(tree) for new in variants(old)]
    for name, old, new in found if len(found) <= MOST else (found[i * len(found) // MOST] for i in range(MOST)):
        change = f"{name} line {getattr(old, 'lineno', 0)}: {ast.unparse(old)[:60]} -> {ast.unparse(new)[:60]}"
        yield {"change": change, "file": name, "source": ast.unparse(replaced(trees[name], old, new))}


def on_values(change: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: wire.convert(value, lambda t: wire.tensor(change(t.data)) if t.whole and t.data.ndim > 2 else t)


def on_scalars(value: Any) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, (int, float)):
        return value + 1
    return value.swapcase() + " " if isinstance(value, str) else value


CORRUPTIONS: dict[str, Callable[[Any], Any]] = {
    "halved": on_values(lambda a: a * 0.5),
    "slightly brighter": on_values(lambda a: np.where(a <= 0.98, a + 0.02, a)),
    "zeroed": on_values(np.zeros_like),
    "rolled along its last axis": on_values(lambda a: np.roll(a, 1, -1)),
    "flipped": on_values(lambda a: a[:, ::-1]),
    "transposed": on_values(lambda a: a.swapaxes(1, 2)),
    "in reverse batch order": on_values(lambda a: a[::-1]),
    "off by one": on_scalars,
}


def mutate(head: dict[str, Any], parts: list[bytes]) -> wire.Reply:
    """Takes a node's result, and returns mutants of its source and corruptions of that result."""
    corrupted = []
    for corrupt in CORRUPTIONS.values():
        result = wire.loads(parts[0])
        for outcome in result["outcomes"]:
            for key in outcome.keys() & {"outputs", "again"}:
                outcome[key] = [corrupt(value) for value in outcome[key] or []]
        corrupted.append(wire.dumps(result))
    reply = {"sources": list(source_mutants(head["node"]["files"])), "outputs": [f"the output {name}" for name in CORRUPTIONS]}
    return reply, corrupted
