"""Runs an inspect_ai task's solver on one case, without `eval()`: the gate's own eval cannot nest one."""

from __future__ import annotations

import copy
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any

from inspect_ai import Task
from inspect_ai._eval.task.generate import task_generate
from inspect_ai._eval.task.run import resolve_plan
from inspect_ai._util.notgiven import NOT_GIVEN
from inspect_ai.dataset import Sample
from inspect_ai.log import transcript
from inspect_ai.log._samples import active_sample
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    Model,
    messages_to_openai,
)
from inspect_ai.model._model import init_model_roles
from inspect_ai.scorer import Target
from inspect_ai.solver import TaskState
from inspect_ai.solver._fork import set_task_generate
from inspect_ai.solver._task_state import sample_state
from inspect_ai.util import apply_limits, message_limit, time_limit, token_limit, turn_limit

from keepgate.errors import SetupError
from keepgate.records import Config
from keepgate.targets.inspect_task import samples_of, state_of, task_of
from keepgate.targets.prompt import INPUT_NAMES, exemplars_of, fill, sampling_of
from keepgate.targets.relay import UNTHROTTLED, answered, enter_sample, project_model
from keepgate.targets.usage import ModelCall, current_capture
from keepgate.tips.retrieval import lessons

if TYPE_CHECKING:
    from keepgate.models.settings import ModelSettings

_NEEDS_EVAL = ("sandbox", "approval", "review", "sentinel")


def solver_of(spec: str, settings: ModelSettings | None) -> Callable[[Config, str], Awaitable[Any]]:
    task, samples = task_of(spec), samples_of(spec)
    _refuse_what_needs_eval(task, samples, spec)
    model = task.model or (project_model(settings) if settings else None)
    if model is None:
        raise SetupError(f"target {spec!r} names no model. Add `model: {{name: ...}}` to keepgate.yaml.")

    async def answer(config: Config, input: str) -> dict[str, Any]:
        sample = samples.get(input) or Sample(input)
        state = state_of(sample, str(model), Target(sample.target))
        try:
            state = await _solve(task, state, _prompted(model, config, input, state.metadata), config)
        finally:
            _meter_requests()
        return {"output": state.output.completion, "messages": await messages_to_openai(state.messages)}

    return answer


def _refuse_what_needs_eval(task: Task, samples: Mapping[str, Sample], spec: str) -> None:
    used = [name for name in _NEEDS_EVAL if getattr(task, name, None)]
    if used or any(sample.sandbox for sample in samples.values()):
        raise SetupError(
            f"target {spec!r} sets `{(used or ['sandbox'])[0]}`, which works only inside inspect's eval(). "
            "Serve the agent behind a URL, and name that as the target."
        )


async def _solve(task: Task, state: TaskState, model: Model, config: Config) -> TaskState:
    options = task.config.merge(GenerateConfig(**sampling_of(config))).merge(UNTHROTTLED)

    async def generate(state: TaskState, tool_calls: Any = "loop", **kwargs: Any) -> TaskState:
        # A solver may have rebuilt the messages, and `_prompted` knows the sample's chat by this mark.
        for message in state.messages[:1]:
            message.source = "input"
        return await task_generate(
            model, state, tool_calls, NOT_GIVEN, options.merge(GenerateConfig(**kwargs))
        )

    enter_sample(state, model, options)
    init_model_roles(task.model_roles or {})
    set_task_generate(generate)
    # As in eval(), a sample that reaches a limit is scored on what it has so far.
    limits = [
        message_limit(task.message_limit and task.message_limit + 2 * len(exemplars_of(config))),
        token_limit(task.token_limit, task.token_limit_type or "all"),
        turn_limit(task.turn_limit),
        time_limit(task.time_limit),
    ]
    try:
        async with _active(task, state):
            with apply_limits(limits, catch_errors=True):
                return await resolve_plan(task, None)(state, generate)
        return sample_state() or state
    finally:
        if task.cleanup:
            await task.cleanup(sample_state() or state)


def _active(task: Task, state: TaskState) -> AbstractAsyncContextManager[Any]:
    """inspect's agents refuse to run outside a registered sample."""
    return active_sample(
        task=task.name,
        log_location="",
        model=str(state.model),
        sample=Sample(state.input, id=state.sample_id),
        epoch=state.epoch,
        message_limit=task.message_limit,
        token_limit=task.token_limit,
        cost_limit=None,
        time_limit=task.time_limit,
        working_limit=None,
        fails_on_error=False,
        transcript=transcript(),
        eval_id="keepgate",
        sample_uuid=state.uuid,
    )


def _prompted(model: Model, config: Config, input: str, metadata: Mapping[str, Any]) -> Model:
    """The model, with the config's prompt in place of the task's whenever it continues the sample's chat.

    Agents such as `react` never call `generate`, and a critic's side request keeps its own prompt.
    """
    prompted = copy.copy(model)

    async def generate(*args: Any, **kwargs: Any) -> Any:
        messages, *rest = args or (kwargs.pop("input"),)
        if not isinstance(messages, str) and any(message.source == "input" for message in messages):
            messages = _with_prompt(messages, config, input, metadata)
        return await Model.generate(prompted, messages, *rest, **kwargs)

    prompted.generate = generate  # type: ignore[method-assign]
    return prompted


def _with_prompt(
    messages: list[ChatMessage], config: Config, input: str, metadata: Mapping[str, Any]
) -> list[ChatMessage]:
    if config.get("system_prompt") is None:
        prompt = "\n\n".join(message.text for message in messages if message.role == "system")
    else:
        values = dict.fromkeys(INPUT_NAMES, input) | {name: str(value) for name, value in metadata.items()}
        prompt = fill(config["system_prompt"], values).rstrip()
    system = "\n\n".join(filter(None, (prompt, lessons(config, input))))
    opening: list[ChatMessage] = [ChatMessageSystem(content=system)] if system else []
    for said, replied in exemplars_of(config):
        opening += [ChatMessageUser(content=said), ChatMessageAssistant(content=replied)]
    return opening + [message for message in messages if message.role != "system"]


def _meter_requests() -> None:
    if not (capture := current_capture.get()):
        return
    for event in answered():
        if used := event.output.usage:
            # inspect leaves cached tokens out of the input, and LangChain counts them in.
            cached = (used.input_tokens_cache_read or 0) + (used.input_tokens_cache_write or 0)
            capture.calls.append(
                ModelCall(event.output.model, used.input_tokens + cached, used.output_tokens)
            )
        else:
            capture.calls.append(ModelCall(event.output.model, None, None))
