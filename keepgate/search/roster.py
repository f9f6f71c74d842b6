"""Which edits hold a place in the pool, how often each is on, and when to give up on one."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from keepgate.search.evidence import Evidence
from keepgate.search.outlook import Outlook
from keepgate.search.planning import MOST_ON
from keepgate.search.pool import Pool

CALLS_A_PLACE = 45
MOST_PLACES = 90
SURE = 0.9
"""An edit that is this likely to belong in the best mixture is proven."""
HOPELESS = 0.005
BOLDNESS = 1.25
"""An edit is on this many times as often as it is likely to belong in the best mixture."""
LEAST_ON, LEAST_ON_WHEN_DRY = 0.04, 0.2
MOST_RISK = 3.5
"""For the unproven edits of a mixture together. See `Outlook.risk`."""
GIVE_UP = 0.45
"""An edit loses its place when its upside is this share of a newcomer's."""
FEWEST_TRIALS, FAIR_TRIALS, THOROUGH_TRIALS = 6, 20, 200
"""Before an edit is dropped: if it clearly harms, if others want its place, and if none does."""
PATIENCE = 150
"""The trials for which an edit may hold a place, where the user set how many places there are."""
FIRST_OUTLOOK = Outlook(gain=0, spread=0, chance=0.3, upside=0.01, regret=0.01, risk=0.1)


@dataclass
class Roster:
    pool: Pool
    evidence: Evidence
    fixed_places: int | None
    budget: int = 0
    dry: bool = False
    outlooks: dict[str, Outlook] = field(default_factory=dict)
    newcomer: Outlook = FIRST_OUTLOOK

    @property
    def places(self) -> int:
        by_budget = max(self.budget / CALLS_A_PLACE, math.sqrt(self.budget) / 2)
        return self.fixed_places or min(math.ceil(by_budget), MOST_PLACES)

    def outlook(self, id: str) -> Outlook:
        return self.outlooks.get(id, self.newcomer)

    def contenders(self) -> list[str]:
        """The edits that need a place. Proven ones do not, nor do levels, which are on one at a time."""
        unproven = [id for id in self.pool.open if self.outlook(id).chance < SURE]
        if self.fixed_places:
            return [id for id in unproven if self.evidence.trials[id] < PATIENCE]
        return [id for id in unproven if self.pool.entries[id].value is None]

    def chances(self, best: tuple[str, ...]) -> dict[str, float]:
        """How often to have each edit on."""
        contenders = self.contenders()
        placed, waiting = contenders[: self.places], set(contenders[self.places :])
        active = [id for id in self.pool.open if id not in waiting]
        if self.fixed_places == 1 and placed:
            return {id: 0.5 if id in placed else float(id in best) for id in active}
        # With few edits there is little to choose between, and an even split measures each best.
        even = 0.5 / max(len(active), 1)
        least, most = max(even, LEAST_ON), min(1 - even, MOST_ON)
        chances = {id: min(max(BOLDNESS * self.outlook(id).chance, least), most) for id in active}
        if self.dry:
            chances |= {id: max(chances[id], LEAST_ON_WHEN_DRY) for id in placed}
        # Where edits can do great harm, a crowded mixture fails on every case and teaches nothing.
        risk = sum(chances[id] * self.outlook(id).risk for id in placed)
        return chances | {id: chances[id] * MOST_RISK / max(risk, MOST_RISK) for id in placed}

    def losers(self, best: tuple[str, ...]) -> list[str]:
        contenders = set(self.contenders())
        # Giving up early pays only when another edit can have the place.
        crowded = not self.dry and self.budget > 0 and 2 * len(contenders) > self.places
        return [
            id for id in self.pool.open if id not in best and self._lost(id, crowded and id in contenders)
        ]

    def _lost(self, id: str, replaceable: bool) -> bool:
        outlook, trials = self.outlook(id), self.evidence.trials[id]
        if self.fixed_places and trials >= PATIENCE:
            return True
        if trials < (FAIR_TRIALS if replaceable else THOROUGH_TRIALS):
            harms = trials >= FEWEST_TRIALS and outlook.gain + 3 * outlook.spread < 0
            too_dear = trials >= FAIR_TRIALS and outlook.chance < HOPELESS
            return self.evidence.varies and (harms or too_dear)
        return outlook.upside <= (GIVE_UP if replaceable else GIVE_UP / 6) * self.newcomer.upside

    def settled(self, tolerance: float, thorough: bool) -> bool:
        """Whether deciding on every open edit now is expected to lose no more than `tolerance`."""
        evidence = self.evidence
        fewest = min((evidence.trials[id] for id in self.pool.open), default=math.inf)
        if not evidence.varies:
            return fewest >= FAIR_TRIALS and evidence.count - len(evidence.worst) >= PATIENCE
        # An edit that acts on few cases looks like nothing until it has met some of them.
        if thorough and any(evidence.trials[id] < THOROUGH_TRIALS for id in self.contenders()):
            return False
        return fewest >= FEWEST_TRIALS and sum(self.outlook(id).regret for id in self.pool.open) <= tolerance
