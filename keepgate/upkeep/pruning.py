"""Removing what nothing needs any more. The caller keeps runs out meanwhile."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

from keepgate.project.folder import Folder
from keepgate.trace import Trace


def orphaned_logs(folder: Folder, trace: Trace, before: datetime) -> list[Path]:
    """Logs that no evidence names, such as those of a look that was cut off."""
    named = {event.body["evidence"].get("log") for event in trace.events("evidence")}
    return [
        path
        for path in sorted(folder.logs.glob("*.eval"))
        if path.name not in named and path.is_file() and path.lstat().st_mtime < before.timestamp()
    ]


def spent_threads(folder: Folder, trace: Trace, before: datetime) -> list[str]:
    """Threads of runs that have ended. One that waits for a person, or was cut off, has not.

    A thread of the graph server has a name of its own, and is left alone: Studio may go on with it.
    """
    if not folder.checkpoints.exists():
        return []
    with closing(sqlite3.connect(folder.checkpoints, timeout=30)) as db:
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'checkpoints'").fetchone():
            return []
        threads = [thread for (thread,) in db.execute("SELECT DISTINCT thread_id FROM checkpoints")]
    in_use = {run.body["thread"] for run in trace.events("run") if not trace.get(f"end:{run.run}")}
    ends = {thread: trace.get(f"end:{thread}") for thread in threads if thread not in in_use}
    return [thread for thread, end in ends.items() if end and datetime.fromisoformat(end.at) <= before]


def remove_threads(folder: Folder, threads: list[str]) -> None:
    if not threads:
        return
    with closing(sqlite3.connect(folder.checkpoints, timeout=30)) as db:
        with db:
            for table in ("checkpoints", "writes"):
                db.executemany(f"DELETE FROM {table} WHERE thread_id = ?", [(thread,) for thread in threads])
        db.execute("VACUUM")
