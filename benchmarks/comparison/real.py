"""The comparison on the local model and public data."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from json import loads
from pathlib import Path
from typing import Any

from comparison import ours
from comparison.results import Results, digest_of
from comparison.rivals import GEPA
from comparison.routing import VOTERS, Router, Routing
from comparison.tables import OURS, End, Row, markdown
from comparison.tasks import DRAFT, OUT_OF_SCOPE, Task, write_project
from keepgate.records import Config

SEEDS = 5
HELD_OUT = 150
GEPA_SIZES = (20,)
BUDGETS = (150, 300, 600)


class Comparison:
    def __init__(self, task: Task, seeds: range, results: Results, scratch: Path) -> None:
        self._task, self._seeds, self._results = task, seeds, results
        write_project(scratch, task, seed=0)
        self._digest = digest_of(sorted(file for file in scratch.rglob("*") if file.is_file()))
        self._router = Router(scratch, results)
        self._held_out = task.held_out[:HELD_OUT]
        self._first = self._router.score(DRAFT, self._held_out)

    def baselines(self) -> Iterator[Row]:
        accuracy, tokens = self._first
        yield Row(self._task.name, "First draft", None, 0, [End(accuracy, 0, tokens, 0)])
        # The vote can say "out of scope" only by a cutoff: the lowest that the policy permits.
        fallback = (0.55, OUT_OF_SCOPE) if self._task.labels else ()
        voted = self._router.vote(self._held_out, *fallback)
        yield Row(self._task.name, f"Vote of {VOTERS}", None, 0, [End(voted, voted - accuracy, 0, 0)])

    def rival_rows(self) -> Iterator[Row]:
        for size in GEPA_SIZES:
            runs = [self._gepa_ends(size, seed) for seed in self._seeds]
            for budget, ends in zip(BUDGETS, zip(*runs, strict=True), strict=True):
                yield Row(self._task.name, GEPA.name, size, budget, ends)

    def our_row(self, budget: int) -> Row:
        ends = []
        for seed in self._seeds:
            key = [OURS, ours.source(), self._digest, seed, budget]
            run = self._results.remember(key, partial(self._run_keepgate, seed, budget))
            ends.append(self._end(run["config"], run["calls"]))
        return Row(self._task.name, OURS, None, budget, ends)

    def _gepa_ends(self, size: int, seed: int) -> list[End]:
        problem = Routing(self._router, self._task.cases(seed), seed)
        key = [GEPA.name, GEPA.release, size, self._digest, seed, BUDGETS]
        reached = self._results.remember(key, partial(GEPA.search, problem, size, BUDGETS, seed))
        return [self._end(loads(config), calls) for config, calls in reached]

    def _run_keepgate(self, seed: int, budget: int) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            write_project(Path(folder), self._task, seed)
            return ours.run(Path(folder), budget)

    def _end(self, config: Config, calls: int) -> End:
        accuracy, tokens = self._router.score(config, self._held_out)
        return End(accuracy, accuracy - self._first[0], tokens, calls)


def table(rows: Sequence[Row]) -> str:
    lines = []
    for row in rows:
        accuracy, tokens, calls = (row.mean(field) for field in ("accuracy", "cost", "calls"))
        if row.budget:
            told = str(row.budget), f"{accuracy:.1f}", f"{tokens:.0f}", row.worse, f"{calls.value:.0f}"
        else:
            told = "", f"{accuracy.value:.1f}", f"{tokens.value:.0f}", "", ""
        lines.append((row.task, row.label, *told))
    return markdown(("Data", "Method", "Budget", "Accuracy", "Tokens a case", "Ended worse", "Calls"), lines)
