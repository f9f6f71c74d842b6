"""A look as an inspect_ai eval: one sample a case, one score a side, and a log for `inspect view`."""

from __future__ import annotations

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from inspect_ai import Task, eval_async
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant, ModelOutput
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import EarlyStop, display_type

from keepgate.errors import EvaluationError
from keepgate.evaluation.messages import Comparison
from keepgate.evaluation.pairing import Pairing
from keepgate.records import Case
from keepgate.secrets import redact


async def evaluate(pairing: Pairing, comparison: Comparison, logs: Path, at_once: int) -> str:
    """Run the comparison until the gate has decided. Gives the log's file name."""
    task = Task(
        name="gate",
        dataset=[_sample(index, case) for index, case in enumerate(comparison.cases)],
        solver=_every_side(pairing),
        scorer=[_score_of(side) for side in pairing.versions],
        early_stopping=_UntilDecided(pairing),
        metadata={"versions": pairing.versions, "level": comparison.level},
    )
    # Without this, inspect ignores INSPECT_DISPLAY.
    display_type()
    [log] = await eval_async(
        task,
        model=None,
        log_dir=str(logs),
        max_samples=at_once,
        log_realtime=False,
        log_buffer=500,
        ctl_server=False,
        log_level="error",
    )
    if log.status != "success":
        raise EvaluationError(f"The eval failed: {log.error.message if log.error else log.status}")
    return Path(log.location).name


def _sample(index: int, case: Case) -> Sample:
    return Sample(
        id=index + 1,
        input=redact(case.input),
        target=[redact(target) for target in case.targets],
        metadata={"key": case.key, "id": case.id, "domain": case.domain, "must_pass": case.must_pass},
    )


def _every_side(pairing: Pairing) -> Solver:
    @solver(name="every_side")
    def build() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            for side, outcome in (await pairing.run(int(state.sample_id) - 1) or {}).items():
                state.metadata[side] = asdict(outcome)
                if side == "candidate":
                    state.output = ModelOutput.from_content(pairing.versions[side], outcome.output)
                    state.messages.append(ChatMessageAssistant(content=outcome.output))
            return state

        return solve

    return build()


def _score_of(side: str) -> Scorer:
    @scorer(metrics=[mean(), stderr()], name=side)
    def build() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score | None:
            if (outcome := state.metadata.get(side)) is None:
                return None
            value = {"ok": outcome["score"], "crashed": 0.0}.get(outcome["status"], math.nan)
            return Score(value=value, answer=outcome["output"], explanation=outcome["error"])

        return score

    return build()


class _UntilDecided:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing

    async def start_task(self, task: Any, samples: Any, epochs: int) -> str:
        return "keepgate"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        return EarlyStop(id=id, epoch=epoch) if self._pairing.stopped else None

    async def complete_sample(self, id: str | int, epoch: int, scores: Any) -> None:
        return None

    async def complete_task(self) -> dict[str, Any]:
        return {}
