"""The hash chain: each event's hash covers the event and the hash before it."""

import hashlib
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

from keepgate.trace.schema import COLUMNS, TRIGGERS


@dataclass(frozen=True)
class Verification:
    ok: bool
    reason: str
    events: int
    head: str
    """The last sound hash. Kept elsewhere, it also exposes a chain that was rewritten whole."""


def link(previous: str, row: Sequence[object]) -> str:
    fields = ("\x00" if field is None else str(field) for field in (previous, *row))
    return hashlib.sha256("\x1f".join(fields).encode()).hexdigest()


def verify(db: sqlite3.Connection) -> Verification:
    count, head = 0, ""
    for *row, stored in db.execute(f"SELECT {COLUMNS}, hash FROM events ORDER BY id"):
        if row[0] != count + 1:
            return Verification(False, f"Event {count + 1} is missing.", count, head)
        if link(head, row) != stored:
            return Verification(False, f"Event {row[0]} was changed after it was written.", count, head)
        count, head = count + 1, stored
    written = db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()[0]
    if written != count:
        return Verification(False, f"{written} events were written, and {count} are left.", count, head)
    present = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")}
    if lost := sorted(TRIGGERS.keys() - present):
        return Verification(False, f"No longer append-only: {', '.join(lost)} dropped.", count, head)
    return Verification(True, f"The chain of {count} events is whole.", count, head)
