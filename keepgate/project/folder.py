"""Where a project keeps its files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from keepgate.errors import KeepgateError, SetupError
from keepgate.secrets import learn_secrets
from keepgate.trace import Trace


@dataclass(frozen=True)
class Folder:
    root: Path

    @classmethod
    def at(cls, path: str | Path) -> Folder:
        folder = cls(Path(path).resolve())
        if not folder.agent.is_file():
            raise SetupError(
                f"{folder.agent} is missing, so this is not a keepgate project."
                " Name one with -C DIR, or make one with `keepgate init DIR`."
            )
        if folder.env.is_file():
            learn_secrets(folder.variables())
        return folder

    def variables(self) -> dict[str, str | None]:
        """What `.env` sets. Only the worker puts it in its environment."""
        from dotenv import dotenv_values

        return dotenv_values(self.env)

    @property
    def env(self) -> Path:
        return self.root / ".env"

    @property
    def agent(self) -> Path:
        return self.root / "agent.yaml"

    @property
    def settings(self) -> Path:
        return self.root / "keepgate.yaml"

    @property
    def lock(self) -> Path:
        return self.root / "keepgate.lock"

    @property
    def policy(self) -> Path:
        return self.root / "policies" / "firewall.yaml"

    @property
    def data(self) -> Path:
        return self.root / "checkpoints"

    @property
    def logs(self) -> Path:
        return self.data / "logs"

    @property
    def checkpoints(self) -> Path:
        return self.data / "checkpoints.db"

    @property
    def trace_file(self) -> Path:
        return self.data / "trace.db"

    def trace(self) -> Trace:
        return Trace(self.trace_file)

    @contextmanager
    def exclusive(self, activity: str, wait: float) -> Iterator[None]:
        """Keep other processes and threads from the same activity. A killed holder frees it."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.data / f"{activity}.lock", thread_local=False)
        try:
            lock.acquire(timeout=wait)
        except Timeout:
            raise KeepgateError(
                f"Another {activity} is under way in {self.root}. Try again when it has ended."
            ) from None
        try:
            yield
        finally:
            lock.release()
