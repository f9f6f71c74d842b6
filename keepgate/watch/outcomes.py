"""What each version did in production. Plain means: only `watch` compares them fairly."""

from __future__ import annotations

from array import array
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from keepgate.gate.timings import quantile
from keepgate.project.folder import Folder
from keepgate.runs.records import ObservedRun
from keepgate.runs.store import RunStore

_FIELDS = ("score", "cost", "tokens", "seconds", "refused")


@dataclass(frozen=True)
class LiveOutcome:
    """None means not measured."""

    version: str
    runs: int
    first: str
    last: str
    scored: int
    score: float | None
    cost: float | None
    tokens: float | None
    latency_p50: float | None
    latency_p99: float | None
    refusal_rate: float | None


class _Totals:
    def __init__(self) -> None:
        self.runs, self.first, self.last = 0, "~", ""
        self.values = {name: array("d") for name in _FIELDS}

    def add(self, run: ObservedRun) -> None:
        self.runs, self.first, self.last = self.runs + 1, min(self.first, run.at), max(self.last, run.at)
        for name, values in self.values.items():
            if (value := getattr(run, name)) is not None:
                values.append(value)

    def outcome(self, version: str) -> LiveOutcome:
        means = {name: fmean(values) if values else None for name, values in self.values.items()}
        seconds = sorted(self.values["seconds"])
        return LiveOutcome(
            version,
            self.runs,
            self.first,
            self.last,
            scored=len(self.values["score"]),
            score=means["score"],
            cost=means["cost"],
            tokens=means["tokens"],
            latency_p50=quantile(seconds, 0.5) if seconds else None,
            latency_p99=quantile(seconds, 0.99) if seconds else None,
            refusal_rate=means["refused"],
        )


def live_outcomes(folder: Folder) -> list[LiveOutcome]:
    """Oldest version first. Runs without a version are left out. It changes nothing."""
    if not (folder.data / "runs.db").exists():
        return []
    totals: defaultdict[str, _Totals] = defaultdict(_Totals)
    with RunStore(folder) as store:
        for run in store.read(source="production"):
            if run.version:
                totals[run.version].add(run)
    return sorted((found.outcome(version) for version, found in totals.items()), key=lambda one: one.first)
