"""Each edit's latest estimate, by what became of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from keepgate.report.history import History
from keepgate.report.scales import Span, believed
from keepgate.trace import Trace

MOST_A_FATE = 40
FATES = ("Released", "Released, then reverted", "Still under trial", "Rolled back")
_RUNS = 20


@dataclass(frozen=True)
class Effect:
    summary: str
    proposer: str
    trials: int
    gain: Span
    cost_rise: float | None
    decision: int | None = None

    @classmethod
    def of(cls, account: Mapping[str, Any], decision: int | None = None) -> Effect:
        gain = believed(account["gain"], account["spread"])
        summary, proposer, trials = (account[name] for name in ("summary", "proposer", "trials"))
        return cls(summary, proposer, trials, gain, account["cost_rise"], decision)


def effects(trace: Trace, history: History) -> dict[str, list[Effect]]:
    """The newest edits of each fate, largest effect first. An edit without trials has only a prior."""
    fates: dict[str, list[Effect]] = {fate: [] for fate in FATES}
    seen = set()
    for _, fate, account, decision in sorted(_accounts(trace, history), key=lambda found: -found[0]):
        if account["id"] not in seen and account["trials"] and len(fates[fate]) < MOST_A_FATE:
            fates[fate].append(Effect.of(account, decision))
        seen.add(account["id"])
    return {
        fate: sorted(found, key=lambda e: -abs(e.gain.estimate)) for fate, found in fates.items() if found
    }


def _accounts(trace: Trace, history: History) -> Iterator[tuple[int, str, dict[str, Any], int | None]]:
    released, reverted, undecided, dropped = FATES
    for made in (step.decision for step in history.steps if step.decision):
        for account in made.details.get("edits", ()):
            yield made.id, released if made.id in history.standing else reverted, account, made.id
    for made in history.screened.newest:
        yield made.id, undecided if made.verdict == "kept" else dropped, made.details["edit"], made.id
    # An edit that an older run left open may have been settled by a decision that is not listed.
    cut = history.screened.total > len(history.screened.newest)
    for event in islice(trace.events("end", after=history.screened.newest[-1].id if cut else 0), _RUNS):
        for account in event.body.get("carried", ()):
            yield event.id, undecided, account, None
