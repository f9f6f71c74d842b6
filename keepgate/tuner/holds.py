"""What people have settled about the parameters, worked out from the trace."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from keepgate.trace import Trace
from keepgate.tuner.path import PURPOSE, Step, moves_between, path_of
from keepgate.tuner.schedule import values_of


@dataclass(frozen=True)
class Hold:
    how: str
    """`frozen`, `set` (by an edit or a revert) or `answered` (at a regime change)."""
    who: str | None
    reason: str


@dataclass(frozen=True)
class Act:
    """Something that a person told the tuner."""

    event: int
    at: str
    action: str
    """`freeze`, `unfreeze` or `reset`; or `approve` or `reject`, at a regime change."""
    values: dict[str, Any]
    """The parameters that it is about. For an answer, as they were suggested."""
    who: str
    reason: str


def acts_of(trace: Trace) -> list[Act]:
    """Oldest first."""
    acts = [
        Act(event.id, event.at, *(event.body[name] for name in ("action", "values", "who", "reason")))
        for event in trace.events("steer")
    ]
    return sorted([*acts, *_answers(trace)], key=lambda act: act.event)


def holds_of(path: Sequence[Step], acts: Sequence[Act], frozen: Sequence[str]) -> dict[str, Hold]:
    """The parameters that the tuner may not move by itself. `frozen` is the lock file's word, which wins."""
    holds: dict[str, Hold] = {}
    freezes: dict[str, Hold] = {}
    happenings: list[Step | Act] = [*path, *acts]
    for happening in sorted(happenings, key=lambda happening: happening.event):
        who, reason = happening.who, happening.reason
        if isinstance(happening, Step):
            if happening.by in ("person", "watch", "reset"):
                holds = {name: hold for name, hold in holds.items() if name not in happening.moves}
            if happening.by == "person":
                holds |= dict.fromkeys(happening.moves, Hold("set", who, reason))
        elif happening.action in ("approve", "reject"):
            holds |= dict.fromkeys(happening.values, Hold("answered", who, reason))
        elif happening.action == "freeze":
            freezes |= dict.fromkeys(happening.values, Hold("frozen", who, reason))
        elif happening.action == "unfreeze":
            holds = {name: hold for name, hold in holds.items() if name not in happening.values}
        else:
            holds = {name: hold for name, hold in holds.items() if hold.how != "answered"}
    return holds | {name: freezes.get(name) or Hold("frozen", None, "") for name in frozen}


def answered(trace: Trace) -> list[str]:
    """The parameters that a person's answer at a regime change has settled."""
    acts = acts_of(trace)
    if not any(act.action in ("approve", "reject") for act in acts):
        return []
    return [name for name, hold in holds_of(path_of(trace), acts, []).items() if hold.how == "answered"]


def _answers(trace: Trace) -> list[Act]:
    answers = []
    for event in trace.events("approval"):
        run, body = trace.get(f"run:{event.run}"), event.body
        if not (run and run.body["request"]["purpose"] == PURPOSE and run.body["request"]["manual"]):
            continue
        verdict = trace.get(f"verdict:{event.run}:{event.version}")
        if body["approved"] and not (verdict and verdict.verdict == "released"):
            continue
        before, after = (values_of(trace.config(str(version))) for version in (run.version, event.version))
        suggested = {name: new for name, (_, new) in moves_between(before, after).items()}
        action = "approve" if body["approved"] else "reject"
        answers.append(Act(event.id, event.at, action, suggested, body["who"], body["reason"]))
    return answers
