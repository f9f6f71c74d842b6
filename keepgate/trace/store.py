"""Appending events to the trace, and finding them again."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from keepgate.config.values import version_of
from keepgate.errors import KeepgateError, SetupError
from keepgate.records import Config
from keepgate.secrets import redact_all
from keepgate.trace import chain
from keepgate.trace.schema import COLUMNS, migrate


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    at: str
    kind: str
    run: str | None
    key: str | None
    verdict: str | None
    version: str | None
    body: dict[str, Any]


class Trace:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._faults():
            path.parent.mkdir(exist_ok=True)
            # Nodes run one after another, but not on one thread.
            self._db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            migrate(self._db, path)

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    @contextmanager
    def together(self) -> Iterator[None]:
        """The events appended inside are all written, or none is."""
        if self._db.in_transaction:
            yield
            return
        with self._faults(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def append(
        self,
        kind: str,
        body: Mapping[str, Any],
        *,
        run: str | None = None,
        key: str | None = None,
        verdict: str | None = None,
        version: str | None = None,
    ) -> Event:
        """Add an event. A node that runs twice gives the same `key`, and gets the first event back."""
        with self.together():
            if key is not None and (existing := self.get(key)):
                return existing
            # Numbered after all that were ever written, so that a deleted tail leaves a gap.
            number, previous = self._db.execute(
                "SELECT (SELECT coalesce(max(seq), 0) FROM sqlite_sequence),"
                " coalesce((SELECT hash FROM events ORDER BY id DESC LIMIT 1), '')"
            ).fetchone()
            at = datetime.now(UTC).isoformat(timespec="milliseconds")
            text = json.dumps(redact_all(dict(body)), separators=(",", ":"))
            row = (number + 1, at, kind, run, key, verdict, version, text)
            self._db.execute(
                f"INSERT INTO events ({COLUMNS}, hash) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*row, chain.link(previous, row)),
            )
        return _event(row)

    def get(self, key: str) -> Event | None:
        return next(self._select("key = ?", [key]), None)

    def numbered(self, number: int) -> Event | None:
        return next(self._select("id = ?", [number]), None)

    def events(
        self,
        kind: str,
        *,
        verdicts: Sequence[str] = (),
        version: str | None = None,
        after: int = 0,
        until: str | None = None,
        holding: str | None = None,
    ) -> Iterator[Event]:
        """Newest first, read as they are asked for. `after` is an event's id, `until` a time.

        `holding` is text that the stored JSON must have, which spares parsing the rest.
        """
        where = "kind = ? AND id > ?"
        values: list[object] = [kind, after]
        if verdicts:
            # The plus keeps SQLite on the verdict's index, which is the narrower one.
            where = f"+{where} AND verdict IN ({', '.join('?' * len(verdicts))})"
            values += verdicts
        for condition, value in (("version = ?", version), ("at <= ?", until), ("instr(body, ?)", holding)):
            if value is not None:
                where += f" AND {condition}"
                values.append(value)
        return self._select(f"{where} ORDER BY id DESC", values)

    def last(self, kind: str, **filters: Any) -> Event | None:
        """The newest of `events`."""
        return next(self.events(kind, **filters), None)

    def verdict_counts(self) -> dict[str, int]:
        query = "SELECT verdict, count(*) FROM events WHERE verdict IS NOT NULL GROUP BY verdict"
        with self._faults():
            return dict(self._db.execute(query))

    def tally(self, verdict: str, field: str) -> list[tuple[str | None, int, int]]:
        """For each value of a field of the body: the value, how many events have it, and the newest's id."""
        query = "SELECT json_extract(body, ?), count(*), max(id) FROM events WHERE verdict = ?"
        with self._faults():
            return self._db.execute(f"{query} GROUP BY 1 ORDER BY 2 DESC", (f"$.{field}", verdict)).fetchall()

    def count(self, kind: str) -> int:
        with self._faults():
            return int(self._db.execute("SELECT count(*) FROM events WHERE kind = ?", (kind,)).fetchone()[0])

    def store_config(self, config: Config) -> str:
        version = version_of(config)
        self.append("config", {"config": config}, key=f"config:{version}", version=version)
        return version

    def config(self, version: str) -> Config:
        """The config of a version, named in full or by its first characters."""
        config: Config = self._by_prefix("config", version, "version").body["config"]
        return config

    def store_policy(self, policy_hash: str, text: str) -> None:
        self.append("policy", {"text": text}, key=f"policy:{policy_hash}")

    def policy(self, policy_hash: str) -> str:
        return str(self._by_prefix("policy", policy_hash, "policy").body["text"])

    def verify(self) -> chain.Verification:
        with self._faults(), self._db:
            self._db.execute("BEGIN")
            return chain.verify(self._db)

    def _by_prefix(self, kind: str, prefix: str, noun: str) -> Event:
        start = f"{kind}:{prefix.lower()}"
        found = list(self._select("key >= ? AND key < ? LIMIT 2", [start, f"{start}~"]))
        if len(found) != 1:
            problem = "More than one" if found else "No"
            raise SetupError(f"{problem} {noun} in the trace starts with {prefix!r}. See `keepgate log`.")
        return found[0]

    def _select(self, where: str, values: Sequence[object]) -> Iterator[Event]:
        with self._faults():
            yield from map(_event, self._db.execute(f"SELECT {COLUMNS} FROM events WHERE {where}", values))

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
            raise KeepgateError(
                f"{self.path}: the trace cannot be used ({error}), so nothing is released."
                " Check the disk's space and the file's permissions, or restore a backup."
            ) from error


def _event(row: Sequence[Any]) -> Event:
    number, at, kind, run, key, verdict, version, body = row
    return Event(number, at, kind, run, key, verdict, version, json.loads(body))
