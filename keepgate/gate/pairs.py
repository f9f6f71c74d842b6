"""Everything measured on a candidate and one baseline, on the same cases."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from keepgate.gate.quality import Quality
from keepgate.gate.rules import Rules
from keepgate.gate.sums import Sums
from keepgate.gate.timings import Timings
from keepgate.records import Case, Outcome

MEASURES = ("cost", "tokens", "refused", "hallucinated", "precision", "tool_calls")


class Pairs:
    def __init__(
        self, against: str, total: int, level: float, rules: Rules, sizes: Mapping[str, int] | None
    ) -> None:
        self.against, self.total, self.rules, self.domain_sizes = against, total, rules, sizes
        self.quality = Quality(total, level, rules.margin)
        self.timings = Timings(rules.latency_floor)
        self.measures = {name: Sums() for name in MEASURES}
        self.domains: defaultdict[str, Sums] = defaultdict(Sums)
        self.fixed: list[str] = []
        self.broken: list[str] = []

    def add(self, case: Case, candidate: Outcome, baseline: Outcome) -> None:
        scores = self.quality.scores
        rises, falls = scores.rises, scores.falls
        pair = self.quality.add(candidate, baseline)
        if scores.rises > rises:
            self.fixed.append(case.key)
        if scores.falls > falls:
            self.broken.append(case.key)
        if pair and case.domain is not None:
            self.domains[case.domain].add(*pair)
        # A crash is quick and cheap, which is no saving.
        if pair and candidate.status == baseline.status == "ok":
            self.timings.add(candidate.seconds, baseline.seconds)
            for name, sums in self.measures.items():
                sums.add(getattr(candidate, name), getattr(baseline, name))

    @property
    def spend(self) -> tuple[str, Sums]:
        """Cost, or tokens where the baseline has no price."""
        cost, tokens = self.measures["cost"], self.measures["tokens"]
        priced = cost.baseline or cost.candidate or cost.lost
        return ("cost", cost) if priced or not (tokens.count or tokens.lost) else ("tokens", tokens)

    def saving(self, z: float) -> str | None:
        """`cheaper` or `faster`, if that is shown by `z` standard errors."""
        _, spend = self.spend
        if spend.count and spend.rise(z)[1] < -self.rules.saving:
            return "cheaper"
        if self.timings.rise(z)[1] < -self.rules.saving:
            baseline, candidate = self.timings.at(0.5)
            if baseline - candidate >= self.rules.latency_floor:
                return "faster"
        return None

    def metrics(self) -> tuple[dict[str, float | None], dict[str, float | None]]:
        """The baseline's and the candidate's."""
        named = {"score": self.quality.scores, **self.measures}
        values = {name: sums.means if sums.count else (None, None) for name, sums in named.items()}
        for name, share in (("latency_p50", 0.5), ("latency_p99", 0.99)):
            values[name] = self.timings.at(share) if self.timings.baseline else (None, None)
        return {n: pair[0] for n, pair in values.items()}, {n: pair[1] for n, pair in values.items()}
