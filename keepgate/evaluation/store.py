"""`results.db`: what has been paid for, and what each run has spent."""

from __future__ import annotations

import json
import sqlite3
import time
from pathlib import Path
from typing import Any

from sqlite_utils import Database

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
        db = open_cache(folder / FILE)
        db.table("results").create({"key": str, "at": float, "value": str}, pk="key", if_not_exists=True)
        db.table("results").create_index(["at"], if_not_exists=True)
        spend = {"run": str, "calls": int, "usd": float, "seconds": float}
        db.table("spend").create(spend, pk="run", if_not_exists=True)
        self._db: sqlite3.Connection = db.conn
        self._since = time.time() - kept_seconds
        self._write("DELETE FROM results WHERE at < ?", time.time() - KEPT_SECONDS)

    def get(self, key: str) -> Any:
        query = "SELECT value FROM results WHERE key = ? AND at >= ?"
        row = self._db.execute(query, (key, self._since)).fetchone()
        return row and json.loads(row[0])

    def put(self, key: str, value: object) -> None:
        self._write("REPLACE INTO results VALUES (?, ?, ?)", key, time.time(), json.dumps(value))

    def spent(self, run: str) -> tuple[int, float | None, float]:
        row = self._db.execute("SELECT calls, usd, seconds FROM spend WHERE run = ?", (run,)).fetchone()
        return row or (0, None, 0.0)

    def spend(self, run: str, calls: int, usd: float | None, seconds: float) -> None:
        self._write("REPLACE INTO spend VALUES (?, ?, ?, ?)", run, calls, usd, seconds)

    def _write(self, statement: str, *values: object) -> None:
        with self._db:
            self._db.execute(statement, values)
