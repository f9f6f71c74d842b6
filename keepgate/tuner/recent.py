"""Cases from the runs of production whose right answer is known."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from keepgate.cases.identity import key_of, normalise, split_of
from keepgate.records import Case
from keepgate.runs.records import ObservedRun
from keepgate.runs.scrubbing import MARKERS

PERIODS = 2
"""How far back a run counts as recent."""
ENOUGH = 200
"""With fewer recent cases, the project's own join them."""
MOST = 10_000


def openers(runs: Iterable[ObservedRun]) -> Iterator[ObservedRun]:
    """Without the later turns of a conversation, which neither stand alone nor are evidence of their own."""
    begun = set()
    for run in runs:
        if run.conversation is None or run.conversation not in begun:
            begun.add(run.conversation)
            yield run


def recent_cases(runs: Iterable[ObservedRun], *, sampled: bool) -> list[Case]:
    """Failures and successes of today's values, in the proportion that production is known to have.

    Corrections come from failures, where any change can only gain. With more than their share, a change
    that breaks more than it mends would pass. So a run without feedback counts as a success, unless
    feedback is `sampled`.
    """
    scores: dict[str, float | None] = {}
    known: dict[str, Case] = {}
    for run in runs:
        if (score := _score(run)) is None:
            scores.setdefault(run.key, None)
            continue
        scores[run.key] = score
        known.pop(run.key, None)
        if case := _case(run, score):
            known[run.key] = case
    judged = [score for score in scores.values() if score is not None]
    share = sum(1 - score for score in judged) / max(len(judged if sampled else scores), 1)
    # The end of a key is as good as a coin, and has no bearing on the split.
    cases = sorted(known.values(), key=lambda case: case.key[::-1])
    failures = [case for case in cases if scores[case.key] != 1]
    successes = [case for case in cases if scores[case.key] == 1]
    if not (failures and successes):
        return []
    total = min(len(failures) / share, len(successes) / (1 - share), MOST)
    return failures[: round(total * share)] + successes[: round(total * (1 - share))]


def cases_to_tune_on(recent: Sequence[Case], own: Sequence[Case]) -> list[Case]:
    """The project's label wins where both have an input, and its must_pass cases always take part."""
    by_key = {case.key: case for case in own}
    chosen = {case.key: by_key.get(case.key, case) for case in recent}
    chosen |= {case.key: case for case in own if case.must_pass or len(recent) < ENOUGH}
    return [chosen[key] for key in sorted(chosen)]


def _score(run: ObservedRun) -> float | None:
    if run.score is not None or not run.correction:
        return run.score
    return float(normalise(run.correction) == normalise(run.output))


def _case(run: ObservedRun, score: float) -> Case | None:
    target = (run.correction or (run.output if score == 1 else "")).strip()
    # Scrubbed text is not what the agent saw or should say, and would land in another split.
    if not target or not run.input.strip() or key_of(run.input) != run.key:
        return None
    if any(marker in target for marker in MARKERS):
        return None
    return Case(run.key, run.input, target, split_of(run.key), domain=run.domain)
