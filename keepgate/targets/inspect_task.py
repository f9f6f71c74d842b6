"""An existing inspect_ai task, as the source of cases and samples. `inspect_solver` runs it."""

from __future__ import annotations

import contextlib
import copy
import functools
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ChatMessageUser, ModelName
from inspect_ai.scorer import Target
from inspect_ai.solver import TaskState

from keepgate.errors import SetupError
from keepgate.targets.calling import failure_of, load_object
from keepgate.targets.loading import inspect_kind

_FROM_METADATA = ("domain", "must_pass", "relevant", "context")


def cases_of(spec: str, root: Path) -> list[dict[str, Any]]:
    """The task's samples, as the rows of a case file. This runs the user's code."""
    sys.path.insert(0, str(root.resolve()))
    try:
        with contextlib.chdir(root):
            samples = samples_of(spec)
    finally:
        sys.path.remove(str(root.resolve()))
    return [_row(text, sample) for text, sample in samples.items()]


def _row(text: str, sample: Sample) -> dict[str, Any]:
    metadata = sample.metadata or {}
    row = {"input": text, "target": sample.target, "id": None if sample.id is None else str(sample.id)}
    return row | {name: metadata[name] for name in _FROM_METADATA if name in metadata}


def task_of(spec: str) -> Task:
    found = load_object(spec, "task")
    if inspect_kind(found) != "task":
        raise SetupError(f"{spec!r} is not an inspect_ai task. Name a Task, or a function with @task.")
    return found if isinstance(found, Task) else _made(found, spec)


@functools.cache
def _made(factory: Any, spec: str) -> Task:
    """Once, so that the target, the scorer and the cases see the same samples."""
    try:
        task: Task = factory()
    except Exception as error:
        raise SetupError(f"task {spec!r}: calling it without arguments failed{failure_of(error)}") from error
    return task


def samples_of(spec: str) -> Mapping[str, Sample]:
    """By the text that stands for each sample as a case's input."""
    samples: dict[str, Sample] = {}
    for number, sample in enumerate(task_of(spec).dataset, 1):
        first = samples.setdefault(_text(sample, f"task {spec!r}, sample {number}"), sample)
        if first.target != sample.target:
            raise SetupError(
                f"task {spec!r}: sample {number} has the input of an earlier one and another target. "
                "A case is known by its input, so put what tells them apart into the input."
            )
    return samples


def _text(sample: Sample, where: str) -> str:
    if isinstance(sample.input, str):
        lines = [sample.input]
    else:
        if any(part.type != "text" for message in sample.input for part in message.content_list):
            raise SetupError(f"{where} holds an image or other media. Cases are text: filter it out.")
        said = [message for message in sample.input if message.role != "system"]
        lines = [message.text if len(said) == 1 else f"{message.role}: {message.text}" for message in said]
    choices = [f"{chr(ord('A') + index)}) {choice}" for index, choice in enumerate(sample.choices or ())]
    return "\n".join(lines + choices)


def state_of(sample: Sample, model: str, target: Target) -> TaskState:
    sample = copy.deepcopy(sample)
    given = sample.input
    messages: list[ChatMessage] = [ChatMessageUser(content=given)] if isinstance(given, str) else given
    return TaskState(
        model=ModelName(model),
        sample_id=sample.id or 0,
        epoch=1,
        input=given,
        messages=[message.model_copy(update={"source": "input"}, deep=True) for message in messages],
        target=target,
        choices=sample.choices,
        metadata=sample.metadata,
    )
