"""How often the gate releases, and after how many cases, on simulated candidates whose truth is known.

python benchmarks/gate_errors.py [--looks 1000] [--only TEXT]
"""

from __future__ import annotations

import argparse
import math
import random
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import mean

from keepgate.gate import Judgement, Look, Row, Rules, level_of, prospect
from keepgate.gate.signs import sign_test
from keepgate.records import Case, Outcome

LEVEL = level_of(1)
Scores = Callable[[random.Random], tuple[float, float]]


@dataclass(frozen=True)
class Scenario:
    name: str
    gain: float = 0.0
    disagreement: float = 1 / 3
    total: int = 240
    cost: float = 1.0
    """The candidate's, as a multiple of the released version's."""
    graded: Scores | None = None
    """Draws the candidate's and the released score; their true difference is `gain`."""
    noisy: bool = False
    """Both sides have noisy costs and times, slow calls, 5% refusals and 12 domains."""
    refusals: float = 0.05
    slow: float = 0.0
    """The share of the candidate's calls that take ten times as long."""
    collapse: bool = False
    """The candidate fails every case of a domain that has 5% of the cases."""
    unscored: float = 0.0
    """On each side."""
    hides: float = 0.0
    """The share of the candidate's wrong answers that go unscored."""

    def scores(self, draw: random.Random) -> tuple[float, float]:
        if self.graded:
            return self.graded(draw)
        luck = draw.random()
        if luck < self.disagreement:
            return (1, 0) if luck < (self.disagreement + self.gain) / 2 else (0, 1)
        return (1, 1) if draw.random() < 0.75 else (0, 0)

    def outcome(self, draw: random.Random, score: float, *, candidate: bool) -> Outcome:
        if draw.random() < self.unscored + (self.hides if candidate and not score else 0):
            return Outcome("unscored")
        cost = self.cost if candidate else 1.0
        if not self.noisy:
            return Outcome("ok", score, cost=cost)
        slow = draw.random() < 0.002 + (self.slow if candidate else 0)
        return Outcome(
            "ok",
            score,
            cost=cost * draw.lognormvariate(0, 0.3),
            seconds=draw.lognormvariate(0, 0.25) * (10 if slow else 1),
            refused=float(draw.random() < (self.refusals if candidate else 0.05)),
        )

    def rows(self, seed: int) -> list[Row]:
        draw, rows = random.Random(f"{self.name} {seed}"), []
        for number in range(self.total):
            ours, theirs = self.scores(draw)
            domain = ("small" if number % 20 == 0 else f"large {number % 11}") if self.noisy else None
            if self.collapse and domain == "small":
                ours, theirs = 0, 1
            sides = self.outcome(draw, ours, candidate=True), self.outcome(draw, theirs, candidate=False)
            rows.append(Row(Case(str(number), "", "", "sealed", domain=domain), *sides))
        draw.shuffle(rows)
        return rows


def judge(rows: list[Row]) -> Judgement:
    domains = Counter(row.case.domain for row in rows if row.case.domain)
    look = Look(len(rows), LEVEL, Rules(), domains=domains)
    for row in rows:
        look.add(row)
        if look.decided:
            break
    return look.judgement()


def passes_at_the_end(rows: list[Row]) -> bool:
    """The exact sign test on all cases at once."""
    signs = Counter((row.candidate.score or 0) - (row.released.score or 0) for row in rows)
    return sign_test(signs[1], signs[-1]) <= LEVEL


def skewed(draw: random.Random) -> tuple[float, float]:
    return (0.0, 0.95) if draw.random() < 0.05 else (0.55, 0.5)


def mostly_pass_fail(draw: random.Random) -> tuple[float, float]:
    return draw.choices([(1, 0), (0, 1), (0.1, 1), (1, 1)], [0.168, 0.15, 0.02, 0.662])[0]


def bell(gain: float) -> Scores:
    return lambda draw: (draw.betavariate(6 + 12 * gain, 6 - 12 * gain), draw.betavariate(6, 6))


