"""Taking out of a mixture what breaks a must_pass search case, before a look is spent on it."""

from __future__ import annotations

from collections.abc import Sequence

from keepgate.gate.look import PASS_MARK
from keepgate.loop.run import Run
from keepgate.loop.settling import settle
from keepgate.records import Case


def without_breakers(run: Run, kept: list[str]) -> list[str]:
    """The results are stored, so the gate does not pay for them again."""
    checks = [case for case in run.cases.search if case.must_pass]
    while kept and (failing := _failing(run, kept, checks)):
        exempt = _failing(run, [], failing)
        if not (broken := [case for case in failing if case not in exempt]):
            break
        alone = [id for id in kept if _failing(run, [id], broken)]
        culprits = alone or [min(kept, key=lambda id: run.pool.account(id)["gain"])]
        reason = {"reason": "It breaks a must_pass case" + ("." if alone else ", together with other edits.")}
        settle(run, "rolled_back", [run.pool.account(id) | reason for id in culprits])
        kept = [id for id in kept if id not in culprits]
    return kept


def _failing(run: Run, mixture: Sequence[str], cases: list[Case]) -> list[Case]:
    if not cases:
        return []
    with run.worker.staging():
        outcomes = run.worker.call("screen", [(run.pool.config(mixture), cases)])
    return [
        case
        for case, outcome in zip(cases, outcomes, strict=True)
        if outcome and outcome.status in ("ok", "crashed") and (outcome.score or 0) < PASS_MARK
    ]
