"""Drift in what production is asked and in how it goes, and when that amounts to a regime change.

A measure turns each run into a vector: its words, or its outcome. A period's drift is the distance
from its mean vector to that of a reference made of earlier periods.
"""

from __future__ import annotations

import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from statistics import median

import numpy as np
from numpy.typing import NDArray

from keepgate.cases.identity import normalise
from keepgate.runs.records import ObservedRun
from keepgate.tuner.schedule import day_of

PERIODS_KEPT = 13
REFERENCE_PERIODS = 3
FEWEST_RUNS = 20
LEAST_BASELINE = {"inputs": 0.05, "scores": 0.025, "complaints": 0.025}
"""With enough runs any difference stands out from noise, and a small one is no reason to call a person."""

_BUCKETS = 1024
_CHARACTERS_READ = 2000
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# Digits are left out, since dates and order numbers always move on. Unspaced scripts go by character.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")

Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Reading:
    measure: str
    """`inputs`, `scores`, or, without scores, `complaints`."""
    drift: tuple[float, float]
    """In the period before last, and in the last."""
    baseline: tuple[float, float]

    def above(self, factor: float) -> bool:
        return all(drift > factor * usual for drift, usual in zip(self.drift, self.baseline, strict=True))


@dataclass
class _Day:
    total: Vector
    runs: int = 0
    squares: float = 0.0


class _Span:
    """The runs of some days."""

    def __init__(self, days: Sequence[_Day]) -> None:
        counts, totals = np.array([day.runs for day in days], float), np.array([day.total for day in days])
        self.runs = int(counts.sum())
        self.mean: Vector = totals.sum(axis=0) / self.runs
        self.variance = max(sum(day.squares for day in days) / self.runs - float(self.mean @ self.mean), 0)
        scatter = float(
            np.vdot(totals, totals)
            - 2 * counts @ totals @ self.mean
            + counts @ counts * self.mean @ self.mean
        )
        # The mean's variance as its days show it, which is larger where runs come in bursts.
        self.by_day = scatter / self.runs**2 * len(days) / max(len(days) - 1, 1)


class Traffic:
    """Production's runs, summed by day."""

    def __init__(self, runs: Iterable[ObservedRun] = ()) -> None:
        self._days: dict[str, dict[int, _Day]] = {measure: {} for measure in LEAST_BASELINE}
        for run in runs:
            self.add(run)

    def add(self, run: ObservedRun) -> None:
        when = day_of(run.at).toordinal()
        complaint = bool(run.correction or run.error or run.refused)
        vectors = {"inputs": _words(run.input), "complaints": {0: float(not complaint)}}
        if run.score is not None:
            vectors["scores"] = {0: run.score}
        for measure, vector in vectors.items():
            days = self._days[measure]
            if (day := days.get(when)) is None:
                day = days[when] = _Day(np.zeros(_BUCKETS if measure == "inputs" else 1))
            day.runs += 1
            for place, value in vector.items():
                day.total[place] += value
                day.squares += value * value

    def readings(self, end: date, period_days: int, since: date | None = None) -> list[Reading]:
        """The two periods up to and including `end`, by each measure that has enough runs from `since` on."""
        found = {}
        for measure, days in self._days.items():
            periods: list[list[_Day]] = [[] for _ in range(PERIODS_KEPT)]
            for when, day in days.items():
                age = (end.toordinal() - when) // period_days
                if 0 <= age < PERIODS_KEPT and (since is None or when >= since.toordinal()):
                    periods[age].append(day)
            if reading := _reading(measure, periods):
                found[measure] = reading
        if "scores" in found:
            found.pop("complaints", None)
        return list(found.values())


def _words(text: str) -> Mapping[int, float]:
    """Of length 1, so that a long input counts for no more than a short one."""
    words = set(_WORD.findall(normalise(text[:_CHARACTERS_READ]))) or {""}
    counts = Counter(zlib.crc32(word.encode(errors="replace")) % _BUCKETS for word in words)
    length = math.hypot(*counts.values())
    return {place: count / length for place, count in counts.items()}


def _reading(measure: str, periods: Sequence[Sequence[_Day]]) -> Reading | None:
    """`periods` are newest first. The baseline is the drift that is usual here, and no less than noise."""
    if not (latest := _distances(measure, periods)):
        return None
    past = [found for age in range(2, len(periods)) if (found := _distances(measure, periods[age:]))]
    drift, baseline = [], []
    for n, (distance, noise) in enumerate(latest):
        # Noise depends on the number of runs, so only what lay beyond it carries over from the past.
        beyond = median(found[n][0] ** 2 - found[n][1] ** 2 for found in past) if past else 0
        drift.append(max(distance, 0.0))
        baseline.append(max(math.sqrt(noise**2 + max(beyond, 0)), LEAST_BASELINE[measure]))
    return Reading(measure, (drift[0], drift[1]), (baseline[0], baseline[1]))


def _distances(measure: str, periods: Sequence[Sequence[_Day]]) -> list[tuple[float, float]]:
    """For each of the newest two periods, its distance from the reference, and the distance by chance."""
    before = [period for period in periods[2 : 2 + REFERENCE_PERIODS] if period]
    # The reference may leave out one period, or the return from an odd month would be a change.
    choices = [before, *(before[:n] + before[n + 1 :] for n in range(len(before)))]
    references = _spans([day for period in choice for day in period] for choice in choices)
    latest = _spans(reversed(periods[:2]))
    if not references or len(latest) < 2:
        return []
    return [min(_distance(measure, span, reference) for reference in references) for span in latest]


def _spans(groups: Iterable[Sequence[_Day]]) -> list[_Span]:
    return [_Span(days) for days in groups if sum(day.runs for day in days) >= FEWEST_RUNS]


def _distance(measure: str, span: _Span, reference: _Span) -> tuple[float, float]:
    variance = max(span.variance, reference.variance)
    noise = math.sqrt(sum(max(variance / side.runs, side.by_day) for side in (span, reference)))
    change = reference.mean - span.mean
    # An outcome drifts only by falling: a rise is what a release is for.
    return float(np.linalg.norm(change) if measure == "inputs" else change[0]), noise
