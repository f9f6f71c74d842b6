"""The trace's table, its triggers and its format version."""

import sqlite3
from pathlib import Path

from keepgate.errors import SetupError

COLUMNS = "id, at, kind, run, key, verdict, version, body"

TRIGGERS = {
    "events_no_update": "BEFORE UPDATE ON events",
    "events_no_delete": "BEFORE DELETE ON events",
    # INSERT OR REPLACE deletes without firing the delete trigger.
    "events_no_replace": (
        "BEFORE INSERT ON events WHEN EXISTS (SELECT 1 FROM events WHERE id = NEW.id)"
        " OR EXISTS (SELECT 1 FROM events WHERE key = NEW.key)"
    ),
}

_CREATE_EVENTS = (
    """CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, at TEXT NOT NULL, kind TEXT NOT NULL, run TEXT,
        key TEXT UNIQUE, verdict TEXT, version TEXT, body TEXT NOT NULL, hash TEXT NOT NULL)""",
    "CREATE INDEX events_by_kind ON events (kind, id)",
    "CREATE INDEX events_by_verdict ON events (verdict, id) WHERE verdict IS NOT NULL",
    *(
        f"CREATE TRIGGER {name} {when} BEGIN SELECT RAISE(ABORT, 'the trace is append-only'); END"
        for name, when in TRIGGERS.items()
    ),
)

# The format version is the number of migrations applied. They are plain SQL, because rebuilding
# a table through sqlite-utils drops its triggers.
MIGRATIONS = (_CREATE_EVENTS,)


def migrate(db: sqlite3.Connection, path: Path) -> None:
    if (found := _format(db)) > len(MIGRATIONS):
        raise SetupError(f"{path} has format {found}, from a newer keepgate. Upgrade keepgate to open it.")
    if found == len(MIGRATIONS):
        return
    db.execute("PRAGMA journal_mode = WAL")
    with db:
        db.execute("BEGIN IMMEDIATE")
        for migration in MIGRATIONS[_format(db) :]:
            for statement in migration:
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _format(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
