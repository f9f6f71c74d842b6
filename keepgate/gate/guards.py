"""The guards. Each is a function of a comparison and the phase of the look; add yours to GUARDS."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist

from keepgate.gate.judgement import Guard, Status
from keepgate.gate.pairs import Pairs
from keepgate.gate.rules import cost_allowance, latency_allowance
from keepgate.gate.signs import at_most, sign_test
from keepgate.gate.sums import DUST, Sums

MISS = 0.05
"""The chance of overlooking harm that an early release accepts."""
CLEAR_Z = NormalDist().inv_cdf(1 - MISS)
GROSS_RISE = 0.15
"""A rise in a rate that an early release has to rule out."""
TAIL_NOISE = 2
"""Slow calls are few, so their guard takes this many times the usual risk of a false objection."""
FEWEST_COSTS = 16
SMALLEST_DOMAIN = 6
"""No smaller domain can fall clearly."""


@dataclass(frozen=True, slots=True)
class Phase:
    last: bool
    noise: float
    """The chance that noise alone raises one guard's objection."""

    @property
    def z(self) -> float:
        return -NormalDist().inv_cdf(self.noise)

    def status(self, *, objects: bool, doubt: bool, early: bool = False) -> Status:
        if objects:
            return "objects"
        if self.last or not (doubt or early):
            return "ok"
        return "undecided" if doubt else "too early"


# Guards are asked after every case, so an objection before the end needs much more evidence.
RUNNING, LAST = Phase(last=False, noise=0.0005), Phase(last=True, noise=0.02)


def unmeasured(name: str, sums: Sums, phase: Phase) -> Guard | None:
    """Objects to a measurement that disappears. Gaps that strike both sides alike are let through."""
    if sums.lost > sums.found + 3 * math.sqrt(2 * sums.found):
        objects = phase.last or sign_test(sums.lost, sums.found) <= phase.noise
        note = f"missing or not a number on the candidate in {sums.lost} of {sums.lost + sums.count} cases"
        return Guard(name, phase.status(objects=objects, doubt=True), note=note)
    return None if sums.count else Guard(name, "not measured")


def gains(pairs: Pairs, phase: Phase) -> tuple[float, float]:
    """The gain that is proven, and the most that the rest of the look could prove."""
    proven, scores = pairs.quality.gain.low, pairs.quality.scores
    return proven, proven if phase.last else max(proven, scores.difference + 2.5 * scores.error)


def cost(pairs: Pairs, phase: Phase) -> Guard:
    name, sums = pairs.spend
    if guard := unmeasured(name, sums, phase):
        return guard
    allowed, at_best = (cost_allowance(gain, pairs.rules) + DUST for gain in gains(pairs, phase))
    few = sums.count < FEWEST_COSTS
    status = phase.status(
        objects=sums.rise(phase.z)[0] > at_best and (phase.last or not few),
        doubt=sums.rise(CLEAR_Z)[1] > allowed,
        early=few,
    )
    baseline, candidate = sums.means
    rise = f"{candidate / baseline - 1:+.0%} a case" if baseline else f"{candidate:.3g} a case, from nothing"
    note = f"{rise}, and the proven gain allows {allowed:+.0%}"
    return Guard(name, status, baseline, candidate, baseline * (1 + allowed), note)


def latency_limit(pairs: Pairs, seconds: float, gain: float) -> float:
    return seconds + max(seconds * latency_allowance(gain, pairs.rules), pairs.rules.latency_floor)


def latency(name: str, status: Status, baseline: float, candidate: float, limit: float) -> Guard:
    note = f"{candidate:.3f} s against {baseline:.3f} s, and the limit is {limit:.3f} s"
    return Guard(name, status, baseline, candidate, limit, note)


def latency_p50(pairs: Pairs, phase: Phase) -> Guard:
    timings = pairs.timings
    if guard := unmeasured("latency_p50", timings.sums, phase):
        return guard
    proven, at_best = gains(pairs, phase)
    baseline, candidate = timings.at(0.5)
    limit = latency_limit(pairs, baseline, proven)
    clearly = timings.rise(phase.z)[0] > latency_allowance(at_best, pairs.rules)
    status = phase.status(objects=candidate > limit and clearly, doubt=candidate > limit)
    return latency("latency_p50", status, baseline, candidate, limit)


def latency_p99(pairs: Pairs, phase: Phase) -> Guard:
    """One slow call sets the p99 of a small sample, so this counts the calls beyond the limit."""
    timings = pairs.timings
    if not timings.baseline:
        return Guard("latency_p99", "not measured")
    baseline, candidate = timings.at(0.99)
    # Nor may one slow call of the baseline set a limit that hides the candidate's tail.
    usual = min(baseline, timings.baseline[-2:][0])
    limit, at_best = (latency_limit(pairs, usual, gain) for gain in gains(pairs, phase))
    theirs, ours = timings.slower_than(at_best)
    objects = candidate > at_best and sign_test(ours, theirs) <= TAIL_NOISE * phase.noise
    theirs, ours = timings.slower_than(limit)
    # The chance of so few slow calls if the candidate had a slow tail.
    chance = at_most(ours, len(timings.baseline), pairs.rules.rare_share)
    status = phase.status(
        objects=objects,
        doubt=ours > theirs and chance > MISS / 3,
        early=timings.running and chance > MISS,
    )
    return latency("latency_p99", status, usual, candidate, limit)


