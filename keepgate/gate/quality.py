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
        self.suspected = 0.0
        """The score that the candidate's failed calls may have hidden the loss of."""
        self._total, self._level, self._margin = total, level, margin
        self._walk = Walk(level)
        self._below, self._above = Bets(level, margin), Bets(level, margin)
        self._pass_fail = True
        self._lost_to_crashes = 0.0
        self._hidden_losses = self._hidden_wins = 0.0

    def add(self, candidate: Outcome, baseline: Outcome) -> tuple[float, float] | None:
        """Returns the candidate's and the baseline's score if the pair is evidence."""
        ours, theirs = score_of(candidate), score_of(baseline)
        left, pair, difference = max(self.left, 1), None, 0.0
        if ours is None or theirs is None:
            difference = -self._suspect(ours or 0.0, theirs or 0.0)
        elif self._admit(candidate, baseline, ours, theirs):
            pair, difference = (ours, theirs), ours - theirs if abs(ours - theirs) > DUST else 0.0
            self.scores.add(ours, theirs)
            self._above.add(-difference, left)
        if pair or difference:
            self._below.add(difference, left)
            self._pass_fail &= all(min(score, 1 - score) < DUST for score in pair or (-difference,))
        self.seen += 1
        if self._pass_fail:
            self._walk.step(difference, self.seen / self._total)
        return pair

    def _suspect(self, ours: float, theirs: float) -> float:
        """The loss that the lower bound has to allow for on a case that one side left unjudged.

        Otherwise a candidate would gain by timing out where it is wrong. Failed calls that strike both
        sides alike cancel out, up to their noise.
        """
        self._hidden_wins += ours
        self._hidden_losses += theirs
        excused = self._hidden_wins + 2 * math.sqrt(self._hidden_wins)
        if self._hidden_losses <= excused + self.suspected + DUST:
            return 0.0
        self.suspected += theirs
        return theirs

    def _admit(self, candidate: Outcome, baseline: Outcome, ours: float, theirs: float) -> bool:
        if baseline.status == "crashed":
            # It may offset the candidate's crashes, as in a flaky agent, but never makes a gain.
            if candidate.status == "crashed" or self._lost_to_crashes < max(ours, DUST):
                return False
            self._lost_to_crashes -= ours
        elif candidate.status == "crashed":
            self._lost_to_crashes += theirs
        return True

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
        return enough and self.seen == self._total and not (scores.rises or scores.falls or self.suspected)
