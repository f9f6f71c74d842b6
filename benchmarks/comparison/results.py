"""Results on disk, so that a rerun does only what is missing."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any


class Results:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(folder / "results.db", timeout=60, isolation_level=None)
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value TEXT NOT NULL)")

    def remember(self, key: object, compute: Callable[[], Any]) -> Any:
        """`key` and the result are JSON values. The key has to hold everything that the result depends on."""
        name = json.dumps(key, sort_keys=True)
        if found := self._db.execute("SELECT value FROM results WHERE key = ?", [name]).fetchone():
            return json.loads(found[0])
        value = json.dumps(compute())
        self._db.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", [name, value])
        return json.loads(value)


def digest_of(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:12]
