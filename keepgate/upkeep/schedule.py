"""Entries for a scheduler, for one project or several."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from keepgate.errors import SetupError
from keepgate.project.folder import Folder
from keepgate.project.settings import read_settings
from keepgate.upkeep import jobs
from keepgate.upkeep.entries import cron_line, systemd_units
from keepgate.upkeep.slots import Slot, assign, timetable

WATCH_EVERY = (10, 20, 30, 60)


@dataclass(frozen=True)
class Schedule:
    slots: list[Slot]
    cron: str
    systemd: dict[str, str]
    """File names and their text."""
    warnings: list[str]


def schedule(folders: Sequence[Folder], watch_every: int, per_provider: int) -> Schedule:
    if watch_every not in WATCH_EVERY:
        raise SetupError(f"Watch cannot run every {watch_every} minutes. Give one of {WATCH_EVERY}.")
    for folder in folders:
        if any(char < " " or "\ud800" <= char <= "\udfff" for char in str(folder.root)):
            raise SetupError(f"{str(folder.root)!r} cannot be written in a scheduler's entry. Rename it.")
        read_settings(folder.settings)
    with timetable() as everyone:
        slots = assign(everyone, list({str(folder.root) for folder in folders}), watch_every)
    return Schedule(
        slots,
        "".join(f"{cron_line(slot)}\n" for slot in slots),
        {name: text for slot in slots for name, text in systemd_units(slot).items()},
        _crowded({slot.project for slot in everyone}, per_provider),
    )


def unschedule(folders: Sequence[Folder]) -> None:
    """Free the projects' times, and stop expecting their jobs."""
    with timetable() as everyone:
        everyone[:] = [slot for slot in everyone if Folder(Path(slot.project)) not in folders]
    for folder in folders:
        jobs.forget(folder)


def _crowded(projects: Iterable[str], most: int) -> list[str]:
    users = defaultdict(list)
    for project in sorted(projects):
        # A project from an earlier call may be broken by now, which its own jobs report.
        with suppress(SetupError, ValueError):
            if model := read_settings(Folder(Path(project)).settings).model:
                host = urlsplit(model.base_url or "https://api.openai.com").netloc.rpartition("@")[2]
                users["the local model" if model.is_local else host.lower()].append(Path(project).name)
    return [
        f"{len(names)} scheduled projects lean on {provider} ({', '.join(names)}). They share its rate limit"
        " and its outages: give each a `budget`, or move some to another provider."
        for provider, names in users.items()
        if len(names) > most
    ]
