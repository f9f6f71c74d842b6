"""A run's worker: started when first needed, started again after a crash, and stopped on request."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from keepgate.config.values import version_of
from keepgate.errors import KeepgateError
from keepgate.evaluation.client import Worker
from keepgate.evaluation.messages import Setup, Spend
from keepgate.evaluation.store import spend_so_far
from keepgate.project.folder import Folder
from keepgate.project.inputs import fingerprint
from keepgate.records import Config
from keepgate.trace import Trace

_CLEARING_SECONDS = 20


class StoppedError(KeepgateError):
    exit_code = 130


class Supervisor:
    """`proposers` are loaded beside the target. With None, nothing is loaded but the applier."""

    def __init__(
        self,
        trace: Trace,
        setup: Setup,
        proposers: list[str] | None,
        on_spend: Callable[[], None] = lambda: None,
    ) -> None:
        self._trace, self._setup, self._proposers, self._tell = trace, setup, proposers, on_spend
        self._folder, self._since = Folder(setup.root), time.monotonic()
        self._code = fingerprint(self._folder, setup.settings)
        self.spend = spend_so_far(self._folder.data, setup.run)
        self._worker: Worker | None = None
        self._starting: list[Future[Any]] = []
        self._stopped = False

    def start(self) -> None:
        """Let the worker load the project's code, without waiting for it."""
        self.raise_if_stopped()
        if self._worker and self._worker.alive:
            return
        if self._worker and fingerprint(self._folder, self._setup.settings) != self._code:
            raise KeepgateError("The project's code changed during the run. Run again to resume.")
        waited = 0 if self._worker else self._setup.seconds_so_far + time.monotonic() - self._since
        self._worker = worker = Worker(self._folder, self._on_spend)
        self._starting = [worker.submit("open", replace(self._setup, seconds_so_far=waited))]
        if self._setup.settings.applier and self._shown() != version_of(self._setup.released):
            self.install(self._setup.released)
        if self._proposers is not None:
            self._starting.append(worker.submit("load", self._proposers))

    def ready(self) -> Worker:
        self.start()
        while self._starting:
            self.wait(self._starting.pop(0))
        assert self._worker
        return self._worker

    def submit(self, method: str, *arguments: object) -> Future[Any]:
        """Call a method of `Evaluator`."""
        return self.ready().submit(method, *arguments)

    def call(self, method: str, *arguments: object) -> Any:
        return self.wait(self.submit(method, *arguments))

    def wait(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        finally:
            self.raise_if_stopped()

    def stop(self) -> None:
        """From another thread: make the node that is running give up, and leave the run resumable."""
        self._stopped = True
        if self._worker and self._setup.settings.applier:
            with suppress(KeepgateError, TimeoutError):
                self._worker.submit("clear_stage").result(_CLEARING_SECONDS)
        self.close()

    def raise_if_stopped(self) -> None:
        if self._stopped:
            raise StoppedError("Interrupted. Run the same command again to resume.")

    def close(self) -> None:
        if self._worker:
            self._worker.close()

    @contextmanager
    def staging(self) -> Iterator[None]:
        """Around calls that may change an applier's outside system. The intent is recorded first."""
        if not self._setup.settings.applier:
            yield
            return
        worker = self.ready()
        self._record(None)
        try:
            yield
        finally:
            if worker.alive:
                tokens = self.wait(worker.submit("clear_stage"))
                self._record(self._setup.released, tokens=tokens)
            elif not self._stopped:
                self.ready()

    def install(self, released: Config) -> None:
        """Leave an applier's outside system on this config."""
        if self._setup.settings.applier:
            worker = self.ready()
            self._record(None)
            self.wait(worker.submit("install", released))
            self._record(released)

    def _shown(self) -> str | None:
        last = self._trace.last("stage")
        return last.body["shows"] if last else None

    def _record(self, shown: Config | None, **more: object) -> None:
        self._trace.append("stage", {"shows": shown and version_of(shown), **more}, run=self._setup.run)

    def _on_spend(self, spend: Spend) -> None:
        self.spend = spend
        self._tell()
