"""The evidence on quality: one candidate against one baseline, case by case."""

from __future__ import annotations

import math

from keepgate.gate.bets import LEAST_GAIN, Bets
from keepgate.gate.judgement import Interval
from keepgate.gate.rules import fewest_ties
from keepgate.gate.signs import Walk
from keepgate.gate.sums import DUST, Sums, measured
from keepgate.records import Outcome


def score_of(outcome: Outcome) -> float | None:
    """A crash scores 0. None if the outcome says nothing about the agent."""
    if outcome.status == "crashed":
        return 0.0
    usable = outcome.status == "ok" and measured(outcome.score) and outcome.score <= 1
    return outcome.score if usable else None


class Quality:
    def __init__(self, total: int, level: float, margin: float) -> None:
        self.scores = Sums()
        self.seen = 0
        self._total, self._level, self._margin = total, level, margin
        self._walk = Walk(level)
        self._below, self._above = Bets(level, margin), Bets(level, margin)
        self._pass_fail = True
        self._lost_to_crashes = 0.0
        self._hidden_losses = self._hidden_wins = 0.0

    def add(self, candidate: Outcome, baseline: Outcome) -> tuple[float, float] | None:
        """Returns the candidate's and the baseline's score if the pair is evidence."""
        pair = self._admit(candidate, baseline)
        difference = pair[0] - pair[1] if pair else 0.0
        if abs(difference) < DUST:
            difference = 0.0
        if pair:
            left = max(self.left, 1)
            self._below.add(difference, left)
            self._above.add(-difference, left)
            self._pass_fail &= all(min(score, 1 - score) < DUST for score in pair)
            self.scores.add(*pair)
        self.seen += 1
        if self._pass_fail:
            self._walk.step(difference, self.seen / self._total)
        return pair

    def _admit(self, candidate: Outcome, baseline: Outcome) -> tuple[float, float] | None:
        ours, theirs = score_of(candidate), score_of(baseline)
        if ours is None or theirs is None:
            self._hidden_losses += theirs or 0.0
            self._hidden_wins += ours or 0.0
            return None
        if baseline.status == "crashed":
            # It may offset the candidate's crashes, as in a flaky agent, but never makes a gain.
            if candidate.status == "crashed" or self._lost_to_crashes < max(ours, DUST):
                return None
            self._lost_to_crashes -= ours
        elif candidate.status == "crashed":
            self._lost_to_crashes += theirs
        return ours, theirs

    @property
    def left(self) -> float:
        """How many more pairs to expect, at the rate of failed calls so far."""
        return (self._total - self.seen) * (self.scores.count + 1) / (self.seen + 1)

    @property
    def gain(self) -> Interval:
        estimate, low = self.scores.difference, self._below.low
        if self._pass_fail:
            low = max(low, LEAST_GAIN) if self._walk.crossed else min(low, 0.0)
        if self._all_tied():
            low = max(low, -self._margin)
        # A bound is never taken back, so later cases can carry the estimate past it.
        low = max(min(low, estimate - LEAST_GAIN), -1.0)
        high = min(max(-self._above.low, estimate + LEAST_GAIN), 1.0)
        return Interval(estimate, low, high)

    def _all_tied(self) -> bool:
        """The exact bound for identical answers, which bettors miss by a few cases while they learn."""
        scores = self.scores
        enough = scores.count >= fewest_ties(self._level, self._margin)
        return enough and self.seen == self._total and not scores.rises and not scores.falls

    @property
    def proven(self) -> float:
        """The gain's lower bound if the cases that only the candidate left unjudged were all losses.

        Failed calls that strike both sides alike cancel out, up to twice their noise.
        """
        excess = self._hidden_losses - self._hidden_wins - 2 * math.sqrt(2 * self._hidden_wins)
        low, count = self.gain.low, self.scores.count
        return (low * count - excess) / (count + excess) if excess > 0 else low
