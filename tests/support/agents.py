"""Simulated agents as the search sees them: edits by id, cases by number, and a truth that is known."""

import math
import random
from dataclasses import dataclass, replace
from functools import cache

from support.world import FIRST_PROMPT, NORMAL, PROPOSAL_COST, World, new_rule

from keepgate.search import Entry


class Lines:
    """The agent of world.py: many small effects, noisy answers. An edit's id is its line."""

    charge = PROPOSAL_COST

    def __init__(self, world):
        self.world, self.cases = world, world.cases
        self.draw, self.ideas = random.Random(world.seed), random.Random(-world.seed - 1)

    def propose(self, best, failures):
        if not failures:
            return []
        line = new_rule([int(case) for case in failures[:3]], self.ideas)
        return [Entry(line, line, len(line), None, frozenset(failures))]

    def run(self, mixture, case):
        prompt = FIRST_PROMPT + "".join(mixture)
        return float(self.world.answer(prompt, case, self.draw)), self.world.cost(prompt)

    def truth(self, mixture):
        prompt = FIRST_PROMPT + "".join(mixture)
        return self.world.accuracy(prompt), self.world.cost(prompt)


@dataclass(frozen=True)
class Shape:
    seed: int = 0
    cases: int = 400
    mistuned: float = 2.2  # what the draft loses to its worst parameter, in standard deviations
    ceiling: float = 1.3
    neglected: float = 0.25  # share of cases that fail until any exemplar of their kind is shown
    graded: bool = False


class Router:
    """Like a small model that routes: a few large effects among many of nothing, and fixed answers.

    Three parameters have six levels each. One matters much and one a little, both smoothly, and the
    second also sets the cost. Exemplars of the neglected kind are redundant, and all cost tokens.
    """

    charge = 0
    LEVELS = 6

    def __init__(self, shape):
        self.shape, self.cases = shape, shape.cases
        hashes = World(seed=shape.seed)
        self.uniform, self.normal = cache(hashes.uniform), cache(hashes.normal)
        self.draft = {"cutoff": 5, "top_k": 2, "idle": 0}
        self.peak = {"cutoff": 0.5 + 2.5 * self.uniform("peak"), "top_k": 5 * self.uniform("top_k")}
        self.asked = 0

    def propose(self, best, failures):
        self.asked += 1
        if self.asked == 1:
            levels = [(name, n) for name in self.draft for n in range(self.LEVELS) if n != self.draft[name]]
            return [Entry(f"{name}={n}", name, 0, float(n)) for name, n in levels]
        if not failures:
            return []
        name = f"line={self.asked}" if self.asked % 2 else f"exemplar={failures[0]}"
        return [Entry(name, name, 60, None, frozenset(failures))]

    def neglected(self, case):
        return self.uniform("kind", case) < self.shape.neglected

    def margins(self, mixture):
        """For ordinary and neglected cases, then the cost."""
        edits = [(name, int(n)) for name, n in (edit.split("=") for edit in mixture)]
        level = self.draft | dict(edits)
        shown = [case for name, case in edits if name == "exemplar"]
        lines = [n for name, n in edits if name == "line"]
        off = (level["cutoff"] - self.peak["cutoff"]) / (self.draft["cutoff"] - self.peak["cutoff"])
        shared = self.shape.ceiling - 0.02 * (level["top_k"] - self.peak["top_k"]) ** 2
        shared += sum(0.05 * self.normal("line", n) - 0.02 for n in lines) - 0.04 * len(shown)
        taught = any(self.neglected(case) for case in shown)
        cost = 1 + 0.1 * (level["top_k"] - 2) + 0.2 * len(shown) + 0.1 * len(lines)
        return shared - self.shape.mistuned * min(off**2, 1.3), shared - (0.2 if taught else 4), cost

    def run(self, mixture, case):
        *margins, cost = self.margins(mixture)
        luck = sum(self.normal("luck", edit, case) for edit in mixture if not edit.startswith("idle"))
        margin = margins[self.neglected(case)] - self.normal("difficulty", case) + 0.12 * luck
        score = NORMAL.cdf(margin) if self.shape.graded else float(margin > 0)
        return score, cost * (0.7 + 0.6 * self.uniform("length", case))

    def truth(self, mixture):
        ordinary, neglected, cost = self.margins(mixture)
        lucky = sum(not edit.startswith("idle") for edit in mixture)
        spread = math.sqrt(1 + self.shape.graded + 0.12**2 * lucky)
        share = self.shape.neglected
        return (1 - share) * NORMAL.cdf(ordinary / spread) + share * NORMAL.cdf(neglected / spread), cost


@dataclass(frozen=True)
class Gaps:
    seed: int = 0
    cases: int = 110
    labels: int = 8
    known: int = 3
    breaking: float = 0.0  # share of exemplars that break every answer


class Labels:
    """Gets a label right only once it has an exemplar of it, and any one will do. Answers are fixed."""

    charge = 0

    def __init__(self, gaps):
        self.gaps, self.cases, self.uniform = gaps, gaps.cases, cache(World(seed=gaps.seed).uniform)

    def label(self, case):
        return int(self.uniform("label", int(case)) * self.gaps.labels)

    def propose(self, best, failures):
        return [Entry(case, case, 60, None, frozenset([case])) for case in failures[:1]]

    def known(self, mixture):
        if any(self.uniform("breaks", edit) < self.gaps.breaking for edit in mixture):
            return set()
        return {*range(self.gaps.known), *map(self.label, mixture)}

    def run(self, mixture, case):
        right = self.label(case) in self.known(mixture) and self.uniform("hopeless", case) > 0.1
        return float(right), 1 + 0.05 * len(mixture)

    def truth(self, mixture):
        return 0.9 * len(self.known(mixture)) / self.gaps.labels, 1 + 0.05 * len(mixture)


SHAPES = {
    "labels": Gaps(),
    "labels-brittle": Gaps(cases=400, labels=20, known=10, breaking=0.2),
    "router": Shape(),
    "router-near": Shape(mistuned=0.9, neglected=0.0, ceiling=1.0),
    "router-graded": Shape(graded=True),
    "router-done": Shape(mistuned=0.0, neglected=0.0, ceiling=1.8),
}


def agent_for(settings, seed, **changes):
    settings = replace(settings, seed=seed, **changes)
    return {World: Lines, Shape: Router, Gaps: Labels}[type(settings)](settings)
