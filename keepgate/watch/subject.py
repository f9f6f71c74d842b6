"""What is being watched: the live version, its baseline, and what the trace says about it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from keepgate.config.values import version_of
from keepgate.project.versions import Released
from keepgate.trace import Event, Trace
from keepgate.watch.checks import Accepted

WHO = "keepgate watch"
Origin = Literal["release", "edit", "revert", "retreat"]
"""An edit and a revert are a person's. A retreat is a revert by watch."""


@dataclass(frozen=True)
class Subject:
    version: str
    baseline: str
    event: int
    """The event that made it live."""
    since: str
    returned: bool
    """It has been live before, and the runs from then say nothing about now."""
    origin: Origin
    canary: float | None
    promoted: bool
    accepted: Accepted
    held: tuple[str, ...] = ()
    """Parameters that a person has set, and that a revert would move."""


def subject_of(trace: Trace, live: Released) -> Subject | None:
    """None for a version that has no other before it."""
    events = trace.events("version", version=live.version)
    event, earlier = next(events), next(events, None)
    if live.lock.previous is None:
        return None
    baseline, canary = version_of(live.lock.previous), live.lock.canary
    ours, theirs = live.config.get("params") or {}, live.lock.previous.get("params") or {}
    return Subject(
        live.version,
        baseline,
        event.id,
        event.at,
        returned=earlier is not None,
        origin=_origin(trace, event, live),
        canary=canary,
        promoted=not canary and event.body["lock"]["canary"] is not None,
        accepted=_accepted(trace, baseline),
        held=tuple(name for name in live.lock.held if ours.get(name) != theirs.get(name)),
    )


def _origin(trace: Trace, event: Event, live: Released) -> Origin:
    match event.body["how"]:
        case "released":
            return "release"
        case "reverted":
            return "retreat" if "watch" in _decision(trace, event) else "revert"
        case "pulled" if live.lock.reverted:
            return "revert"
        case "pulled" if live.lock.anchor != live.version:
            return "release"
    return "edit"


def _decision(trace: Trace, version: Event) -> dict[str, Any]:
    decision = version.body["decision"] and trace.numbered(version.body["decision"])
    return decision.body if decision else {}


def _accepted(trace: Trace, baseline: str) -> Accepted:
    """Summed over the releases since the baseline: several, if one came during another's canary."""
    gain, refusals, cost, latency = 0.0, 0.0, 1.0, 1.0
    for event in trace.events("version"):
        evidence = _decision(trace, event).get("evidence")
        if not evidence or not evidence["gain"]:
            break
        before, after = evidence["metrics"]["released"], evidence["metrics"]["candidate"]
        gain += evidence["gain"]["low"]
        refusals += (after.get("refused") or 0) - (before.get("refused") or 0)
        cost *= max(_ratio(before, after, "cost"), _ratio(before, after, "tokens"))
        latency *= _ratio(before, after, "latency_p50")
        if event.body["previous"] == baseline:
            return Accepted(gain, max(refusals, 0), cost, latency)
    return Accepted()


def _ratio(before: Mapping[str, Any], after: Mapping[str, Any], name: str) -> float:
    return float(after[name] / before[name]) if before.get(name) and after.get(name) else 1.0
