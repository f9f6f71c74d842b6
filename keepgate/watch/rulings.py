"""Ending a canary, and lifting the bar on reverted edits. Neither changes the live version."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from keepgate.config.edits import split
from keepgate.errors import SetupError
from keepgate.project.folder import Folder
from keepgate.project.history import Decision
from keepgate.project.lock import Lock
from keepgate.project.versions import amend, record_decision
from keepgate.trace import Event, Trace


def promote(
    folder: Folder, trace: Trace, version: str, who: str, reason: str, details: Mapping[str, Any]
) -> Decision | None:
    """Give `version` to everyone. None if it is not a canary, or is one no longer."""
    made: list[Event] = []

    def change(lock: Lock) -> Lock:
        if lock.version != version or lock.canary is None:
            return lock
        body = {"reason": reason, "who": who, "canary": lock.canary, **details}
        made.append(record_decision(folder, trace, "promoted", version, body))
        return replace(lock, canary=None)

    amend(folder, trace, change)
    return Decision.of(made[0]) if made else None


def unbar(folder: Folder, trace: Trace, version: str | None, who: str, reason: str) -> Decision:
    """Let the edits of a reverted version, or of all of them, face the gate again."""
    wanted = None if version is None else _edits_of(trace, version)
    made: list[Event] = []

    def change(lock: Lock) -> Lock:
        lifted = [id for id in lock.barred if wanted is None or id in wanted]
        if not lifted:
            raise SetupError(f"No edit {f'of version {version} ' if version else ''}is barred.")
        body = {"reason": reason, "who": who, "lifted": lifted}
        made.append(record_decision(folder, trace, "unbarred", lock.version, body))
        return replace(lock, barred=[id for id in lock.barred if id not in lifted])

    amend(folder, trace, change)
    return Decision.of(made[0])


def _edits_of(trace: Trace, version: str) -> set[str]:
    config = trace.config(version)
    return {
        edit.id
        for event in trace.events("version")
        if (previous := event.body["previous"]) and previous.startswith(version.lower())
        for edit in split(trace.config(str(event.version)), [], config)
    }
