"""The weekly round of chores. One that fails does not keep the others from being done."""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from keepgate.alerts import alert
from keepgate.config.files import read_config
from keepgate.errors import KeepgateError
from keepgate.project.folder import Folder
from keepgate.project.settings import read_settings
from keepgate.secrets import redact
from keepgate.tips.merging import merge_duplicates
from keepgate.upkeep import backups, jobs, pruning
from keepgate.upkeep.leaks import leaks
from keepgate.upkeep.settings import MaintainSettings

Status = Literal["ok", "skipped", "trouble"]
Done = tuple[Status, str]
_MB = 10**6
_LEAKS_SHOWN = 50


@dataclass(frozen=True)
class Chore:
    name: str
    status: Status
    note: str


@dataclass(frozen=True)
class Maintained:
    ok: bool
    dry_run: bool
    chores: list[Chore]
    problem: str | None
    """Why the alert could not be sent."""


def maintain(folder: Folder, *, dry_run: bool) -> Maintained:
    settings = read_settings(folder.settings)
    with ExitStack() as stack:
        if not dry_run:
            stack.enter_context(folder.exclusive("maintenance", 0))
        chores = _Round(folder, settings.maintain, dry_run).chores()
    troubles = [f"{chore.name}: {chore.note}" for chore in chores if chore.status == "trouble"]
    problem = None
    if troubles and not dry_run:
        details = {"chores": [asdict(chore) for chore in chores]}
        problem = alert(settings.webhook, "maintain", "\n".join(troubles), details, folder.root)
    return Maintained(not troubles, dry_run, chores, problem)


def backup_place(folder: Folder, settings: MaintainSettings) -> Path:
    return folder.root / Path(settings.backup_folder).expanduser()


class _Round:
    def __init__(self, folder: Folder, settings: MaintainSettings, dry_run: bool) -> None:
        self._folder, self._settings, self._dry_run = folder, settings, dry_run
        self._place, self._now = backup_place(folder, settings), datetime.now(UTC)
        self._sound = False
        """Only a trace that is whole may say what to delete, or push a good backup out."""

    def chores(self) -> list[Chore]:
        steps = (self.trace, self.prune, self.tips, self.disk, self.secrets, self.jobs, self.backup)
        return [_attempt(step) for step in steps]

    def trace(self) -> Done:
        newest = next(filter(None, map(backups.manifest_of, backups.listed(self._place))), None)
        advice = (
            "`keepgate restore` brings it back."
            f" To go on without that history, move the backups out of {self._place}."
        )
        if not self._folder.trace_file.exists():
            if newest:
                return "trouble", f"The trace is missing. {advice}"
            if self._dry_run:
                return "ok", "There is no trace yet."
        with self._folder.trace() as trace:
            found, restored = trace.verify(), trace.last("restore")
        if not found.ok:
            return "trouble", f"{found.reason} `keepgate restore` brings back the last backup."
        if (
            newest
            and not (restored and restored.at >= newest.at)
            and not backups.continues(self._folder, newest)
        ):
            return "trouble", f"The trace lacks history that the backup of {newest.at[:10]} has. {advice}"
        self._sound = True
        return "ok", found.reason

    def prune(self) -> Done:
        if not self._sound:
            return "skipped", "It takes a sound trace."
        before = self._now - timedelta(days=min(self._settings.keep_days, 36500))
        with ExitStack() as stack:
            try:
                stack.enter_context(self._folder.exclusive("run", 0))
            except KeepgateError:
                return "skipped", "A run is under way."
            trace = stack.enter_context(self._folder.trace())
            if not trace.last("version"):
                return "skipped", "The trace is empty, so it cannot say what is needed."
            logs = pruning.orphaned_logs(self._folder, trace, before)
            threads = pruning.spent_threads(self._folder, trace, before)
            if not self._dry_run:
                for log in logs:
                    log.unlink()
                pruning.remove_threads(self._folder, threads)
        verb = "Would remove" if self._dry_run else "Removed"
        return "ok", f"{verb} orphaned logs: {len(logs)}, and checkpoints of ended runs: {len(threads)}."

    def tips(self) -> Done:
        if not self._sound:
            return "skipped", "It takes a sound trace."
        # Drafts are in runs.db, which looking for them would create.
        any_tips = (self._folder.data / "runs.db").exists() or read_config(self._folder.agent).get("tips")
        merges = merge_duplicates(self._folder, dry_run=self._dry_run) if any_tips else []
        return "ok", f"{'Would merge' if self._dry_run else 'Merged'} duplicate tips: {len(merges)}."

    def disk(self) -> Done:
        free, least = shutil.disk_usage(self._folder.root).free / _MB, self._settings.min_free_mb
        if free < least:
            return "trouble", f"Only {free:,.0f} MB are free, and `maintain.min_free_mb` is {least:,.0f}."
        return "ok", f"{free:,.0f} MB are free."

    def secrets(self) -> Done:
        if not (found := list(leaks(self._folder, self._settings.skip_scan))):
            return "ok", "None found."
        more = f" and {len(found) - _LEAKS_SHOWN:,} more" if len(found) > _LEAKS_SHOWN else ""
        advice = "Revoke each, and keep its successor in a .env file that git ignores."
        return "trouble", f"Secrets may be exposed in {', '.join(found[:_LEAKS_SHOWN])}{more}. {advice}"

    def jobs(self) -> Done:
        troubles = list(jobs.troubles(self._folder, self._now))
        if self._sound:
            with self._folder.trace() as trace:
                troubles += jobs.failing_runs(trace)
        if troubles:
            return "trouble", " ".join(troubles)
        names = ", ".join(jobs.recorded(self._folder))
        return "ok", f"On time: {names}." if names else "No entry of `keepgate schedule` has started yet."

    def backup(self) -> Done:
        if not self._sound:
            return "skipped", "It takes a sound trace."
        files = (*backups.databases(self._folder), *backups.plain_files(self._folder))
        size = sum(path.stat().st_size for path in files)
        disk = next(path for path in (self._place, *self._place.parents) if path.exists())
        # The archive and the copy that tests it are on the disk together.
        if shutil.disk_usage(disk).free < 2 * size:
            return "trouble", f"{self._place} lacks the {2 * size / _MB:,.0f} MB that a backup takes."
        if self._dry_run:
            return "ok", f"Would back up {size / _MB:,.1f} MB to {self._place}."
        made = backups.back_up(self._folder, self._place)
        for old in backups.superseded(self._folder, self._place, self._settings.backups):
            old.unlink()
        return "ok", f"Made and tested {made}."


def _attempt(step: Callable[[], Done]) -> Chore:
    try:
        status, note = step()
    except (KeepgateError, OSError, sqlite3.Error) as error:
        status, note = "trouble", str(error)
    return Chore(step.__name__, status, redact(note))
