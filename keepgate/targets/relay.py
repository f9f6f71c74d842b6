"""Models for inspect_ai whose requests keepgate sends, so that it can meter and retry them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelOutput,
    messages_to_openai,
    model_output_from_openai,
    modelapi,
)
from inspect_ai.model._model import init_active_model
from inspect_ai.solver import TaskState
from inspect_ai.solver._task_state import set_sample_state
from inspect_ai.tool import ToolChoice, ToolInfo
from inspect_ai.util._store import init_subtask_store

from keepgate.models import chat_model

if TYPE_CHECKING:
    from keepgate.models.settings import ModelSettings

Send = Callable[[list[ChatMessage], list[ToolInfo], ToolChoice, GenerateConfig], Awaitable[ModelOutput]]

# The caller retries, and sets the concurrency. A queue inside inspect would count as the agent's latency.
UNTHROTTLED = GenerateConfig(max_retries=0, max_connections=10_000)


class _Relay(ModelAPI):
    def __init__(self, model_name: str) -> None:
        super().__init__(model_name)
        self.send: Send

    async def generate(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> ModelOutput:
        return await self.send(input, tools, tool_choice, config)


_registered: Any = modelapi("keepgate")(_Relay)


def relay(name: str, send: Send) -> Model:
    api = _registered(name)
    api.send = send
    return Model(api, UNTHROTTLED)


def project_model(settings: ModelSettings) -> Model:
    """The `model:` of keepgate.yaml, with tool calls."""
    from inspect_ai.model._openai import openai_chat_tool_choice, openai_chat_tools, openai_completion_params

    completions = chat_model(settings).root_async_client.chat.completions
    defaults = GenerateConfig(temperature=settings.temperature, max_tokens=settings.max_tokens)

    async def send(
        messages: list[ChatMessage], tools: list[ToolInfo], choice: ToolChoice, config: GenerateConfig
    ) -> ModelOutput:
        request = openai_completion_params(settings.name, defaults.merge(config), tools=bool(tools))
        if "max_tokens" in request:
            request["max_completion_tokens"] = request.pop("max_tokens")
        if tools:
            request |= {"tools": openai_chat_tools(tools), "tool_choice": openai_chat_tool_choice(choice)}
        reply = await completions.create(messages=await messages_to_openai(messages), **request)
        return await model_output_from_openai(reply)

    return relay(settings.name, send)


def enter_sample(state: TaskState, model: Model, config: GenerateConfig) -> None:
    """Sets up the current context as `eval()` does for a sample. Call it in a fresh one."""
    init_active_model(model, config)
    init_subtask_store(state.store)
    set_sample_state(state)
    transcript()  # Made now, so that tasks which the sample starts write to the same one.


def answered() -> list[ModelEvent]:
    """The requests that models have answered since `enter_sample`."""
    events = (event for event in transcript().events if isinstance(event, ModelEvent))
    return [event for event in events if not (event.error or event.pending)]
