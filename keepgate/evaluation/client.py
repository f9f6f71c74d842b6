"""The graph's handle on its worker process."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO, Any, cast

from keepgate.errors import EvaluationError, SetupError
from keepgate.evaluation.messages import LEAST_STALL, Spend
from keepgate.project.folder import Folder
from keepgate.project.inputs import digest
from keepgate.secrets import redact


def _environment() -> dict[str, str]:
    return os.environ | {
        "KEEPGATE_TRIAL": "1",
        "INSPECT_DISPLAY": "none",
    }


class Worker:
    def __init__(self, folder: Folder, on_spend: Callable[[Spend], None]) -> None:
        self._process = subprocess.Popen(
            # -P: a file in the project must not shadow a module that keepgate itself imports.
            [sys.executable, "-P", "-m", "keepgate.evaluation.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder.root,
            env=_environment(),
            # Ctrl-C is for the graph, which then stops the worker in good order.
            start_new_session=True,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._on_spend = on_spend
        self._numbers = count()
        self._futures: dict[int, Future[Any]] = {}
        self._lock = threading.Lock()
        self._ended: EvaluationError | None = None
        self._heard_at = time.monotonic()
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._ended is None

    def submit(self, method: str, *arguments: object) -> Future[Any]:
        """Call a method of `Evaluator`."""
        future: Future[Any] = Future()
        with self._lock:
            if self._ended:
                raise self._ended
            self._futures[number := next(self._numbers)] = future
            # If the worker has died, the reader fails this future.
            with suppress(OSError, ValueError):
                self._requests.write(pickle.dumps((number, method, arguments)))
                self._requests.flush()
        return future

    def call(self, method: str, *arguments: object) -> Any:
        return self.submit(method, *arguments).result()

    def close(self) -> None:
        if sys.platform != "win32" and self._process.returncode is None:
            # With whatever a target has started.
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._requests.close()

    def _read(self) -> None:
        try:
            with cast(IO[bytes], self._process.stdout) as replies, suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._deliver(*pickle.load(replies))
        finally:
            self.close()
            with self._lock:
                self._ended = EvaluationError(f"The process that runs the target {self._fate()}.")
                for future in self._futures.values():
                    future.set_exception(self._ended)

    def _fate(self) -> str:
        code, silence = self._process.returncode, time.monotonic() - self._heard_at
        if code == 1 and silence > LEAST_STALL - 1:
            return f"was stuck for {silence:.0f} seconds, as when an async function blocks, and was ended"
        return f"died (exit code {code})"

    def _deliver(self, number: int | None, result: Any, spend: Spend | None) -> None:
        self._heard_at = time.monotonic()
        if spend:
            self._on_spend(spend)
        if number is None:
            return
        if isinstance(result, Exception):
            self._futures.pop(number).set_exception(result)
        else:
            self._futures.pop(number).set_result(result)


def export_task_cases(folder: Folder, spec: str) -> Path:
    """An inspect task's samples as a cases file. Users' code stays out of this process."""
    path = folder.data / f"cases-{digest(spec)}.jsonl"
    folder.data.mkdir(exist_ok=True)
    command = [sys.executable, "-P", "-m", "keepgate.evaluation.export", spec, str(path)]
    done = subprocess.run(command, cwd=folder.root, env=_environment(), capture_output=True, text=True)
    if done.returncode:
        raise SetupError(redact(done.stderr.strip().rpartition("\n")[2]))
    return path
