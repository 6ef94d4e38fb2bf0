"""Loads and drops forged nodes while ComfyUI runs."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import folder_paths
import nodes
from comfy.cli_args import args
from server import PromptServer


@dataclass(frozen=True)
class Pack:
    node: str
    folder: Path
    code: str  # the SHA-256 of its code now
    approved: bool  # that is the code which the person approved

    def owns_its_node(self) -> bool:
        module = getattr(nodes.NODE_CLASS_MAPPINGS.get(self.node), "RELATIVE_PYTHON_MODULE", None)
        return module == f"custom_nodes.{self.folder.name}"


def on_disk() -> Iterator[Pack]:
    """Yields the forged packs that ComfyUI would load at its next start."""
    for root in folder_paths.get_folder_paths("custom_nodes"):
        for path in sorted(Path(root).glob("*/forge.json")):
            folder = path.parent
            if folder.suffix == ".disabled" or (args.disable_all_custom_nodes and folder.name not in args.whitelist_custom_nodes):
                continue
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):  # another program's file of that name
                manifest = json.loads(path.read_text(encoding="utf-8"))
                code = hashlib.sha256((folder / "__init__.py").read_bytes()).hexdigest()
                yield Pack(str(manifest["class"]), folder, code, code == manifest["source_sha256"])


class Forged:
    """A request names nothing to load, so it needs no token: it can only bring forward what a restart would do."""

    def __init__(self) -> None:
        self.loaded: dict[str, Pack] = {}
        self.lock = asyncio.Lock()

    def note_loaded(self) -> None:
        self.loaded = {pack.node: pack for pack in on_disk() if pack.owns_its_node()}

    async def sync(self) -> dict[str, str]:
        """Returns the hash of the code of each forged node that is loaded afterwards."""
        async with self.lock:
            present = {pack.node: pack for pack in on_disk()}
            for name, pack in list(self.loaded.items()):
                if name not in present or (present[name].approved and present[name].code != pack.code):
                    self.drop(pack)
            for name, pack in present.items():
                if pack.approved and name not in nodes.NODE_CLASS_MAPPINGS:
                    await nodes.load_custom_node(str(pack.folder), set(nodes.NODE_CLASS_MAPPINGS))
                    if pack.owns_its_node():
                        self.loaded[name] = pack
            return {name: pack.code for name, pack in self.loaded.items()}

    def drop(self, pack: Pack) -> None:
        del self.loaded[pack.node]
        nodes.NODE_CLASS_MAPPINGS.pop(pack.node, None)
        nodes.NODE_DISPLAY_NAME_MAPPINGS.pop(pack.node, None)
        # Results are cached by class name, so a new version would be given the old one's.
        queue = PromptServer.instance.prompt_queue
        queue.set_flag("unload_models", False)
        queue.set_flag("free_memory", True)
