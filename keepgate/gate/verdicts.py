"""From evidence to a verdict, with its reason."""

from __future__ import annotations

from dataclasses import dataclass

from keepgate.gate.guards import RUNNING
from keepgate.gate.judgement import Guard, Verdict
from keepgate.gate.pairs import Pairs
from keepgate.gate.planning import NEVER, cases_needed, hope
from keepgate.gate.rules import fewest_cases, fewest_ties

HOPELESS = 0.05
"""A look gives up when its chance to pass is below this, times the share of cases used."""
FEWEST_TO_GIVE_UP = 20
MOST_FAILED = 0.5


@dataclass(frozen=True, slots=True)
class Conclusion:
    verdict: Verdict
    reason: str
    more_cases: int | None = None


def route(pairs: Pairs) -> str | None:
    """Why the candidate deserves a release, guards aside: `better`, `cheaper`, `faster` or None."""
    proven = pairs.quality.gain.low
    if too_many_failed(pairs) or proven < -pairs.rules.margin:
        return None
    return "better" if proven > 0 else pairs.saving(RUNNING.z)


def too_many_failed(pairs: Pairs) -> bool:
    return pairs.quality.scores.count < (1 - MOST_FAILED) * pairs.quality.seen


def bar_of(pairs: Pairs) -> float:
    """The gain to prove: less is asked of a candidate that looks cheaper or faster."""
    return -pairs.rules.margin if pairs.saving(0) else 0.0


def futile(pairs: Pairs, level: float) -> bool:
    quality, scores, bar = pairs.quality, pairs.quality.scores, bar_of(pairs)
    if not scores.count:
        return quality.seen >= FEWEST_TO_GIVE_UP
    if quality.gain.high < bar:
        return True
    if scores.count < FEWEST_TO_GIVE_UP or quality.gain.low >= bar:
        return False
    # Graded scores can creep over the bar on many small gains, which the variance does not foresee.
    if scores.rises > 2 * scores.falls or (bar < 0 and not scores.falls):
        return False
    chance = hope(scores.difference, scores.variance, scores.count, quality.left, bar, level)
    return chance < HOPELESS * quality.seen / pairs.total


def points(gain: float) -> str:
    """A bound just above zero must not read as zero."""
    return f"{100 * gain:+.{2 if 0 < abs(gain) < 0.0005 else 1}f}"


def describe(pairs: Pairs) -> str:
    gain, scores = pairs.quality.gain, pairs.quality.scores
    return (
        f"{points(gain.estimate)} points ({points(gain.low)} to {points(gain.high)}) "
        f"on {scores.count} sealed cases, {scores.rises} fixed and {scores.falls} broken"
    )


def about(guard: Guard) -> str:
    return f"{guard.name}{' against the anchor' if guard.against == 'anchor' else ''}: {guard.note}"


def rule(pairs: Pairs, guards: tuple[Guard, ...], level: float, *, finished: bool) -> Conclusion:
    """`finished` is false for a look that was cut short. At least one pair has been judged."""
    seen, count, found = pairs.quality.seen, pairs.quality.scores.count, describe(pairs)
    if too_many_failed(pairs):
        reason = f"Too many failed calls: {seen - count} of {seen} cases could not be compared."
        return Conclusion("inconclusive", f"{reason} Mend the cause and try again.", seen - count)
    passed = route(pairs)
    if not passed and pairs.quality.gain.high < 0:
        return Conclusion("rejected", f"Worse: {found}.")
    if objections := [about(guard) for guard in guards if guard.status == "objects"]:
        return Conclusion("rejected", f"A guard objects. {'; '.join(objections)}. Quality: {found}.")
    if not passed:
        return unproven(pairs, level, finished=finished)
    if doubts := [about(guard) for guard in guards if guard.status == "undecided"]:
        reason = f"A guard is undecided. {'; '.join(doubts)}. Quality: {found}."
        return Conclusion("inconclusive", reason, pairs.total - seen or seen)
    claim = "Better" if passed == "better" else f"No worse and clearly {passed}"
    return Conclusion("released", f"{claim}: {found}.")


def unproven(pairs: Pairs, level: float, *, finished: bool) -> Conclusion:
    quality, scores, found, bar = pairs.quality, pairs.quality.scores, describe(pairs), bar_of(pairs)
    if finished and not bar and scores.difference <= 0:
        return Conclusion("rejected", f"No better, and not clearly cheaper or faster: {found}.")
    # The failed calls are to blame if they take up half or more of the lead over the bar.
    if 0 < (scores.difference - bar) * scores.count <= 2 * quality.suspected:
        failed = quality.seen - scores.count
        reason = f"The {failed} failed calls fell mostly on the candidate and could hide its losses"
        return Conclusion("inconclusive", f"{reason}: {found}. Mend the cause and try again.", failed)
    lead = "Not proven" if finished else "Cut short"
    if bar:
        lead += " (it seems cheaper or faster, but has to be shown no worse)"
    needed = cases_to_settle(pairs, level)
    more = max(needed - scores.count, fewest_cases(level))
    return Conclusion(
        "inconclusive",
        f"{lead}: {found}. About {more} more sealed cases ({more * 5 // 2} in all) would settle it.",
        more,
    )


def cases_to_settle(pairs: Pairs, level: float) -> int:
    """If the rates seen so far hold. A gain on the wrong side of the bar is settled as a loss."""
    scores, bar = pairs.quality.scores, bar_of(pairs)
    if bar and not scores.rises and not scores.falls:
        return int(fewest_ties(level, -bar))
    disagreement = scores.squares / scores.count
    needed = cases_needed(bar + abs(scores.difference - bar), disagreement, level, bar=bar)
    return needed if needed < NEVER else max(pairs.total, 4 * scores.count)
