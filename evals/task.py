"""The released agent on all the example's cases, as an inspect task: `inspect eval evals/task.py`.

This is for looking at answers in `inspect view`. It releases nothing, and keepgate does not need it.
"""

from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Score, Target, accuracy, scorer, stderr
from inspect_ai.solver import Generate, TaskState, solver

from keepgate.cases import load_cases
from keepgate.config.files import read_config
from keepgate.project.settings import read_settings
from keepgate.scoring.text import is_exact
from keepgate.targets.loading import load_target

ROOT = next(folder for folder in Path(__file__).resolve().parents if (folder / "keepgate.yaml").exists())
SETTINGS = read_settings(ROOT / "keepgate.yaml")


@solver
def released_agent():
    config = read_config(ROOT / "agent.yaml")
    target = load_target(SETTINGS.target, SETTINGS.model, SETTINGS.router, ROOT)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        reply = await target(config, state.input_text)
        state.output = ModelOutput.from_content(SETTINGS.target, reply.output)
        state.messages.append(state.output.message)
        state.metadata["retrieved"] = reply.retrieved
        return state

    return solve


@scorer(metrics=[accuracy(), stderr()])
def same_queue():
    async def score(state: TaskState, target: Target) -> Score:
        answer = state.output.completion
        return Score(value=float(is_exact(answer, tuple(target))), answer=answer)

    return score


@task
def support_router() -> Task:
    cases = load_cases([ROOT / path for path in SETTINGS.cases], SETTINGS.columns)
    samples = [
        Sample(case.input, target=list(case.targets), id=case.key, metadata={"domain": case.domain})
        for case in cases.search + cases.sealed
    ]
    # The target calls the project's model itself, so inspect needs none.
    return Task(samples, solver=released_agent(), scorer=same_queue(), model="none")
