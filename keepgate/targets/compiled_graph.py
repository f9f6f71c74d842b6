"""A compiled LangGraph graph as a target."""

from __future__ import annotations

import dataclasses
import uuid
from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph
from pydantic import BaseModel

from keepgate.errors import SetupError
from keepgate.records import Config
from keepgate.targets.calling import in_thread_or_await

_WRAP = "Name a function f(config, input) that invokes it."


def graph_target(graph: Any, spec: str) -> Callable[[Config, str], Awaitable[Any]]:
    if not isinstance(graph, CompiledStateGraph):
        raise SetupError(f"target {spec!r} is a {type(graph).__name__}, not a compiled StateGraph. {_WRAP}")
    if graph.interrupt_before_nodes or graph.interrupt_after_nodes:
        raise SetupError(
            f"target {spec!r} pauses for a person. "
            "Compile it without interrupt_before and interrupt_after when KEEPGATE_TRIAL is set."
        )
    key = _input_key(graph, spec)
    # Trials must not fill the checkpointer that production uses.
    graph = graph.copy({"checkpointer": None})
    sync_only = False

    async def run(config: Config, input: str) -> Any:
        nonlocal sync_only
        state = {key: [{"role": "user", "content": input}] if key == "messages" else input}
        thread: RunnableConfig = {"configurable": {**config, "thread_id": str(uuid.uuid4())}}
        context = _context(graph.context_schema, config, spec)
        if not sync_only:
            try:
                return await graph.ainvoke(state, thread, context=context)
            except NotImplementedError:
                pass  # How LangChain says that a middleware or tool has no async form.
        result = await in_thread_or_await(graph.invoke, state, thread, context=context)
        sync_only = True
        return result

    return run


def _input_key(graph: CompiledStateGraph[Any, Any, Any, Any], spec: str) -> str:
    keys = list(graph.builder.schemas[graph.builder.input_schema])
    for key in ("input", "messages"):
        if key in keys:
            return key
    if len(keys) == 1 and keys != ["__root__"]:
        return keys[0]
    raise SetupError(
        f"target {spec!r} takes {', '.join(keys)}, and none of them is `input` or `messages`. {_WRAP}"
    )


def _context(schema: Any, config: Config, spec: str) -> Any:
    """A class gets the keys of the config that it declares; without one, the context is the whole config."""
    if dataclasses.is_dataclass(schema):
        names = [field.name for field in dataclasses.fields(schema) if field.init]
    elif isinstance(schema, type) and issubclass(schema, BaseModel):
        names = list(schema.model_fields)
    else:
        return config
    offered = {**(config.get("params") or {}), **config}
    try:
        return schema(**{name: offered[name] for name in names if name in offered})
    except (TypeError, ValueError) as error:
        raise SetupError(
            f"target {spec!r}: agent.yaml does not fit the graph's context: {error}. "
            "Add the field to agent.yaml, or give it a default."
        ) from error
