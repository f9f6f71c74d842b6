"""When each job starts. No two share a minute, and a project keeps its times when others join."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_state_path

from keepgate.config.files import write_atomically
from keepgate.errors import SetupError

HOUR, DAY, WEEK = 60, 24 * 60, 7 * 24 * 60
FORMAT = 1
_ROUND = 10
"""Daily and weekly jobs start on multiples of this minute, and `watch` on the others."""
_STRIDE = 70
"""Between the runs of two projects, so that one is likely to be over. It still visits every slot."""
# Runs begin after 03:00, when no clock changes for summer. Tuning keeps clear of them.
_FIRST = {"run": (DAY, 190), "tune": (DAY, 930), "maintain": (WEEK, 1370)}


@dataclass(frozen=True)
class Slot:
    project: str
    job: str
    every: int
    offset: int
    """Minutes after midnight at the start of Sunday."""

    @property
    def minutes(self) -> range:
        return range(self.offset, WEEK, self.every)


@contextmanager
def timetable() -> Iterator[list[Slot]]:
    """This user's slots, for projects that still exist. What the caller leaves in the list is saved."""
    path = user_state_path("keepgate", ensure_exists=True) / "schedule.json"
    with FileLock(path.with_suffix(".lock")):
        slots = [slot for slot in _read(path) if Path(slot.project).is_dir()]
        yield slots
        write_atomically(
            path, json.dumps({"format": FORMAT, "slots": [*map(asdict, slots)]}, indent=1) + "\n"
        )


def assign(slots: list[Slot], projects: Sequence[str], watch_every: int) -> list[Slot]:
    """The projects' slots. Those that are new are added to `slots`."""
    slots[:] = [
        s for s in slots if not (s.project in projects and s.job == "watch" and s.every != watch_every)
    ]
    taken = {minute for slot in slots for minute in slot.minutes}
    known = {(slot.project, slot.job) for slot in slots}
    for project in sorted(projects):
        for job in ("run", "watch", "tune", "maintain"):
            if (project, job) not in known:
                slots.append(_free(project, job, watch_every, taken))
                taken.update(slots[-1].minutes)
    return sorted((slot for slot in slots if slot.project in projects), key=lambda s: (s.project, s.job))


def _free(project: str, job: str, watch_every: int, taken: set[int]) -> Slot:
    if job == "watch":
        every, offsets = watch_every, [minute for minute in range(watch_every) if minute % _ROUND]
    else:
        every, first = _FIRST[job]
        offsets = [(first + step * _STRIDE) % every for step in range(every // _ROUND)]
    for offset in offsets:
        if taken.isdisjoint((slot := Slot(project, job, every, offset)).minutes):
            return slot
    raise SetupError(
        f"No minute is free for `{job}` in {project}. One user can schedule 27 projects, or 48 with"
        " --watch-every 60. `keepgate schedule --forget DIR` frees a project's times."
    )


def _read(path: Path) -> list[Slot]:
    try:
        stored = json.loads(path.read_text(encoding="utf-8-sig"))
        if stored["format"] > FORMAT:
            raise SetupError(
                f"{path} has format {stored['format']}, from a newer keepgate. Upgrade keepgate."
            )
        return [Slot(**fields) for fields in stored["slots"]]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError, KeyError) as error:
        raise SetupError(
            f"{path} cannot be read ({error}). Delete it, and schedule all projects again."
        ) from None
