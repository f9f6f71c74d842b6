"""How many calls to keep for the gate, and whether to spend a look at all."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from keepgate import gate
from keepgate.search.records import Standing, Terms

FEWEST_SEALED = 24
"""The guards need some cases too, however large the gain."""
LEAST_SHARE = 0.08
"""Of the budget. It costs the search little, and saves the release when a forecast is far too high."""
RETURNS = 0.33
"""The gain that a search finds grows about as this power of its calls."""
CLEAR = 1.645
LEAST_PROSPECT = 0.3
"""Each look has a smaller share of the error budget than the last, so a worse one is not taken."""


def prospect(standing: Standing, terms: Terms, cases: int) -> float:
    """The chance that a look at so many sealed cases releases the best mixture."""
    if not standing.best or cases < 1:
        return 0.0
    gain, spread, disagreement = standing.gain, standing.spread, standing.disagreement
    return gate.prospect(gain, spread, disagreement, standing.cost_rise, cases, terms.level, terms.rules)


def promising(standing: Standing, terms: Terms, left: int) -> bool:
    # A wide forecast gives noise a fair prospect, so the gain itself has to be clear.
    if standing.gain < CLEAR * standing.spread and standing.cost_rise >= -terms.rules.saving:
        return False
    return prospect(standing, terms, min(terms.sealed, int(left / terms.calls_a_case))) >= LEAST_PROSPECT


def undecided(standing: Standing, terms: Terms) -> bool:
    """Whether a look is unpromising now, but might not be once the gain is known better."""
    hoped = replace(standing, gain=standing.gain + 3 * standing.spread)
    return prospect(standing, terms, terms.sealed) < 0.7 and prospect(hoped, terms, terms.sealed) > 0.5


def reserve(standing: Standing, terms: Terms, spent: int, left: int) -> int:
    """The calls at which one more sealed case and one more trial add the same to the expected release."""
    most = min(terms.sealed, int((spent + left) * 0.6 / terms.calls_a_case))
    if most < 1:
        return 0

    def promise(cases: int) -> float:
        searched = spent + left - cases * terms.calls_a_case
        return prospect(standing, terms, cases) * math.pow(searched, RETURNS)

    fewest = max(FEWEST_SEALED, LEAST_SHARE * (spent + left) / terms.calls_a_case)
    sizes = np.geomspace(min(fewest, most), most, 20).round().astype(int).tolist()
    cases: int = max(sizes, key=promise)
    return math.ceil(cases * terms.calls_a_case)
