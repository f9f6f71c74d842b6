"""One LangChain run while it is under way, and its record once it has ended."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.messages import BaseMessage, HumanMessage, convert_to_messages, convert_to_openai_messages

from keepgate.targets.usage import call_of, usage_of

_INPUTS = ("input", "question", "query", "message", "messages")
_OUTPUTS = ("output", "answer", "result", "messages")


@dataclass
class Recording:
    id: UUID
    inputs: Any
    facts: dict[str, Any]
    messages: list[BaseMessage] = field(default_factory=list)
    """What models and tools answered, sub-agents' included."""
    replies: list[Any] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)

    def close(self, result: Any, streamed_inputs: Any) -> tuple[Any, Any, float]:
        """The arguments for `record`, copied before the caller can go on to change its lists."""
        inputs = _chosen(streamed_inputs or self.inputs, _INPUTS)
        return inputs, _chosen(result, _OUTPUTS), time.monotonic() - self.started

    def record(self, inputs: Any, result: Any, seconds: float) -> dict[str, Any]:
        history = _as_messages(result)
        # A graph that is resumed has its request in its state, and not in its input.
        asked = next((m.text for m in reversed(history + _as_messages(inputs)) if m.type == "human"), inputs)
        turns = [place for place, message in enumerate(history) if message.type == "human"]
        # The state also holds the calls that the graph turned down before any tool ran.
        messages = history[turns[-1] :] if turns else [HumanMessage(str(asked)), *self.messages]
        usage = usage_of([call_of(reply) for reply in self.replies], None)
        if isinstance(result, Exception):
            outcome = {"error": f"{type(result).__name__}: {result}"}
        else:
            outcome = {"output": history[-1].text if history else result}
        return {
            **self.facts,
            **outcome,
            "id": str(self.id),
            "input": asked,
            "seconds": seconds,
            "cost": usage.cost,
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "messages": [_as_chat(message) for message in messages],
        }


def _chosen(value: Any, names: tuple[str, ...]) -> Any:
    if isinstance(value, Mapping):
        named = (value[name] for name in names if name in value)
        value = next(named, next(iter(value.values())) if len(value) == 1 else dict(value))
    return list(value) if isinstance(value, list) else value


def _as_messages(value: Any) -> list[BaseMessage]:
    if isinstance(value, BaseMessage | list | tuple):
        with suppress(ValueError, NotImplementedError, TypeError, KeyError):
            return convert_to_messages(value if isinstance(value, list) else [value])
    return []


def _as_chat(message: BaseMessage) -> dict[str, Any]:
    """Text only: an image would fill the store. The chat form has no place for a tool's status."""
    [found, *_] = convert_to_openai_messages([message.model_copy(update={"content": str(message.text)})])
    return found | ({"status": "error"} if getattr(message, "status", None) == "error" else {})
