"""The proposer `tips`: what a run takes up from the drafts, and which live tips it tries to do without."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from keepgate.config.values import version_of
from keepgate.project.folder import Folder
from keepgate.records import Config
from keepgate.tips.records import Tip
from keepgate.tips.settings import TipsSettings
from keepgate.tips.standing import Standing, addition_id, removal_id
from keepgate.tips.store import TipStore
from keepgate.trace import Trace

_MOST_REMOVALS = 4


@dataclass(frozen=True, slots=True)
class Offer:
    edit: str
    """The id that its edit will have."""
    candidate: dict[str, Any]
    written_from: list[str]


@dataclass(frozen=True, slots=True)
class Offers:
    new: list[Offer]
    withdrawn: dict[str, str]
    """Edits that must leave the pool, each with the reason."""


def offers(
    folder: Folder,
    trace: Trace,
    config: Config,
    settings: TipsSettings,
    policy_hash: str,
    open: Collection[str],
) -> Offers:
    """`open` are the edits under trial already."""
    with TipStore(folder) as store:
        standing = Standing(store, trace, config, settings)
        tips, now = standing.tips({}), (version_of(config), policy_hash)

        def due(tip: Tip) -> bool:
            denial = standing.denials.get(tip.id)
            return denial is None or (denial.body["base"], denial.body["policy_hash"]) != now

        # A person's wish comes first, then the tips that have gone longest without being measured.
        doubted = [
            tip for tip in tips if tip.removal and due(tip) and removal_id(standing.live[tip.id]) not in open
        ]
        doubted.sort(
            key=lambda tip: (not str(tip.removal).startswith("Retired"), tip.effect.at if tip.effect else "")
        )
        new = [
            _removal(tip, standing.live[tip.id], config)
            for tip in doubted[: min(_MOST_REMOVALS, settings.per_run)]
        ]
        waiting = [tip for tip in tips if tip.status in ("draft", "denied") and due(tip)]
        room = settings.per_run - len(new) - sum(tip.status == "trial" for tip in tips)
        with store.together():
            for tip in waiting[: max(room, 0)]:
                store.offer(standing.drafts[tip.id])
                why = f"Tip {tip.id}: drafted from {tip.runs} of the observed runs."
                candidate = {"tips": [*(config.get("tips") or ()), tip.entry], "rationale": why}
                new.append(Offer(addition_id(tip.entry), candidate, list(store.sample(tip.id))))
        unwanted = (t for t in tips if t.status in ("retired", "outdone") and standing.drafts[t.id].offered)
        return Offers(new, {addition_id(tip.entry): tip.reason for tip in unwanted})


def _removal(tip: Tip, entry: dict[str, Any], config: Config) -> Offer:
    others = [other for other in config["tips"] if other is not entry]
    return Offer(removal_id(entry), {"tips": others, "rationale": f"Tip {tip.id}: {tip.removal}"}, [])
