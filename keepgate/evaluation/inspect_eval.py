"""A look as an inspect_ai eval: one sample a case, one score a side, and a log for `inspect view`."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict
from itertools import islice, starmap
from pathlib import Path

from inspect_ai import SampleSource, Task, eval_async
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSample
from inspect_ai.model import ChatMessageAssistant, ModelOutput
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import display_type

from keepgate.errors import EvaluationError
from keepgate.evaluation.messages import Comparison
from keepgate.evaluation.pairing import Pairing
from keepgate.records import Case
from keepgate.secrets import redact, redact_all


async def evaluate(pairing: Pairing, comparison: Comparison, logs: Path, at_once: Callable[[], int]) -> str:
    """Run the comparison until the gate has decided. Gives the log's file name."""
    task = Task(
        name="gate",
        dataset=_UntilDecided(pairing, comparison.cases, at_once),
        solver=_every_side(pairing),
        scorer=[_score_of(side) for side in pairing.versions],
        metadata={"versions": pairing.versions, "level": comparison.level},
    )
    # Without this, inspect ignores INSPECT_DISPLAY.
    display_type()
    [log] = await eval_async(
        task,
        model=None,
        log_dir=str(logs),
        max_samples=len(comparison.cases) + 1,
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
        metadata=redact_all(
            {"key": case.key, "id": case.id, "domain": case.domain, "must_pass": case.must_pass}
        ),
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


class _UntilDecided(SampleSource):
    """Hands inspect a case only when there is a place for it, so that an early stop skips none."""

    def __init__(self, pairing: Pairing, cases: list[Case], at_once: Callable[[], int]) -> None:
        self._pairing, self._at_once = pairing, at_once
        self._samples = starmap(_sample, enumerate(cases))
        self._running = 0

    def initial_samples(self) -> list[Sample]:
        return self._more()

    async def sample_complete(self, sample: EvalSample) -> list[Sample]:
        self._running -= 1
        return [] if self._pairing.stopped else self._more()

    def _more(self) -> list[Sample]:
        samples = list(islice(self._samples, max(self._at_once() - self._running, 0)))
        self._running += len(samples)
        return samples
