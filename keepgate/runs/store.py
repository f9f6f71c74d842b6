"""`checkpoints/runs.db`: the runs, which several processes may add to at once."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from itertools import islice
from typing import Any

from keepgate.errors import KeepgateError, SetupError
from keepgate.project.folder import Folder
from keepgate.runs.fields import Arrival, Feedback, RunError, arrival_of, moment
from keepgate.runs.records import Intake, ObservedRun, Source

FORMAT = 1
_BATCH = 500
_PROBLEMS_SHOWN = 20
_NAMES = [field.name for field in fields(ObservedRun)][:-2]
_COLUMNS = ", ".join([*_NAMES, "number"])
_REFUSED = _NAMES.index("refused")
_INSERT = f"INSERT OR IGNORE INTO runs (identity, {', '.join(_NAMES)}) VALUES (?{', ?' * len(_NAMES)})"
_SCHEMA = (
    "CREATE TABLE runs (number INTEGER PRIMARY KEY AUTOINCREMENT, identity TEXT UNIQUE,"
    f" {', '.join(_NAMES)})",
    "CREATE INDEX runs_by_id ON runs (id)",
    "CREATE INDEX runs_by_version ON runs (version, number)",
    "CREATE INDEX runs_by_conversation ON runs (conversation, at) WHERE conversation IS NOT NULL",
    "CREATE TABLE transcripts (number INTEGER PRIMARY KEY, messages TEXT)",
    "CREATE TABLE unlearned (number INTEGER PRIMARY KEY)",
)

Located = tuple[str, Any]
"""Where a record came from, and the record, or the RunError that stands for it."""


class RunStore:
    def __init__(self, folder: Folder) -> None:
        self.path = folder.data / "runs.db"
        with self._faults():
            self.path.parent.mkdir(exist_ok=True)
            self.db = sqlite3.connect(self.path, timeout=60, isolation_level=None)
            if (found := self._format()) > FORMAT:
                self.db.close()
                raise SetupError(f"{self.path} has format {found}, from a newer keepgate. Upgrade keepgate.")
            if not found:
                # SQLite does not wait for others while it changes the journal's mode.
                with folder.exclusive("intake", 60):
                    self._create()
            self.db.execute("PRAGMA synchronous = NORMAL")

    def __enter__(self) -> RunStore:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    @contextmanager
    def together(self) -> Iterator[None]:
        with self._faults(), self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield

    def add(self, runs: Iterable[Any], source: Source = "production") -> Intake:
        """Take in mappings in the form of a line of `keepgate observe`."""
        return self.take(((f"run {place}", run) for place, run in enumerate(runs, 1)), source)

    def take(self, records: Iterable[Located], source: Source = "production") -> Intake:
        """In short transactions, so that a long file does not hold up a server's callback."""
        counts = dict.fromkeys(("added", "known", "updated", "skipped"), 0)
        problems: list[str] = []
        arrivals = _arrivals(records, source)
        with self._faults():
            self.db.execute(
                "CREATE TEMP TABLE IF NOT EXISTS alike (identity TEXT PRIMARY KEY, times INTEGER)"
            )
            self.db.execute("DELETE FROM alike")
        while batch := list(islice(arrivals, _BATCH)):
            with self.together():
                for where, arrival in batch:
                    try:
                        counts[self._put(arrival)] += 1
                    except RunError as error:
                        counts["skipped"] += 1
                        if len(problems) < _PROBLEMS_SHOWN:
                            problems.append(f"{where}: {error}")
        return Intake(**counts, problems=tuple(problems))

    def count(self) -> int:
        with self._faults():
            return int(self.db.execute("SELECT count(*) FROM runs").fetchone()[0])

    def read(
        self,
        *,
        after: int = 0,
        since: str | None = None,
        until: str | None = None,
        version: str | None = None,
        source: Source | None = None,
    ) -> Iterator[ObservedRun]:
        """In order of intake, without messages. `since` is included, and `until` is not."""
        conditions = {
            "number > ?": after,
            "at >= ?": since and moment(since),
            "at < ?": until and moment(until),
            "version = ?": version,
            "source = ?": source,
        }
        given = {condition: value for condition, value in conditions.items() if value is not None}
        query = f"SELECT {_COLUMNS} FROM runs WHERE {' AND '.join(given)} ORDER BY number"
        with self._faults():
            for row in self.db.execute(query, list(given.values())):
                yield _run(row)

    def get(self, id: str) -> ObservedRun | None:
        """The whole run. The latest, if several have this id."""
        return next(iter(self._whole("id = ? ORDER BY number DESC LIMIT 1", [id])), None)

    def unlearned(self) -> list[ObservedRun]:
        """The next whole runs that are new, or have had feedback, since `learned` was told of them."""
        return self._whole("number IN (SELECT number FROM unlearned LIMIT ?) ORDER BY number", [_BATCH])

    def learned(self, runs: Sequence[ObservedRun]) -> None:
        """A run that has had feedback in the meantime stays unlearned."""
        self.db.executemany(
            "DELETE FROM unlearned WHERE number ="
            " (SELECT number FROM runs WHERE number = ? AND score IS ? AND correction IS ?)",
            [(run.number, run.score, run.correction) for run in runs],
        )

    def beside(self, run: ObservedRun) -> tuple[ObservedRun | None, ObservedRun | None]:
        """The runs before and after this one in its conversation."""
        if run.conversation is None:
            return None, None
        where = "conversation = ? AND (at, number) {0} (?, ?) ORDER BY at {1}, number {1} LIMIT 1"
        before, after = (
            next(iter(self._whole(where.format(*way), [run.conversation, run.at, run.number])), None)
            for way in (("<", "DESC"), (">", "ASC"))
        )
        return before, after

    def _whole(self, where: str, values: Sequence[object]) -> list[ObservedRun]:
        query = f"SELECT {_COLUMNS}, messages FROM runs LEFT JOIN transcripts USING (number) WHERE {where}"
        with self._faults():
            return [
                _run((*row, tuple(json.loads(text or "[]")))) for *row, text in self.db.execute(query, values)
            ]

    def _put(self, arrival: Arrival | Feedback | RunError) -> str:
        if isinstance(arrival, RunError):
            raise arrival
        if isinstance(arrival, Feedback):
            (number,) = self.db.execute("SELECT max(number) FROM runs WHERE id = ?", [arrival.id]).fetchone()
            if number is None:
                raise RunError("no stored run has this `id`. Give the run's `input` and `output` as well.")
            return self._amend(number, arrival)
        run, identity = arrival.run, arrival.identity
        values = [getattr(run, name) for name in _NAMES]
        if not arrival.named:
            count = (
                "INSERT INTO alike VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"
            )
            if (times := self.db.execute(count, [identity]).fetchone()[0]) > 1:
                identity = values[0] = f"{identity}-{times}"
        if known := self.db.execute("SELECT number FROM runs WHERE identity = ?", [identity]).fetchone():
            return self._amend(known[0], run)
        number = self.db.execute(_INSERT, [identity, *values]).lastrowid
        self.db.execute("INSERT INTO unlearned VALUES (?)", [number])
        if run.messages:
            self.db.execute("INSERT INTO transcripts VALUES (?, ?)", [number, json.dumps(run.messages)])
        return "added"

    def _amend(self, number: int, news: ObservedRun | Feedback) -> str:
        """Only gaps are filled, so that the order in which files are taken in again means nothing."""
        changed = self.db.execute(
            "UPDATE runs SET score = coalesce(score, :score), correction = coalesce(correction, :correction)"
            " WHERE number = :number"
            " AND (score IS NULL AND :score NOT NULL OR correction IS NULL AND :correction NOT NULL)",
            {"number": number, "score": news.score, "correction": news.correction},
        ).rowcount
        if changed:
            self.db.execute("INSERT OR IGNORE INTO unlearned VALUES (?)", [number])
        return "updated" if changed else "known"

    def _format(self) -> int:
        return int(self.db.execute("PRAGMA user_version").fetchone()[0])

    def _create(self) -> None:
        if not self._format():
            self.db.execute("PRAGMA journal_mode = WAL")
            with self.together():
                for statement in (*_SCHEMA, f"PRAGMA user_version = {FORMAT}"):
                    self.db.execute(statement)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise KeepgateError(
                f"{self.path} cannot be used ({error})."
                " Check the disk's space and the file's permissions, or restore a backup."
            ) from error


def _arrivals(
    records: Iterable[Located], source: Source
) -> Iterator[tuple[str, Arrival | Feedback | RunError]]:
    for where, record in records:
        try:
            yield where, record if isinstance(record, RunError) else arrival_of(record, source)
        except RunError as error:
            yield where, error


def _run(row: Sequence[Any]) -> ObservedRun:
    if row[_REFUSED] is not None:
        row = (*row[:_REFUSED], bool(row[_REFUSED]), *row[_REFUSED + 1 :])
    return ObservedRun(*row)
