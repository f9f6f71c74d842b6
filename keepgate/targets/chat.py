"""The built-in target `chat`: one model call, prompted by the config."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from keepgate.models import chat_model, price_of
from keepgate.models.settings import ModelSettings
from keepgate.records import Config
from keepgate.targets.prompt import context_of, exemplars_of, messages_for, sampling_of

BuiltIn = Callable[[Config, str], Awaitable[dict[str, Any]]]


class Caller:
    """Asks the project's model, and reports the reply as a target does."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._model = chat_model(settings)
        # Loads the price table now, so that the first call's latency does not include it.
        price_of(settings.name, 0, 0, settings)

    async def ask(self, messages: list[dict[str, str]], **options: Any) -> dict[str, Any]:
        answer = await self._model.ainvoke(messages, **options)
        reply: dict[str, Any] = {"output": str(answer.text)}
        if refusal := answer.additional_kwargs.get("refusal"):
            reply |= {"output": refusal, "refused": True}
        if usage := answer.usage_metadata:
            read, written = usage["input_tokens"], usage["output_tokens"]
            cost = price_of(self._settings.name, read, written, self._settings)
            reply |= {"input_tokens": read, "output_tokens": written, "cost": cost}
        return reply


def chat(model: ModelSettings) -> BuiltIn:
    caller = Caller(model)

    async def answer(config: Config, text: str) -> dict[str, Any]:
        messages = messages_for(config, text, exemplars_of(config), context_of(config))
        return await caller.ask(messages, **sampling_of(config))

    return answer
