"""The tuner's path: a chart for each parameter that has moved, and who moved or held it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from keepgate.report.scales import Axis
from keepgate.trace import Trace
from keepgate.tuner.holds import Act, acts_of
from keepgate.tuner.path import Step, path_of

MOST_STEPS = 100
MOST_CHARTS = 12
_MOVERS = {"tune": "tuner", "run": "search"}
_LARGEST = 1e100


@dataclass(frozen=True)
class Chart:
    name: str
    axis: Axis
    points: list[tuple[float, float]]
    """Each value that it took, after the share of the chart's width at which it took it."""
    since: str

    @property
    def line(self) -> str:
        """A staircase in a square of side 1, from its top left corner."""
        ends = [*(x for x, _ in self.points[1:]), 1.0]
        treads = zip(self.points, ends, strict=True)
        return " ".join(
            f"{x:.3f},{1 - self.axis.share(y):.3f}" for (start, y), end in treads for x in (start, end)
        )


@dataclass(frozen=True)
class Entry:
    event: int
    at: str
    by: str
    what: str
    reason: str
    decision: int | None = None


@dataclass(frozen=True)
class Tuning:
    charts: list[Chart]
    entries: list[Entry]
    """Newest first."""
    all_entries: int


def read_tuning(trace: Trace) -> Tuning:
    path = path_of(trace)
    changes = [
        Entry(event.id, event.at, "regime change", event.body["change"], "")
        for event in trace.events("tuning")
        if event.body.get("change")
    ]
    entries = [*(_move(step) for step in path if step.moves), *map(_act, acts_of(trace)), *changes]
    recent = path[-MOST_STEPS - 1 :]
    moved = dict.fromkeys(name for step in reversed(recent[1:]) for name in step.moves)
    charts = list(filter(None, (_chart(name, recent) for name in moved)))
    newest = sorted(entries, key=lambda entry: -entry.event)[:MOST_STEPS]
    return Tuning(sorted(charts[:MOST_CHARTS], key=lambda chart: chart.name), newest, len(entries))


def _chart(name: str, path: Sequence[Step]) -> Chart | None:
    steps = [step for step in path if name in step.values]
    values = [step.values[name] for step in steps]
    if not all(type(value) in (int, float) and abs(value) < _LARGEST for value in values):
        return None
    points = [(n / len(values), value) for n, value in enumerate(values) if not n or value != values[n - 1]]
    return Chart(name, Axis.over(values), points, steps[0].at)


def _move(step: Step) -> Entry:
    moves = (f"{name} {_shown(old)} → {_shown(new)}" for name, (old, new) in step.moves.items())
    return Entry(
        step.event, step.at, _MOVERS.get(step.by, step.by), ", ".join(moves), step.reason, step.decision
    )


def _act(act: Act) -> Entry:
    values = ", ".join(f"{name} {_shown(value)}" for name, value in act.values.items())
    return Entry(act.event, act.at, act.action, values or "All parameters", f"By {act.who}. {act.reason}")


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
