"""What each open edit may yet add to the best mixture."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from keepgate.search import prior
from keepgate.search.choice import HURDLE, PRICE, Choice
from keepgate.search.evidence import Floats
from keepgate.search.records import Mixture

DRAWS = 400
QUANTILES = (np.arange(DRAWS) + 0.5) / DRAWS
SHUFFLE = np.random.default_rng(0).permutation(DRAWS)
NARROW_WORTH = 0.8 * prior.REACH * np.clip(prior.LIFT, -4, 4)
"""Each narrow shape as the broad effect that gains as much. A case cannot do better than pass."""


@dataclass(frozen=True, slots=True)
class Outlook:
    gain: float
    spread: float
    chance: float
    """That it is worth its cost, and more so than any other edit of its factor."""
    upside: float
    """What it would add to the best mixture, on average, if the truth about it were known."""
    regret: float
    """What deciding on it now is expected to lose."""
    risk: float
    """The mean square of its harm, in log-odds."""


def _draws(broad: Floats, narrow: Floats, random: np.random.Generator) -> Floats:
    """An edit's effect at even quantiles, which misses less of a rare large effect than chance would."""
    effect = prior.GRID[np.searchsorted(np.cumsum(broad)[:-1], QUANTILES)]
    shape = np.searchsorted(np.cumsum(narrow)[:-1], QUANTILES)
    draws: Floats = random.permutation(effect + NARROW_WORTH[shape[SHUFFLE]])
    return draws


def newcomer(choice: Choice, best: Mixture, random: np.random.Generator) -> Outlook:
    """The outlook of an edit that has not been tried."""
    quality, on = choice.quality, choice.on([best])[0]
    effect = _draws(quality.broad.prior, quality.narrow.prior, random)
    gains = quality.slope(on) * effect
    return _outlook(gains, gains - np.median(np.append(choice.charges(), HURDLE)), effect, chosen=False)


def outlooks(
    choice: Choice, best: Mixture, edits: list[str], random: np.random.Generator
) -> dict[str, Outlook]:
    quality, pool = choice.quality, choice.pool
    steepness, charges = quality.slope(choice.on([best])[0]), choice.charges()
    factors: dict[str, list[str]] = {}
    for id in edits:
        factors.setdefault(pool.entries[id].factor, []).append(id)
    changes, steps = choice.changes(best, edits)
    change = dict(zip(edits, zip(changes, steps @ charges, strict=True), strict=True))
    found = {}
    for ids in factors.values():
        columns = [choice.column[id] for id in ids]
        if pool.entries[ids[0]].value is None:
            effects = np.array(
                [_draws(quality.broad.beliefs[n], quality.narrow.beliefs[n], random) for n in columns]
            )
        else:
            covariance = quality.covariance[np.ix_(columns, columns)]
            effects = random.multivariate_normal(
                quality.mean[columns], covariance, DRAWS, check_valid="ignore"
            ).T
        # Toggling the chosen edit empties the factor, and toggling another replaces the chosen one.
        empty = next((np.array(change[id]) for id in ids if id in best), np.zeros(2))
        gain, charge = np.array([-empty if id in best else change[id] - empty for id in ids]).T
        gains = gain[:, None] + steepness * (effects - effects.mean(axis=1, keepdims=True))
        worth = (
            gains
            - charge[:, None]
            + PRICE * choice.rises.spread[columns, None] * random.normal(size=gains.shape)
        )
        for n, id in enumerate(ids):
            rival = np.delete(worth, n, axis=0).max(axis=0, initial=0)
            found[id] = _outlook(gains[n], worth[n] - rival, effects[n], chosen=id in best)
    return found


def _outlook(gains: Floats, lead: Floats, effects: Floats, *, chosen: bool) -> Outlook:
    upside, downside = float(np.maximum(lead, 0).mean()), float(np.maximum(-lead, 0).mean())
    risk = float(np.mean(np.minimum(effects, 0) ** 2))
    chance = float(np.mean(lead > 0))
    return Outlook(
        float(gains.mean()), float(gains.std()), chance, upside, downside if chosen else upside, risk
    )
