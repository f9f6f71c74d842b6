"""The worker's main program: requests in, replies out, on one long-lived event loop.

It is a process of its own because inspect_ai allows one eval a process and blocks, which
`langgraph dev` forbids, and so that no crash in users' code takes the graph down.
"""

from __future__ import annotations

import asyncio
import faulthandler
import gc
import io
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO
from urllib.parse import unquote, urlsplit

from keepgate.errors import EvaluationError, KeepgateError
from keepgate.evaluation.entering import enter_project
from keepgate.evaluation.evaluator import Evaluator
from keepgate.evaluation.faults import describe
from keepgate.evaluation.hosting import Host, Hosting
from keepgate.evaluation.messages import LEAST_STALL, Setup
from keepgate.models.settings import ModelSettings
from keepgate.secrets import learn_secrets, redact

_HEARTBEAT = 0.25
_MOST_THREADS = 4096
_SETTING_UP = ("open", "load", "host")
"""These may block for long, to download a model or build an index."""


class Server:
    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self._requests, self._replies = requests, replies
        self._evaluator: Evaluator | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._timeout = 0.0
        self._nowhere = os.open(os.devnull, os.O_WRONLY)

    async def serve(self) -> None:
        loop = asyncio.get_running_loop()
        # LangGraph runs sync nodes on this executor, and a queue in front of it would count as latency.
        loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
        threading.Thread(target=self._read, args=[loop], daemon=True).start()
        while True:
            await asyncio.sleep(_HEARTBEAT)
            if self._tasks:
                self._send(None, None)
            self._watch()

    def _watch(self) -> None:
        """No time-out can fire while users' code blocks the loop. This one needs neither loop nor GIL."""
        if self._evaluator and any(task.get_name() not in _SETTING_UP for task in self._tasks):
            seconds = max(min(2 * self._timeout, self._evaluator.ledger.seconds_left), LEAST_STALL)
            faulthandler.dump_traceback_later(seconds, exit=True, file=self._nowhere)
        else:
            faulthandler.cancel_dump_traceback_later()

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        try:
            while True:
                loop.call_soon_threadsafe(self._start, *pickle.load(self._requests))
        finally:
            # The graph's process has gone, however it ended. No call may outlive it.
            if sys.platform != "win32":
                os.killpg(os.getpid(), signal.SIGKILL)
            os._exit(0)

    def _start(self, number: int, method: str, arguments: tuple[Any, ...]) -> None:
        if method == "clear_stage":
            for task in self._tasks:
                task.cancel()
        task = asyncio.create_task(self._handle(number, method, arguments), name=method)
        self._tasks.add(task)
        self._watch()
        task.add_done_callback(self._tasks.discard)

    async def _handle(self, number: int, method: str, arguments: tuple[Any, ...]) -> None:
        result: Any = None
        try:
            if method == "open":
                self._open(*arguments)
            elif method == "host":
                self._start_hosting(*arguments)
            elif method == "answer":
                result = await self._host.answer(*arguments)
            else:
                result = await getattr(self._evaluator, method)(*arguments)
        except KeepgateError as error:
            result = type(error)(redact(str(error)))
        except OSError as error:
            result = KeepgateError(f"Results cannot be stored ({error}). Check the disk, then run again.")
        except (Exception, asyncio.CancelledError) as error:
            result = EvaluationError(f"Evaluation broke: {describe(error)}")
        self._send(number, result)

    def _open(self, setup: Setup) -> None:
        _learn_keys(setup.settings.model)
        self._evaluator, self._timeout = Evaluator(setup), setup.settings.timeout

    def _start_hosting(self, hosting: Hosting) -> None:
        _learn_keys(hosting.settings.model)
        self._host = Host(hosting)

    def _send(self, number: int | None, result: Any) -> None:
        spend = self._evaluator.ledger.spend() if self._evaluator else None
        self._replies.write(pickle.dumps((number, result, spend)))
        self._replies.flush()


def _learn_keys(model: ModelSettings | None) -> None:
    """Under names that pass for a secret's, whatever the user has called them."""
    if model:
        password = unquote(urlsplit(model.base_url or "").password or "")
        learn_secrets({"KEY": os.environ.get(model.api_key_env or ""), "PASSWORD": password})


class _Redacting(io.TextIOWrapper):
    def write(self, text: str) -> int:
        super().write(redact(text))
        return len(text)


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What users' code prints goes to standard error, and it reads nothing.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.stdout = sys.stderr = _Redacting(sys.stderr.buffer, "utf-8", "backslashreplace", line_buffering=True)
    # Both would count as the agent's latency: a full collection, and a thread's wait for its turn.
    gc.set_threshold(2000, 10, 200)
    sys.setswitchinterval(0.001)
    enter_project()
    asyncio.run(Server(requests, replies).serve())


if __name__ == "__main__":
    main()
