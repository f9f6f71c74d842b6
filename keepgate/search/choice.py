"""Chooses the best mixture, and forecasts what it gains over the live version."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keepgate.search.cost import Rises
from keepgate.search.evidence import Floats, Ints
from keepgate.search.pool import Pool
from keepgate.search.quality import Quality, expected, slope
from keepgate.search.records import Fits, Mixture, Standing, Terms
from keepgate.search.reserve import prospect

PRICE = 0.08
"""The gain that a rise in cost has to bring, as a share of it. More where the cost guard asks for more."""
HURDLE = 0.001
"""The gain that any edit has to bring, so that the config does not fill with what does nothing."""
CAUTION = 1.3
"""Standard deviations that a parameter's level has to gain. Of many idle levels, one always looks good."""
CURSE = 0.15
"""The best of many edits looks better than it is, by so many deviations times the log of their number."""
MODEL_ERROR = 0.15
"""Effects do not quite add up, so a forecast is at least this share of itself off."""
MOST_MOVES = 40


@dataclass(frozen=True)
class Choice:
    """Weighs mixtures of the open edits. `quality` has a column for each of them."""

    pool: Pool
    quality: Quality
    rises: Rises
    varies: bool

    @cached_property
    def column(self) -> dict[str, int]:
        return {id: n for n, id in enumerate(self.quality.edits)}

    @cached_property
    def _factors(self) -> Ints:
        return np.unique([self.pool.entry(id).factor for id in self.quality.edits], return_inverse=True)[1]

    def on(self, mixtures: Sequence[Sequence[str]]) -> Floats:
        """One row for each mixture on top of the live version."""
        column = self.column
        on = np.zeros((len(mixtures), len(column)), np.float32)
        for row, mixture in zip(on, mixtures, strict=True):
            row[[column[id] for id in self.pool.with_live(mixture) if id in column]] = 1
        return on

    def charges(self, price: float = PRICE) -> Floats:
        """The gain that each edit has to bring."""
        return HURDLE + price * self.rises.cautious

    def toggled(self, mixture: Mixture, id: str) -> Mixture:
        """Without the edit if it is on; else with it, in place of any other of its factor."""
        entries = self.pool.entries
        rest = tuple(other for other in mixture if entries[other].factor != entries[id].factor)
        return rest if id in mixture else (*rest, id)

    def changes(self, mixture: Mixture, edits: Sequence[str]) -> tuple[Floats, Floats]:
        """What toggling each edit does to the score, and to the vector of edits that are on."""
        live, on = self.on([(), mixture])
        columns = np.array([self.column[id] for id in edits], int)
        factor = self._factors[columns, None] == self._factors
        itself = columns[:, None] == np.arange(len(on))
        steps = np.where(factor, np.where(on[columns, None], live, itself) - on, 0)
        odds, variance = self.quality.odds(on)
        # Doubt is held level: as a normal, the chance of a rare large help would also count as a risk.
        change = expected(odds + steps @ self.quality.effects.T, variance) - expected(odds, variance)
        return change @ self.quality.share * self.varies, steps

    def best(self, start: Mixture, edits: Sequence[str], terms: Terms, fits: Fits) -> Standing:
        """Of the mixtures that are best at rising prices, the one whose look promises most."""
        standings: list[Standing] = []
        for price in (PRICE, 2.5 * PRICE, 8 * PRICE):
            start = self._climb(start, edits, price, fits)
            standings.append(self.forecast(start))
            if standings[-1].cost_rise <= terms.rules.cost_rise:
                break
        return max(
            standings,
            key=lambda s: (s.gain - PRICE * np.log1p(s.cost_rise)) * prospect(s, terms, terms.sealed),
        )

    def _climb(self, mixture: Mixture, edits: Sequence[str], price: float, fits: Fits) -> Mixture:
        """One edit at a time, so that of two that fix the same cases only one gets in."""
        charges, edits = self.charges(price) + self._doubts(mixture), list(edits)
        if mixture and not fits(mixture):
            mixture = ()
        for _ in range(MOST_MOVES + len(edits) * (not mixture)):
            gains, steps = self.changes(mixture, edits)
            worth = gains - steps @ charges
            for n in np.argsort(-worth)[: np.sum(worth > 1e-6)]:
                if fits(moved := self.pool.in_order(self.toggled(mixture, edits[n]))):
                    mixture = moved
                    break
            else:
                break
            edits = [id for id, w in zip(edits, worth, strict=True) if w > -HURDLE or id in mixture]
        return mixture

    def _doubts(self, mixture: Mixture) -> Floats:
        levels = np.array([self.pool.entry(id).value is not None for id in self.quality.edits])
        steepness = self.quality.slope(self.on([mixture])[0]) * self.varies
        doubts: Floats = CAUTION * steepness * levels * np.sqrt(np.diag(self.quality.covariance))
        return doubts

    def forecast(self, mixture: Mixture) -> Standing:
        on, quality = self.on([(), mixture]), self.quality
        step = on[1] - on[0]
        rise = float(np.expm1(step @ self.rises.mean)) * self.rises.measured
        if not self.varies or not mixture:
            return Standing(mixture, cost_rise=rise)
        odds = quality.odds(on)
        change, slopes = np.diff(expected(*odds), axis=0)[0], slope(*odds) @ quality.share
        doubt = float(slopes.mean() * np.sqrt(step @ quality.covariance @ step))
        gain = float(change @ quality.share)
        gain -= min(CURSE * np.log(len(step)) * doubt, max(gain, 0))
        spread = np.hypot(doubt, MODEL_ERROR * gain)
        disagreement = max(change**2 @ quality.share + quality.scatter * slopes.sum(), abs(gain))
        return Standing(mixture, float(gain), float(spread), rise, min(float(disagreement), 1.0))
