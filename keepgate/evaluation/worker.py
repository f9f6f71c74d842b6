"""The worker's main program: requests in, replies out, on one long-lived event loop.

It is a process of its own because inspect_ai allows one eval a process and blocks, which
`langgraph dev` forbids, and so that no crash in users' code takes the graph down.
"""

from __future__ import annotations

import asyncio
import os
import pickle
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

from dotenv import load_dotenv

from keepgate.errors import EvaluationError, KeepgateError
from keepgate.evaluation.evaluator import Evaluator
from keepgate.evaluation.faults import describe
from keepgate.secrets import redact

_HEARTBEAT = 0.25
_MOST_THREADS = 4096


class Server:
    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self._requests, self._replies = requests, replies
        self._evaluator: Evaluator | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    async def serve(self) -> None:
        loop = asyncio.get_running_loop()
        # LangGraph runs sync nodes on this executor, and a queue in front of it would count as latency.
        loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
        threading.Thread(target=self._read, args=[loop], daemon=True).start()
        while True:
            await asyncio.sleep(_HEARTBEAT)
            if self._tasks:
                self._send(None, None)

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        try:
            while True:
                loop.call_soon_threadsafe(self._start, *pickle.load(self._requests))
        finally:
            # The graph's process has gone, however it ended. No call may outlive it.
            os._exit(0)

    def _start(self, number: int, method: str, arguments: tuple[Any, ...]) -> None:
        if method == "clear_stage":
            for task in self._tasks:
                task.cancel()
        task = asyncio.create_task(self._handle(number, method, arguments))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _handle(self, number: int, method: str, arguments: tuple[Any, ...]) -> None:
        result: Any = None
        try:
            if method == "open":
                self._evaluator = Evaluator(*arguments)
            else:
                result = await getattr(self._evaluator, method)(*arguments)
        except KeepgateError as error:
            result = type(error)(redact(str(error)))
        except (sqlite3.Error, OSError) as error:
            result = KeepgateError(f"Results cannot be stored ({error}). Check the disk, then run again.")
        except (Exception, asyncio.CancelledError) as error:
            result = EvaluationError(f"Evaluation broke: {describe(error)}")
        self._send(number, result)

    def _send(self, number: int | None, result: Any) -> None:
        spend = self._evaluator.ledger.spend() if self._evaluator else None
        self._replies.write(pickle.dumps((number, result, spend)))
        self._replies.flush()


def enter_project() -> None:
    """Make the working directory's modules and `.env` available, as users' code expects."""
    sys.path.insert(0, str(Path.cwd()))
    load_dotenv(Path(".env"))


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What users' code prints goes to standard error, and it reads nothing.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.stdout = sys.stderr
    enter_project()
    asyncio.run(Server(requests, replies).serve())


if __name__ == "__main__":
    main()
