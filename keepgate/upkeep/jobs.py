"""Running a scheduled job so that it leaves a record, and reading the records for trouble."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from keepgate.config.files import write_atomically
from keepgate.project.folder import Folder
from keepgate.trace import Trace

# Without -P, a folder called keepgate in the scheduler's working directory would hide the package.
KEEPGATE = (sys.executable, "-P", "-m", "keepgate")
COMMANDS = {"run": ("run",), "watch": ("watch",), "tune": ("tune", "run"), "maintain": ("maintain",)}
RESULTS = (0, 1, 3)
"""Exit codes of a job that did its work, whatever it found."""
IN_A_ROW = 3
_KEPT = 20
_GRACE = timedelta(hours=1)


@dataclass(frozen=True)
class Start:
    at: str
    every: int
    """Minutes until the next one is due."""
    exit_code: int | None = None
    """None while it runs, and after it was killed."""


def perform(folder: Folder, job: str, every: int) -> tuple[Start, Path]:
    """Run a job to its end. Its output goes to the file returned, in place of the last run's."""
    record = _record(folder, job)
    log = record.with_suffix(".log")
    with folder.exclusive(f"scheduled-{job}", 0):
        record.parent.mkdir(exist_ok=True)
        earlier = (_starts(record) or [])[1 - _KEPT :]
        start = Start(datetime.now(UTC).isoformat(timespec="seconds"), every)
        _write(record, [*earlier, start])
        command = [*KEEPGATE, "-C", str(folder.root), *COMMANDS[job]]
        with log.open("wb") as output:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            code = process.wait()
        except KeyboardInterrupt:
            process.terminate()
            code = process.wait()
        start = replace(start, exit_code=code if code >= 0 else 128 - code)
        _write(record, [*earlier, start])
    return start, log


def recorded(folder: Folder) -> list[str]:
    return [job for job in COMMANDS if _record(folder, job).exists()]


def forget(folder: Folder) -> None:
    for job in recorded(folder):
        _record(folder, job).unlink()


def troubles(folder: Folder, now: datetime) -> Iterator[str]:
    for job in recorded(folder):
        record = _record(folder, job)
        name = record.relative_to(folder.root)
        if not (starts := _starts(record)):
            yield f"{name} cannot be read. Delete it."
            continue
        last = starts[-1]
        if now - datetime.fromisoformat(last.at) > 2 * timedelta(minutes=last.every) + _GRACE:
            state = "has not ended" if last.exit_code is None else "has not started again"
            yield f"`{job}` started at {last.at}, and {state}. If it is no longer wanted, delete {name}."
        ended = starts[:-1] if last.exit_code is None else starts
        if len(ended) >= IN_A_ROW and all(start.exit_code not in RESULTS for start in ended[-IN_A_ROW:]):
            codes = ", ".join(str(start.exit_code or "killed") for start in ended[-IN_A_ROW:])
            yield f"`{job}` keeps failing (exit codes {codes}). See {name.with_suffix('.log')}."


def failing_runs(trace: Trace) -> Iterator[str]:
    """From the trace, which also knows of runs that something else started."""
    ends = (event for event in trace.events("end") if event.body.get("purpose") not in ("gate", "doctor"))
    latest = list(islice(ends, IN_A_ROW))
    if len(latest) == IN_A_ROW and all(event.body["verdict"] == "error" for event in latest):
        yield f"The last {IN_A_ROW} runs ended in an error. The latest: {latest[0].body['reason']}"


def _record(folder: Folder, job: str) -> Path:
    return folder.data / "jobs" / f"{job}.json"


def _starts(record: Path) -> list[Start] | None:
    try:
        return [Start(**fields) for fields in json.loads(record.read_text(encoding="utf-8-sig"))]
    except (FileNotFoundError, ValueError, TypeError):
        return None


def _write(record: Path, starts: list[Start]) -> None:
    write_atomically(record, json.dumps([asdict(start) for start in starts], indent=1) + "\n")
