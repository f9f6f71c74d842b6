"""The methods that keepgate is compared with. Each reads its result at several budgets off one run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from types import SimpleNamespace
from typing import Any, Protocol

import gepa
from gepa.core.adapter import EvaluationBatch


class Problem(Protocol):
    """An agent and a proposer that count what they spend. A config is text, and a case a number."""

    first: str
    cases: int
    calls: int

    def run(self, config: str, cases: Sequence[int]) -> list[float]: ...

    def propose(self, config: str, failures: list[int]) -> str: ...


Reached = tuple[str, int]
"""A config, and the calls spent by then. A rival may finish the step that crosses its budget."""


@dataclass(frozen=True)
class Rival:
    name: str
    release: str
    search: Callable[[Problem, int, Sequence[int], int], list[Reached]]
    """From a problem, the number of cases that it judges on, rising budgets and a seed."""


def keep_if_no_worse(problem: Problem, size: int, budgets: Sequence[int], seed: int) -> list[Reached]:
    config, scores = problem.first, problem.run(problem.first, range(size))
    reached = []
    for budget in budgets:
        while problem.calls < budget:
            trial = problem.propose(config, [case for case, score in enumerate(scores) if not score])
            if sum(after := problem.run(trial, range(size))) >= sum(scores):
                config, scores = trial, after
        reached.append((config, problem.calls))
    return reached


def with_gepa(problem: Problem, size: int, budgets: Sequence[int], seed: int) -> list[Reached]:
    """`gepa.optimize` with its defaults, and the problem's proposer in place of its reflection."""
    reached: list[Reached] = []

    def evaluate(batch: list[int], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        scores = problem.run(candidate["config"], batch)
        return EvaluationBatch(scores, scores, trajectories=list(zip(batch, scores, strict=True)))

    def failures(candidate: Any, result: Any, components: Any) -> Any:
        return {"config": [{"case": case} for case, score in result.trajectories if not score]}

    def propose(candidate: dict[str, str], shown: Any, components: Any, **_: Any) -> dict[str, str]:
        return {"config": problem.propose(candidate["config"], [row["case"] for row in shown["config"]])}

    def stop(state: Any) -> bool:
        while len(reached) < len(budgets) and problem.calls >= budgets[len(reached)]:
            # The rule of GEPAResult.best_candidate.
            scores = state.program_full_scores_val_set
            reached.append((state.program_candidates[scores.index(max(scores))]["config"], problem.calls))
        return len(reached) == len(budgets)

    result = gepa.optimize(
        {"config": problem.first},
        trainset=list(range(size, problem.cases)),
        valset=list(range(size)),
        adapter=SimpleNamespace(evaluate=evaluate, make_reflective_dataset=failures, propose_new_texts=None),
        custom_candidate_proposer=propose,
        stop_callbacks=stop,
        logger=SimpleNamespace(log=lambda *_: None),
        seed=seed,
    )
    assert result.best_candidate["config"] == reached[-1][0], "GEPA now picks its result by another rule"
    return reached


GEPA = Rival("GEPA", version("gepa"), with_gepa)
KEEP_IF_NO_WORSE = Rival("Keep if no worse", "1", keep_if_no_worse)
