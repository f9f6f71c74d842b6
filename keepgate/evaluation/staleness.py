"""A pass must not rest on stored results from before a change that keepgate cannot see, as to an index."""

from __future__ import annotations

import asyncio
import math

from keepgate.evaluation.messages import Comparison
from keepgate.evaluation.pairing import Borrowed, Pairing
from keepgate.evaluation.runner import Runner
from keepgate.records import Outcome

_CHECKED = 6
_SAME_COST = 0.02


async def has_drifted(runner: Runner, pairing: Pairing, comparison: Comparison) -> bool:
    """Run a few borrowed results again, first of all those that speak for the candidate."""

    async def differs(old: Borrowed) -> bool:
        new = await runner.run(comparison.sides[old.side], pairing.versions[old.side], old.case, store=False)
        return new.status != "outage" and not _alike(old.stored.outcome, new)

    telling = [old for old in pairing.borrowed if old.fixed]
    return any(await asyncio.gather(*map(differs, (telling or pairing.borrowed)[:_CHECKED])))


def _alike(old: Outcome, new: Outcome) -> bool:
    costs = [outcome.cost or outcome.tokens or 0.0 for outcome in (old, new)]
    return old.score == new.score and math.isclose(costs[0], costs[1], rel_tol=_SAME_COST)
