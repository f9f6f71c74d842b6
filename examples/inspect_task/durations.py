"""An ordinary inspect_ai task. `inspect eval durations.py` runs it as it is."""

from inspect_ai import Task, task
from inspect_ai.dataset import csv_dataset
from inspect_ai.scorer import match
from inspect_ai.solver import generate, system_message


@task
def minutes() -> Task:
    return Task(
        dataset=csv_dataset("evals/durations.csv"),
        solver=[system_message("Convert the duration to minutes."), generate()],
        scorer=match("exact"),
    )
