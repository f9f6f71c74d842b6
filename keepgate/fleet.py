"""Many projects under one budget and one rate limit."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass

from keepgate.errors import KeepgateError, SetupError
from keepgate.loop.drive import drive
from keepgate.loop.opening import check_caps
from keepgate.loop.request import OnProgress, Progress, Request, Result
from keepgate.project.folder import Folder


@dataclass(frozen=True)
class ProjectResult:
    project: str
    verdict: str
    reason: str
    calls: int
    usd: float | None
    result: Result | None
    """None if the run ended in a fault."""


def run_many(
    projects: Sequence[str | os.PathLike[str]],
    *,
    max_calls: int | None = None,
    max_usd: float | None = None,
    max_minutes: float | None = None,
    calls_per_minute: float | None = None,
    on_progress: OnProgress | None = None,
) -> list[ProjectResult]:
    """Run each project on an equal share of what is left, so that what one saves goes to the next.

    They run one after another: each fills the rate limit by itself, and none blurs another's latency.
    A fault in one does not stop the others.
    """
    folders = [Folder.at(os.fspath(project)) for project in projects]
    if len(set(folders)) < len(folders):
        raise SetupError("A project is named twice. Name each once.")
    check_caps(Request(max_calls=max_calls, max_usd=max_usd, max_minutes=max_minutes))
    started, rows = time.monotonic(), list[ProjectResult]()
    for project, folder in zip(projects, folders, strict=True):
        sharers = len(folders) - len(rows)
        calls = _share(max_calls, sum(row.calls for row in rows), sharers)
        request = Request(
            max_calls=None if calls is None else int(calls),
            max_usd=_share(max_usd, sum(row.usd or 0 for row in rows), sharers),
            max_minutes=_share(max_minutes, (time.monotonic() - started) / 60, sharers),
            calls_per_minute=calls_per_minute,
        )
        rows.append(_run(os.fspath(project), folder, request, on_progress))
    return rows


def _share(cap: float | None, spent: float, sharers: int) -> float | None:
    return None if cap is None else max(cap - spent, 0) / sharers


def _run(name: str, folder: Folder, request: Request, on_progress: OnProgress | None) -> ProjectResult:
    latest = Progress("starting", 0, 0, 0, None)

    def note(progress: Progress) -> None:
        nonlocal latest
        latest = progress
        if on_progress:
            on_progress(progress)

    try:
        result = drive(folder, request, note)
    except KeepgateError as error:
        return ProjectResult(name, "error", str(error), latest.calls, latest.usd, None)
    return ProjectResult(name, result.verdict, result.reason, result.calls, result.usd, result)