def rate(name: str, sums: Sums, tolerance: float, harm: int, phase: Phase) -> Guard:
    """`harm` is 1 where a rise is bad and -1 where a fall is."""
    if guard := unmeasured(name, sums, phase):
        return guard
    worse, better = (sums.rises, sums.falls)[::harm]
    change, chance = harm * sums.difference, sign_test(worse, better)
    beyond = change > tolerance + DUST
    status = phase.status(
        objects=beyond and change - phase.z * sums.error > 0 and chance <= phase.noise,
        doubt=beyond and change + CLEAR_Z * sums.error > tolerance + GROSS_RISE / 2,
        early=change + CLEAR_Z * sums.error > tolerance + GROSS_RISE,
    )
    baseline, candidate = sums.means
    limit = baseline + harm * tolerance
    note = f"{candidate:.1%} against {baseline:.1%}, and the limit is {limit:.1%}"
    return Guard(name, status, baseline, candidate, limit, note)


def refusals(pairs: Pairs, phase: Phase) -> Guard:
    return rate("refusal_rate", pairs.measures["refused"], pairs.rules.refusal_rise, 1, phase)


def hallucinations(pairs: Pairs, phase: Phase) -> Guard:
    sums = pairs.measures["hallucinated"]
    return rate("hallucination_rate", sums, pairs.rules.hallucination_rise, 1, phase)


def precision(pairs: Pairs, phase: Phase) -> Guard:
    return rate("retrieval_precision", pairs.measures["precision"], pairs.rules.precision_fall, -1, phase)


def domains(pairs: Pairs, phase: Phase) -> Guard:
    """Reports the domain that fell most clearly. The domains share one chance of a false objection."""
    if not pairs.domains and not pairs.domain_sizes:
        return Guard("domain", "not measured")
    tolerance = pairs.rules.domain_fall
    large = {name: sums for name, sums in pairs.domains.items() if can_fall(pairs, name)}
    fallen = {name: sums for name, sums in large.items() if sums.difference < -tolerance}
    early = domain_unseen(pairs)
    if not fallen:
        return Guard("domain", phase.status(objects=False, doubt=False, early=early))
    chance, name = min((sign_test(sums.falls, sums.rises), name) for name, sums in fallen.items())
    # A domain with few disagreements cannot object, so it takes no share (Tarone's correction).
    tested = sum(sums.rises + sums.falls >= SMALLEST_DOMAIN for sums in large.values())
    halved = any(sums.candidate < sums.baseline / 2 for sums in fallen.values())
    objects = chance * max(tested, 1) <= phase.noise
    status = phase.status(objects=objects, doubt=halved or chance <= 0.15, early=early)
    baseline, candidate = fallen[name].means
    note = f"{name!r} fell from {baseline:.0%} to {candidate:.0%} on {fallen[name].count} cases"
    return Guard("domain", status, baseline, candidate, baseline - tolerance, note)


def can_fall(pairs: Pairs, name: str) -> bool:
    if pairs.domain_sizes is not None:
        return pairs.domain_sizes.get(name, 0) >= SMALLEST_DOMAIN
    return pairs.domains[name].count * pairs.total / pairs.quality.seen >= SMALLEST_DOMAIN


def domain_unseen(pairs: Pairs) -> bool:
    """Whether a domain could have collapsed without a sign so far."""
    if pairs.domain_sizes is None:
        unmet = at_most(0, pairs.quality.seen, pairs.rules.rare_share) > MISS
        names = [name for name in pairs.domains if can_fall(pairs, name)]
    else:
        least = max(SMALLEST_DOMAIN, pairs.rules.rare_share * pairs.total / 2)
        unmet, names = False, [name for name, size in pairs.domain_sizes.items() if size >= least]
    met = (pairs.domains.get(name, Sums()) for name in names)
    return unmet or any(sums.candidate < 1 and sums.count < 4 for sums in met)


def drift(pairs: Pairs, phase: Phase, *, better: bool) -> Guard:
    """Quality against the anchor. Savings get no benefit of the doubt, or small losses would add up."""
    scores = pairs.quality.scores
    if not scores.count:
        return Guard("quality", "undecided", note="no case could be compared")
    room = scores.difference + pairs.rules.margin + DUST
    status = phase.status(
        objects=room + phase.z * scores.error < 0 or (phase.last and not better and room < 0),
        doubt=room < (0 if better else CLEAR_Z * scores.error),
    )
    baseline, candidate = scores.means
    limit = baseline - pairs.rules.margin
    note = f"{candidate:.1%} against {baseline:.1%}, and the limit is {limit:.1%}"
    return Guard("quality", status, baseline, candidate, limit, note)


GUARDS: tuple[Callable[[Pairs, Phase], Guard], ...] = (
    cost,
    latency_p50,
    latency_p99,
    refusals,
    hallucinations,
    precision,
    domains,
)


def inspect(released: Pairs, anchor: Pairs | None, phase: Phase) -> tuple[Guard, ...]:
    guards = [guard(released, phase) for guard in GUARDS]
    if anchor:
        held = [guard(anchor, phase) for guard in GUARDS]
        held.append(drift(anchor, phase, better=released.quality.gain.low > 0))
        guards += (replace(guard, against=anchor.against) for guard in held)
    return tuple(guards)
