"""Backups: a zip file of the databases and logs, tested before it counts, and the way back from one."""

from __future__ import annotations

import json
import os
import re
import sqlite3
import zlib
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from keepgate.errors import KeepgateError, SetupError
from keepgate.project.folder import Folder
from keepgate.trace import chain

FORMAT = 1
_MANIFEST = "manifest.json"
_RECORD = re.compile(r"[\w-]+\.db|tuning-[^/\\]+\.jsonl|logs/[^/\\]+\.eval")
_CACHE = re.compile(r"results\.db|search-.*\.db")
_UNREADABLE = (OSError, EOFError, BadZipFile, zlib.error, sqlite3.Error, KeyError, TypeError, ValueError)


@dataclass(frozen=True)
class Manifest:
    at: str
    events: int
    head: str
    """The hash of the trace's last event."""
    format: int = FORMAT


@dataclass(frozen=True)
class Restored:
    backup: str
    at: str
    """When the backup was made."""
    files: list[str]
    set_aside: str | None
    """The folder that now holds the files that were replaced."""


def listed(place: Path) -> list[Path]:
    """Newest first."""
    return sorted(place.glob("keepgate-*Z.zip"), reverse=True)


def databases(folder: Folder) -> list[Path]:
    """The trace comes last, so that its copy is never behind a checkpoint that refers to it."""
    found = (path for path in folder.data.glob("*.db") if _RECORD.fullmatch(path.name))
    kept = (path for path in found if not _CACHE.fullmatch(path.name))
    return sorted(kept, key=lambda path: (path == folder.trace_file, path.name))


def plain_files(folder: Folder) -> list[Path]:
    """The logs, and the cases that a tuning run which waits for a person was judged on."""
    return sorted((*folder.logs.glob("*.eval"), *folder.data.glob("tuning-*.jsonl")))


def back_up(folder: Folder, place: Path) -> Path:
    place.mkdir(parents=True, exist_ok=True)
    now = datetime.now(UTC)
    with TemporaryDirectory(prefix=".draft-", dir=place) as name:
        scratch = Path(name)
        draft = scratch / "backup.zip"
        draft.touch(mode=0o600)
        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            _fill(archive, folder, scratch, now)
        unpack(draft, scratch / "test")
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        return draft.replace(place / f"keepgate-{_stamp(now)}.zip")


def unpack(backup: Path, into: Path) -> tuple[Manifest, list[str]]:
    """The records in a backup, once every one has been checked."""
    try:
        with ZipFile(backup) as archive:
            manifest = _manifest(archive, backup)
            names = [name for name in archive.namelist() if _RECORD.fullmatch(name)]
            archive.extractall(into, names)
        for path in into.glob("*.db"):
            with closing(sqlite3.connect(path)) as db:
                if (answer := db.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
                    raise ValueError(f"{path.name}: {answer}")
        found = _verified(into / "trace.db")
        if not found.ok or found.head != manifest.head:
            raise ValueError("its trace is not the one that was backed up")
    except _UNREADABLE as error:
        raise KeepgateError(f"{backup} is not a sound backup ({error}). Use another one.") from None
    return manifest, names


def manifest_of(backup: Path) -> Manifest | None:
    with suppress(*_UNREADABLE, SetupError), ZipFile(backup) as archive:
        return _manifest(archive, backup)
    return None


def continues(folder: Folder, manifest: Manifest) -> bool:
    """Whether the trace holds all the history that a backup does."""
    with closing(sqlite3.connect(folder.trace_file, timeout=30)) as db:
        row = db.execute("SELECT hash FROM events WHERE id = ?", [manifest.events]).fetchone()
    return bool((row[0] if row else "") == manifest.head)


def superseded(folder: Folder, place: Path, keep: int) -> list[Path]:
    """Old backups that may go. One that holds history which the trace has lost never does."""
    return [old for old in listed(place)[keep:] if (found := manifest_of(old)) and continues(folder, found)]


def restore(folder: Folder, backup: Path, who: str, wait: float) -> Restored:
    """Put a backup's records in place. What they replace is set aside, and the live version stays."""
    with (
        folder.exclusive("run", wait),
        folder.exclusive("watch", 30),
        folder.exclusive("release", 30),
        TemporaryDirectory(prefix=".draft-", dir=folder.data) as name,
    ):
        manifest, names = unpack(backup, Path(name))
        # A plain file is written once, so one that is still there needs no restoring.
        names = [name for name in names if name.endswith(".db") or not (folder.data / name).exists()]
        aside = _set_aside(folder, names)
        folder.logs.mkdir(exist_ok=True)
        for record in names:
            Path(name, record).replace(folder.data / record)
        restored = Restored(str(backup), manifest.at, names, str(aside) if aside else None)
        with folder.trace() as trace:
            trace.append("restore", {"who": who, "backup": backup.name, "set_aside": aside and aside.name})
    return restored


def _fill(archive: ZipFile, folder: Folder, scratch: Path, now: datetime) -> None:
    *others, trace = databases(folder)
    for path in others:
        _copy(path, scratch / path.name)
    with folder.exclusive("release", 30):
        _copy(trace, scratch / trace.name)
        for path in filter(Path.exists, (folder.agent, folder.lock)):
            archive.write(path, path.name)
    found = _verified(scratch / trace.name)
    for path in (*others, trace):
        archive.write(scratch / path.name, path.name)
        (scratch / path.name).unlink()
    for path in plain_files(folder):
        archive.write(path, path.relative_to(folder.data))
    manifest = Manifest(now.isoformat(timespec="milliseconds"), found.events, found.head)
    archive.writestr(_MANIFEST, json.dumps(asdict(manifest)))


def _copy(source: Path, target: Path) -> None:
    """By SQLite's backup API, which is consistent while others write."""
    with closing(sqlite3.connect(source, timeout=30)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def _verified(trace: Path) -> chain.Verification:
    with closing(sqlite3.connect(trace)) as db:
        return chain.verify(db)


def _manifest(archive: ZipFile, backup: Path) -> Manifest:
    fields = json.loads(archive.read(_MANIFEST))
    if fields["format"] > FORMAT:
        raise SetupError(f"{backup} has format {fields['format']}, from a newer keepgate. Upgrade keepgate.")
    return Manifest(**fields)


def _set_aside(folder: Folder, names: list[str]) -> Path | None:
    # A journal that stayed behind would be replayed into the restored file.
    files = (folder.data / f"{name}{part}" for name in names for part in ("", "-wal", "-shm", "-journal"))
    if not (present := [path for path in files if path.exists()]):
        return None
    aside = folder.data / f"before-restore-{_stamp(datetime.now(UTC))}"
    aside.mkdir()
    for path in present:
        path.replace(aside / path.name)
    return aside


def _stamp(moment: datetime) -> str:
    return f"{moment:%Y%m%dT%H%M%S.%f}Z"