NOISE = [
    Scenario("no gain"),
    Scenario("no gain, 30 cases", total=30),
    Scenario("no gain, 1,000 cases", total=1000),
    Scenario("no gain, 5% disagree", disagreement=0.05),
    Scenario("no gain, noisy cost and latency", noisy=True),
    Scenario("the same answers, noisy cost and latency", disagreement=0, noisy=True),
    Scenario("no gain, graded", graded=bell(0)),
    Scenario("no gain, graded and skewed", graded=skewed),
    Scenario("no gain, graded and skewed, 20 cases", graded=skewed, total=20),
    Scenario("no gain, 2% of scores graded", graded=mostly_pass_fail),
    Scenario("no gain, half its wrong answers unscored", hides=0.5),
    Scenario("no gain, a fifth unscored on each side", unscored=0.2),
    Scenario("-2.01 at -40% cost", -0.0201, cost=0.6),
    Scenario("-2.01 at -40% cost, 30 cases", -0.0201, cost=0.6, total=30),
    Scenario("-2.01 at -40% cost, 5% disagree", -0.0201, 0.05, cost=0.6),
    Scenario("-2.01 at -40% cost, none fixed", -0.0201, 0.0201, cost=0.6),
]
GAINS = [
    *(Scenario(f"{100 * gain:+.0f}", gain) for gain in (-0.1, 0.06, 0.1, 0.2)),
    Scenario("+50, 60% disagree", 0.5, 0.6),
    Scenario("+6, 1,000 cases", 0.06, total=1000),
    Scenario("+5, graded", 0.05, graded=bell(0.05)),
    Scenario("+20, graded", 0.2, graded=bell(0.2)),
    Scenario("+20, a fifth unscored on each side", 0.2, unscored=0.2),
    Scenario("the same answers at -40% cost", disagreement=0, cost=0.6),
    Scenario("no gain at -40% cost, 1% disagree", disagreement=0.01, cost=0.6),
    Scenario("no gain at -40% cost, 2% disagree, 600 cases", disagreement=0.02, cost=0.6, total=600),
    Scenario("+6 at -40% cost", 0.06, cost=0.6),
    Scenario("+3 at +40% cost", 0.03, cost=1.4),
    Scenario("+30 at +100% cost", 0.3, 0.4, cost=2),
]
LARGE = Scenario("+50, harmless", 0.5, 0.6, noisy=True)
GUARDED = [
    Scenario("+10, harmless", 0.1, noisy=True),
    Scenario("+20, harmless", 0.2, noisy=True),
    LARGE,
    replace(LARGE, name="+50, refusals from 5% to 30%", refusals=0.3),
    replace(LARGE, name="+50, a domain of 12 cases collapses", collapse=True),
    replace(LARGE, name="+50, 5% of calls ten times slower", slow=0.05),
    Scenario("+20, 5% of calls ten times slower", 0.2, noisy=True, slow=0.05),
]


def measure(scenario: Scenario, looks: int) -> tuple[str, float]:
    """A table row, and the CPU seconds that the gate took for a case."""
    judgements, at_the_end, seconds = [], 0, 0.0
    for seed in range(looks):
        rows = scenario.rows(seed)
        started = time.process_time()
        judgements.append(judge(rows))
        seconds += time.process_time() - started
        at_the_end += passes_at_the_end(rows)
    plain = not (scenario.graded or scenario.noisy or scenario.unscored or scenario.hides)
    forecast = prospect(scenario.gain, 0, scenario.disagreement, scenario.cost - 1, len(rows), LEVEL, Rules())
    verdicts = Counter(judgement.verdict for judgement in judgements)
    too_high = sum(j.gain is not None and j.gain.low > scenario.gain for j in judgements)
    cases = mean(judgement.cases for judgement in judgements)
    cells = [
        scenario.name,
        f"{verdicts['released'] / looks:.1%}",
        f"{verdicts['rejected'] / looks:.1%}",
        f"{cases:.0f}",
        "" if scenario.collapse or scenario.hides else f"{too_high / looks:.1%}",
        f"{at_the_end / looks:.1%}" if plain and scenario.cost == 1 else "",
        f"{forecast:.1%}" if plain else "",
    ]
    return f"| {' | '.join(cells)} |", seconds / looks / cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--looks", type=int, default=1000)
    parser.add_argument("--only", default="", help="run the scenarios whose name holds this text")
    arguments = parser.parse_args()
    print("| Candidate | Released | Rejected | Mean cases | Bound too high | One test | `prospect` |")
    print("|---" * 7 + "|")
    slowest = 0.0
    for scenario in (*NOISE, *GAINS, *GUARDED):
        if arguments.only in scenario.name:
            line, seconds = measure(scenario, arguments.looks)
            slowest = max(slowest, seconds)
            print(line, flush=True)
    print(f"\nStandard error of a rate near 3%: {math.sqrt(0.03 * 0.97 / arguments.looks):.1%}.")
    print(f"CPU time a case in the slowest scenario: {1000 * slowest:.2f} ms.")


if __name__ == "__main__":
    main()
