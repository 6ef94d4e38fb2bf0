"""Keeps `comfysmith serve` running beside ComfyUI."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import shutil
import subprocess
import sys
import sysconfig
import threading
import time
import urllib.parse
from pathlib import Path
from typing import IO

import folder_paths
from comfy.cli_args import args

START_SECONDS = 60
RETRY_SECONDS = 2
INSTALL_HINT = "install the program, then run: comfysmith install --comfyui DIR"


class Unavailable(Exception):
    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(message)
        self.fault = {"code": code, "message": message, "hint": hint}


def settings() -> dict[str, str]:
    """Returns what `comfysmith install` wrote. A pack from the registry has nothing."""
    with contextlib.suppress(FileNotFoundError):
        return dict(json.loads(Path(__file__).with_name("settings.json").read_text(encoding="utf-8-sig")))
    return {}


def binary() -> str:
    bundled = Path(__file__).with_name("comfysmith.exe" if os.name == "nt" else "comfysmith")
    with contextlib.suppress(OSError):  # only the pack's zip has it, and unpacking may drop its mode
        bundled.chmod(0o755)
    named = os.environ.get("COMFYSMITH_BINARY")
    usual = [settings().get("binary"), str(bundled), str(Path(sysconfig.get_path("scripts"), "comfysmith")), "comfysmith"]
    for place in [named] if named else usual:
        if place and (found := shutil.which(place)):
            return found
    raise Unavailable("BINARY_MISSING", f"the program {named or 'comfysmith'} was not found", INSTALL_HINT)


def comfyui_url() -> str:
    host = args.listen.split(",")[0]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    scheme = "https" if args.tls_keyfile and args.tls_certfile else "http"
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{args.port}"


def launch() -> subprocess.Popen[str]:
    """Starts the program, which ends when its input closes: however ComfyUI ends, it follows."""
    # ComfyUI serves no user folder whose name starts with two underscores.
    project = Path(settings().get("project") or Path(folder_paths.get_user_directory(), "__comfysmith"))
    project.mkdir(parents=True, exist_ok=True)
    site = {
        "COMFYUI_DIR": str(Path(folder_paths.__file__).parent),
        "COMFYUI_PYTHON": sys.executable,
        "NODEFORGE_CUSTOM_NODES": os.environ.get("NODEFORGE_CUSTOM_NODES") or os.path.abspath(Path(__file__).parent.parent),
    }
    return subprocess.Popen(
        [binary(), "serve", "--attached", "--listen", "127.0.0.1:0", "--url", comfyui_url(), "--dir", str(project)],
        env=os.environ | site,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def relay(lines: IO[str]) -> None:
    for line in lines:
        logging.warning("comfysmith: %s", line.rstrip())


def announce(token: str) -> None:
    """Writes past Python's streams, because ComfyUI serves what goes through them to anyone."""
    link = f"{comfyui_url()}/comfysmith/#token={urllib.parse.quote(token, safe='')}&then=comfyui"
    with contextlib.suppress(OSError):  # there may be no console
        os.write(2, f"\ncomfysmith: to unlock approval, installs and settings in your browser, open {link}\n\n".encode())


class Program:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.process: subprocess.Popen[str] | None = None
        self.url = ""
        self.failure: Unavailable | None = None
        self.failed_at = -float("inf")

    def running(self) -> bool:
        return bool(self.url) and self.process is not None and self.process.poll() is None

    def start(self) -> Unavailable | None:
        """Starts the program unless it runs, and returns why it could not. It may block."""
        with self.lock:
            if self.running():
                return None
            if time.monotonic() - self.failed_at > RETRY_SECONDS:
                earlier, self.failure = self.failure, self.attempt()
                if self.failure:
                    self.failed_at = time.monotonic()
                    if str(self.failure) != str(earlier):
                        logging.warning("comfysmith: %s; %s", self.failure, self.failure.fault["hint"])
            return self.failure

    def attempt(self) -> Unavailable | None:
        self.url = ""
        try:
            self.process = process = launch()
            threading.Thread(target=relay, args=(process.stderr,), daemon=True).start()
            limit = threading.Timer(START_SECONDS, process.kill)
            limit.daemon = True
            limit.start()
            first_line = process.stdout.readline() if process.stdout else ""
            limit.cancel()
            if not first_line:
                raise OSError(f"it ended with status {process.wait()}")
            greeting = json.loads(first_line)
            announce(greeting["token"])
            self.url = greeting["url"]
        except Unavailable as failure:
            return failure
        except (OSError, ValueError, LookupError, TypeError) as error:
            if self.process:
                self.process.kill()
            return Unavailable("BINARY_FAILED", f"the program did not start: {error}", "ComfyUI's console says more")
        return None
