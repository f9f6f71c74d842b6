"""`results.db`: what has been paid for, and what each run has spent."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from keepgate.errors import KeepgateError
from keepgate.evaluation.messages import Spend

FILE = "results.db"
KEPT_SECONDS = 30 * 24 * 3600
"""A hosted model drifts behind its name, so a result is not trusted for ever."""


def open_cache(path: Path) -> Database:
    """A database whose every write survives `kill -9`, without waiting for the disk each time."""
    db = Database(sqlite3.connect(path, timeout=30, check_same_thread=False))
    db.enable_wal()
    db.execute("PRAGMA synchronous = NORMAL")
    return db


class Store:
    def __init__(self, folder: Path, kept_seconds: float = KEPT_SECONDS) -> None:
        self._path, self._since = folder / FILE, time.time() - kept_seconds
        with self._faults():
            db = open_cache(self._path)
            db.table("results").create({"key": str, "at": float, "value": str}, pk="key", if_not_exists=True)
            db.table("results").create_index(["at"], if_not_exists=True)
            db.table("ledgers").create({"run": str, "state": str}, pk="run", if_not_exists=True)
        self._db: sqlite3.Connection = db.conn
        self._write("DELETE FROM results WHERE at < ?", time.time() - KEPT_SECONDS)

    def close(self) -> None:
        self._db.close()

    def get(self, key: str) -> Any:
        return self._read("SELECT value FROM results WHERE key = ? AND at >= ?", key, self._since)

    def put(self, key: str, value: object) -> None:
        self._write("REPLACE INTO results VALUES (?, ?, ?)", key, time.time(), json.dumps(value))

    def amend(self, key: str, value: object) -> None:
        """Change a value without making it any younger."""
        self._write("UPDATE results SET value = ? WHERE key = ?", json.dumps(value), key)

    def forget(self, prefix: str) -> None:
        self._write("DELETE FROM results WHERE key >= ? AND key < ?", prefix, f"{prefix}~")

    def spent(self, run: str) -> dict[str, Any]:
        return self._read("SELECT state FROM ledgers WHERE run = ?", run) or {}

    def spend(self, run: str, state: object) -> None:
        self._write("REPLACE INTO ledgers VALUES (?, ?)", run, json.dumps(state))

    def _read(self, query: str, *values: object) -> Any:
        with self._faults():
            row = self._db.execute(query, values).fetchone()
        return row and json.loads(row[0])

    def _write(self, statement: str, *values: object) -> None:
        with self._faults(), self._db:
            self._db.execute(statement, values)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        # Named here, or a full disk would pass for a crash of whichever agent was running.
        try:
            yield
        except sqlite3.Error as error:
            raise KeepgateError(
                f"{self._path}: results cannot be stored ({error}). Check the disk's space and the file's"
                " permissions, then run again. If the file is damaged, delete it: its calls are paid again."
            ) from None


def spend_so_far(folder: Path, run: str) -> Spend:
    """For a run that is taken up again, and may end without starting a worker."""
    with closing(Store(folder)) as store:
        state = store.spent(run)
    return Spend(state.get("calls", 0), state.get("usd"), state.get("seconds", 0.0))
