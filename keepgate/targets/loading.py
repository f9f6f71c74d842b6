"""Turns the `target:` setting into one async function."""

from __future__ import annotations

import inspect
import pickle
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepgate.errors import SetupError
from keepgate.records import Config, Reply
from keepgate.targets.calling import in_thread_or_await, load_object
from keepgate.targets.replies import reply_of
from keepgate.targets.usage import note_spend, observed, usage_of

if TYPE_CHECKING:
    from keepgate.models.settings import ModelSettings, RouterSettings

__all__ = ["Target", "in_thread_or_await", "inspect_kind", "load_object", "load_target"]

Target = Callable[[Config, str], Awaitable[Reply]]


def load_target(spec: str, model: ModelSettings | None, router: RouterSettings | None, root: Path) -> Target:
    """The target's exceptions pass through, for the caller to tell a crash from an outage."""
    function = _function(spec, model, router, root)
    if "langchain_core" in sys.modules or "inspect_ai" in sys.modules:
        from keepgate.models import price_of

        price_of("", 0, 0, None)  # Loads the price table, which would otherwise delay the first calls.

    async def target(config: Config, input: str) -> Reply:
        own_copy = pickle.loads(pickle.dumps(config))  # A tenth of the time of copy.deepcopy.
        result, capture = await observed(function, own_copy, input, model=model)
        try:
            return reply_of(result, capture, model)
        except Exception as error:
            note_spend(error, usage_of(capture.calls, model))
            raise

    return target


def inspect_kind(found: Any) -> str | None:
    """`task`, `scorer` and so on for inspect_ai's objects, without importing it for anything else."""
    if "inspect_ai" not in sys.modules:
        return None
    from inspect_ai import Task
    from inspect_ai._util.registry import is_registry_object, registry_info

    if isinstance(found, Task):
        return "task"
    return registry_info(found).type if is_registry_object(found) else None


def _function(
    spec: str, model: ModelSettings | None, router: RouterSettings | None, root: Path
) -> Callable[..., Any]:
    if spec.lower().startswith(("http://", "https://")):
        from keepgate.targets.endpoint import endpoint

        return endpoint(spec)
    if spec in ("chat", "router"):
        return _built_in(spec, model, router, root)
    found = load_object(spec, "target")
    if inspect_kind(found) == "task":
        from keepgate.targets.inspect_solver import solver_of

        return solver_of(spec, model)
    if hasattr(found, "ainvoke"):
        from keepgate.targets.compiled_graph import graph_target

        return graph_target(found, spec)
    if hasattr(found, "add_node"):
        raise SetupError(f"target {spec!r} is a graph that is not compiled. Name the result of .compile().")
    _check_signature(found, spec)
    return found  # type: ignore[no-any-return]


def _built_in(
    name: str, model: ModelSettings | None, settings: RouterSettings | None, root: Path
) -> Callable[..., Any]:
    if model is None:
        raise SetupError(f"target {name!r} needs a model. Add `model: {{name: ...}}` to keepgate.yaml.")
    if name == "chat":
        from keepgate.targets.chat import chat

        return chat(model)
    if settings is None:
        raise SetupError(
            "target 'router' needs labelled neighbours. Add `router: {neighbours: FILE}` to keepgate.yaml."
        )
    from keepgate.targets.router import router

    return router(model, settings, root)


def _check_signature(function: Any, spec: str) -> None:
    try:
        inspect.signature(function).bind({}, "")
    except TypeError as error:
        raise SetupError(f"target {spec!r} must be a function f(config, input): {error}.") from error
    except ValueError:
        pass  # A compiled function may have no signature to check.
