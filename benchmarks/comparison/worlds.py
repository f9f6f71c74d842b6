"""The comparison in simulated worlds, where every config's true accuracy is known."""

from __future__ import annotations

import random
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from support import world as simulation
from support.world import FIRST_PROMPT, PROPOSAL_COST, REGIMES, World, new_rule

from comparison import ours
from comparison.results import Results, digest_of
from comparison.rivals import GEPA, KEEP_IF_NO_WORSE, Rival
from comparison.tables import OURS, End, Row, best_sizes, markdown, ratio

SIZES = {KEEP_IF_NO_WORSE: (25, 50, 150), GEPA: (8, 15, 30, 60, 120)}
SIMULATION = digest_of([Path(simulation.__file__)])


@dataclass(frozen=True)
class Setting:
    world: World
    budgets: tuple[int, ...] = (3000,)
    seeds: int = 20


SETTINGS = {
    "young": Setting(REGIMES["young"], budgets=(750, 1500, 3000)),
    "tangled": Setting(REGIMES["tangled"]),
    "mature": Setting(REGIMES["mature"]),
    "spent": Setting(REGIMES["spent"]),
    "small": Setting(World(cases=200, ability=0.1, helpful=0.3, strength=1.5), budgets=(1000,), seeds=10),
    "large": Setting(World(cases=2000, ability=0.5, helpful=0.15, verbose=0.1), budgets=(6000,), seeds=10),
}


class Simulated:
    """A world, as the rivals see it."""

    def __init__(self, world: World) -> None:
        self._world, self._draw = world, random.Random(world.seed)
        self.first, self.cases, self.calls = FIRST_PROMPT, world.cases, 0

    def run(self, config: str, cases: Sequence[int]) -> list[float]:
        self.calls += len(cases)
        return [float(self._world.answer(config, case, self._draw)) for case in cases]

    def propose(self, config: str, failures: list[int]) -> str:
        self.calls += PROPOSAL_COST
        return config + new_rule(self._draw.sample(failures, min(3, len(failures))), self._draw)


def rival_rows(name: str, setting: Setting, seeds: range, results: Results) -> Iterator[Row]:
    worlds = [replace(setting.world, seed=seed) for seed in seeds]
    for rival, sizes in SIZES.items():
        for size in sizes:
            runs = [_rival_ends(rival, size, world, setting.budgets, results) for world in worlds]
            for budget, ends in zip(setting.budgets, zip(*runs, strict=True), strict=True):
                yield Row(name, rival.name, size, budget, ends)


def our_row(name: str, setting: Setting, budget: int, seeds: range, results: Results) -> Row:
    ends = []
    for world in (replace(setting.world, seed=seed) for seed in seeds):
        key = [OURS, ours.source(), SIMULATION, asdict(world), budget]
        run = results.remember(key, partial(_run_keepgate, world, budget))
        ends.append(_end(world, run["config"]["system_prompt"], run["calls"]))
    return Row(name, OURS, None, budget, ends)


def table(rows: Sequence[Row]) -> str:
    best = sorted(best_sizes(rows), key=lambda row: ([r.task for r in rows].index(row.task), row.budget))
    gepa = {(row.task, row.budget): row for row in best if row.method == GEPA.name}
    lines = []
    for row in best:
        times = ratio(row, gepa[row.task, row.budget]) if row.method == OURS else None
        gain, cost, calls = row.mean("gain"), row.mean("cost").value - 1, row.mean("calls").value
        told = f"{gain:+.1f}", f"{times:.2f}" if times else "", row.worse, f"{cost:+.0%}", f"{calls:,.0f}"
        lines.append((row.task, f"{row.budget:,}", row.label, *told))
    header = "World", "Budget", "Method", "True gain", "Times GEPA's", "Ended worse", "Cost a case", "Calls"
    return markdown(header, lines)


def _rival_ends(rival: Rival, size: int, world: World, budgets: Sequence[int], results: Results) -> list[End]:
    key = [rival.name, rival.release, size, SIMULATION, asdict(world), budgets]
    reached = results.remember(key, lambda: rival.search(Simulated(world), size, budgets, world.seed))
    return [_end(world, prompt, calls) for prompt, calls in reached]


def _run_keepgate(world: World, budget: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        simulation.make(folder, world)
        with (folder / "world.py").open("a") as module:
            module.write("\npropose.calls = PROPOSAL_COST\n")
        run = ours.run(folder, budget)
        charged = (folder / "calls.log").stat().st_size
    if not run["calls"] == charged <= budget:
        raise RuntimeError(f"{world} charged {charged} calls of {budget}; keepgate counted {run['calls']}.")
    return run


def _end(world: World, prompt: str, calls: int) -> End:
    accuracy, first = (100 * world.accuracy(text) for text in (prompt, FIRST_PROMPT))
    return End(accuracy, accuracy - first, world.cost(prompt) / world.cost(FIRST_PROMPT), calls)
