"""The values that the parameters have had, and why each changed. It only reads the trace."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from keepgate.project.history import version_of_event
from keepgate.trace import Event, Trace
from keepgate.tuner.schedule import values_of

PURPOSE = "tune"


@dataclass(frozen=True)
class Step:
    event: int
    """Its place in the trace."""
    at: str
    version: str
    values: dict[str, Any]
    """Every parameter, from this step on."""
    moves: dict[str, tuple[Any, Any]]
    """Before and after, for each parameter that changed. Empty in the first step."""
    by: str
    """`start`, `tune`, `run`, `gate`, `person`, `watch`, `reset` or `pulled`."""
    reason: str
    who: str | None
    decision: int | None


def path_of(trace: Trace) -> list[Step]:
    """One step for each version whose parameters differ from those of the one before, oldest first."""
    steps: list[Step] = []
    earlier: Event | None = None
    for event in reversed(list(trace.events("version"))):
        values = values_of(trace.config(str(event.version)))
        if not steps or values != steps[-1].values:
            steps.append(_step(trace, event, earlier, values, steps[-1].values if steps else {}))
        earlier = event
    return steps


def moves_between(before: dict[str, Any], after: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    return {name: (old, after[name]) for name, old in before.items() if after.get(name, old) != old}


def _step(
    trace: Trace, event: Event, earlier: Event | None, values: dict[str, Any], before: dict[str, Any]
) -> Step:
    version = version_of_event(trace, event)
    details = version.decision.details if version.decision else {}
    return Step(
        event=event.id,
        at=event.at,
        version=version.version,
        values=values,
        moves=moves_between(before, values),
        by=_author(event, earlier, details) if earlier else "start",
        reason=f"{version.why} {details.get('note') or ''}".strip(),
        who=details.get("who"),
        decision=event.body["decision"],
    )


def _author(event: Event, earlier: Event, details: dict[str, Any]) -> str:
    how, lock = event.body["how"], event.body["lock"]
    if purpose := details.get("purpose"):
        return str(purpose)
    if how == "pulled":
        # A version that is its own anchor was a person's edit in the copy that it came from.
        return "person" if lock["anchor"] == event.version else "pulled"
    # Only a revert for harm in production bars edits.
    return "watch" if set(lock["barred"]) - set(earlier.body["lock"]["barred"]) else "person"
