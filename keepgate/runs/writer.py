"""Stores runs in the background, so that a request never waits for the disk."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from keepgate.project.folder import Folder
from keepgate.runs.store import RunStore

Pending = Callable[[], dict[str, Any]]
"""Makes a run's record. That takes time too, so it is left to the writer."""

MOST_WAITING = 10_000
_GATHER_SECONDS = 0.1
log = logging.getLogger("keepgate")


class Writer:
    """Its thread lives only while runs wait. It is no daemon, so a process stores them before it exits."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._thread: threading.Thread | None
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def put(self, run: Pending) -> None:
        with self._lock:
            if len(self._waiting) >= MOST_WAITING:
                self._dropped += 1
                return
            self._waiting.append(run)
            if self._thread is None:
                thread = threading.Thread(target=self._drain, name="keepgate-writer", daemon=False)
                thread.start()
                self._thread = thread

    def flush(self, timeout: float | None = None) -> None:
        if thread := self._thread:
            thread.join(timeout)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._waiting: list[Pending] = []
        self._dropped = 0
        self._thread = None

    def _drain(self) -> None:
        time.sleep(_GATHER_SECONDS)
        while True:
            with self._lock:
                batch, dropped, self._waiting, self._dropped = self._waiting, self._dropped, [], 0
                if not batch:
                    self._thread = None
                    return
            if dropped:
                log.warning("%d runs were not recorded: they came faster than they could be stored.", dropped)
            try:
                with RunStore(Folder.at(self._root)) as store:
                    for problem in store.add(_records(batch)).problems:
                        log.warning("A run was not recorded. %s", problem)
            except Exception as error:
                log.warning("%d runs were not recorded. %s", len(batch), error)


def _records(batch: Sequence[Pending]) -> Iterator[dict[str, Any]]:
    for pending in batch:
        try:
            yield pending()
        except Exception as error:
            log.warning("A run was not recorded: its messages raised %s.", type(error).__name__)


_writers: dict[Path, Writer] = {}


def writer_for(root: Path) -> Writer:
    """One for each project, however many callbacks a server makes."""
    return _writers.get(root) or _writers.setdefault(root, Writer(root))
