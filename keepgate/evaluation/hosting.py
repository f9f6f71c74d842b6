"""The target alone, in a worker process on one of Dask's machines. It stores and decides nothing."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from pathlib import Path

from keepgate.errors import SetupError
from keepgate.evaluation import faults
from keepgate.project.folder import Folder
from keepgate.project.inputs import fingerprint
from keepgate.project.settings import Settings
from keepgate.records import Config, Reply
from keepgate.targets.loading import load_target
from keepgate.targets.usage import Usage, spent_before


@dataclass(frozen=True)
class Hosting:
    root: Path
    run: str
    settings: Settings
    code: str
    """The fingerprint of the project as the run sees it."""


@dataclass(frozen=True)
class Failure:
    """What the meter reads in an exception, which itself may not survive the journey."""

    text: str
    status: int | None
    lost: bool
    hung: bool
    retry_after: float | None
    usage: Usage

    @classmethod
    def of(cls, error: Exception) -> Failure:
        blame = faults.blame(error)
        status = None if blame == "agent" else faults.status_of(error)
        lost = blame == "provider" and status is None
        wait = faults.retry_after(error)
        return cls(
            faults.describe(error), status, lost, lost and faults.hung(error), wait, spent_before(error)
        )

    def exception(self) -> Exception:
        kind = TimeoutError if self.hung else ConnectionError if self.lost else RuntimeError
        error = kind(self.text)
        headers = None if self.retry_after is None else {"retry-after": str(self.retry_after)}
        vars(error).update(status_code=self.status, headers=headers, keepgate_usage=self.usage)
        return error


class Host:
    def __init__(self, hosting: Hosting) -> None:
        settings = hosting.settings
        if fingerprint(Folder(hosting.root), settings) != hosting.code:
            raise SetupError(f"A Dask worker has other code in {hosting.root}. Give every machine the same.")
        self._target = load_target(settings.target, settings.model, settings.router, hosting.root)
        self._timeout = settings.timeout

    async def answer(self, config: Config, input: str) -> Reply | Failure:
        try:
            async with asyncio.timeout(self._timeout):
                return await self._target(config, input)
        except SetupError:
            raise
        except Exception as error:
            return Failure.of(error)
