"""Meters the model calls made inside a user's function."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import TYPE_CHECKING, Any

from keepgate.targets.calling import in_fresh_context, timed

if TYPE_CHECKING:
    from keepgate.models.settings import ModelSettings

_LANGCHAIN_HOOKS = "langchain_core.tracers.context"


@dataclass(frozen=True, slots=True)
class Usage:
    """None means not measured."""

    cost: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


@dataclass(frozen=True, slots=True)
class ModelCall:
    model: str
    input_tokens: int | None
    output_tokens: int | None


@dataclass(slots=True)
class Capture:
    """What happened inside one call of a user's function."""

    calls: list[ModelCall] = field(default_factory=list)
    messages: list[Any] = field(default_factory=list)
    """What models and tools answered, as LangChain messages."""
    asked: dict[Any, str] = field(default_factory=dict)
    """The model that each request named, for servers that do not name it in their reply."""
    seconds: float = 0.0


current_capture: ContextVar[Capture | None] = ContextVar("keepgate_capture", default=None)


async def metered(
    function: Callable[..., Any], *args: Any, model: ModelSettings | None = None
) -> tuple[Any, Usage]:
    """Runs a sync or async function in a fresh context. Returns its result, and what its models used."""
    result, capture = await observed(function, *args, model=model)
    return result, usage_of(capture.calls, model)


async def observed(
    function: Callable[..., Any], *args: Any, model: ModelSettings | None = None
) -> tuple[Any, Capture]:
    """As `metered`, with each call and message instead of their sum."""
    _watch_langchain()
    capture = Capture()

    async def run() -> Any:
        current_capture.set(capture)
        result, capture.seconds = await timed(function, *args)
        return result

    try:
        return await in_fresh_context(run()), capture
    except BaseException as error:
        note_spend(error, usage_of(capture.calls, model))
        raise


def note_spend(error: BaseException, usage: Usage) -> None:
    with contextlib.suppress(AttributeError):  # A frozen exception.
        error.keepgate_usage = usage  # type: ignore[attr-defined]


def spent_before(error: BaseException) -> Usage:
    """What a metered function had used by the time it raised `error`."""
    # A time-out is raised from the cancellation that the function saw.
    return getattr(error, "keepgate_usage", None) or getattr(error.__cause__, "keepgate_usage", Usage())


def call_of(message: Any, asked: str = "") -> ModelCall:
    """The call that produced a LangChain `AIMessage`."""
    tokens = message.usage_metadata or {}
    name = message.response_metadata.get("model_name") or asked
    return ModelCall(name, tokens.get("input_tokens"), tokens.get("output_tokens"))


def usage_of(calls: Sequence[ModelCall], model: ModelSettings | None) -> Usage:
    """The sum of the calls. One unknown part makes a sum unknown, since the rest would understate it."""
    known = [
        (call.model, call.input_tokens, call.output_tokens)
        for call in calls
        if call.input_tokens is not None and call.output_tokens is not None
    ]
    if not calls or len(known) < len(calls):
        return Usage()
    from keepgate.models import price_of

    prices = [price for call in known if (price := price_of(*call, model)) is not None]
    cost = sum(prices) if len(prices) == len(known) else None
    return Usage(cost, sum(call[1] for call in known), sum(call[2] for call in known))


@functools.cache
def _watch_langchain() -> None:
    if _LANGCHAIN_HOOKS in sys.modules:
        _listen(importlib.import_module(_LANGCHAIN_HOOKS))
    else:
        sys.meta_path.insert(0, _ListenOnImport())


def _listen(hooks: ModuleType) -> None:
    from keepgate.targets.listener import Listener

    hooks.register_configure_hook(ContextVar("keepgate_listener", default=Listener()), inheritable=True)  # noqa: B039


class _ListenOnImport:
    """Joins LangChain's callbacks when it is first imported, which may be in the middle of a call.

    Importing it ourselves would cost half a second to every project that does not use it.
    """

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name != _LANGCHAIN_HOOKS:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_listen(module: ModuleType) -> None:
                execute(module)
                _listen(module)

            spec.loader.exec_module = execute_and_listen  # type: ignore[method-assign]
        return spec
