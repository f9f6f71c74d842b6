"""Starts SmolLM2 behind an OpenAI-compatible endpoint on loopback, once in a process."""

from __future__ import annotations

import atexit
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from keepgate.errors import KeepgateError
from keepgate.models.files import cached_file, require_extra

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
MOST_THREADS = 4

_starting = threading.Lock()


@dataclass(frozen=True, slots=True)
class LocalServer:
    url: str
    pid: int
    key: str = field(repr=False)
    """Keeps out other users of the machine, and pages in a browser."""


def local_server() -> LocalServer:
    with _starting:
        return _start()


def local_weights() -> Path:
    """Downloads and converts the model if this is its first use on the machine."""
    require_extra("The local model", "xllamacpp", "gguf", "safetensors", "huggingface_hub")
    return cached_file("smollm2-135m-instruct-q8_0.gguf", _convert)


def _convert(path: Path) -> None:
    from keepgate.models.convert import convert

    convert(REPOSITORY, path)


@cache
def _start() -> LocalServer:
    weights, key = local_weights(), secrets.token_hex(16)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            # -P keeps the script's folder, with its own settings.py and files.py, off the import path.
            [sys.executable, "-P", Path(__file__).with_name("server.py"), weights, str(_threads())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            # Threads that spin while they wait slow decoding thirtyfold on shared cores.
            env={"OMP_WAIT_POLICY": "passive", **os.environ},
            # Ctrl-C is for the parent, which may still have calls to finish.
            process_group=0,
        )
        atexit.register(process.kill)
        assert process.stdin and process.stdout
        if sys.platform != "win32":
            # A forked child that kept the pipe open would keep the server alive.
            os.register_at_fork(after_in_child=process.stdin.close)
        print(key, file=process.stdin, flush=True)
        address = process.stdout.readline().strip()
        if not address.startswith("http://"):
            process.kill()
            log.seek(0)
            cause = log.read().strip().rpartition("\n")[2] or f"exit code {process.wait()}"
            raise KeepgateError(f"The local model did not start ({cause}). Delete {weights} and try again.")
    return LocalServer(f"{address}/v1", process.pid, key)


def _threads() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, MOST_THREADS)
