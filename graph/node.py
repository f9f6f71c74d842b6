"""Makes a graph node of a plain function `step(state, run)`.

A step may block: it runs on a thread. `run` holds what does not belong in state, such as the trace,
the firewall and the worker.
"""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

from keepgate.graph.served import served_run
from keepgate.graph.state import State, Update
from keepgate.loop.run import Run

T = TypeVar("T")
Step = Callable[[State, Run], Update]

_driven: ContextVar[Run | None] = ContextVar("run", default=None)
_loop: ContextVar[asyncio.AbstractEventLoop] = ContextVar("loop")


class Node(Protocol):
    async def __call__(self, state: State) -> Update: ...


def node(step: Step) -> Node:
    async def run_step(state: State) -> Update:
        _loop.set(asyncio.get_running_loop())
        if run := _driven.get():
            return await _on_thread(step, state, run)
        async with served_run(state, step.__name__) as run:
            return await _on_thread(step, state, run)

    return run_step


@contextmanager
def driving(run: Run) -> Iterator[None]:
    """Give the nodes a run that the caller has opened. Without this, they open their own."""
    token = _driven.set(run)
    try:
        yield
    finally:
        _driven.reset(token)


def awaited(coroutine: Coroutine[Any, Any, T]) -> T:
    """From a step: run a coroutine on the graph's event loop."""
    return asyncio.run_coroutine_threadsafe(coroutine, _loop.get()).result()


async def _on_thread(step: Step, state: State, run: Run) -> Update:
    run.worker.raise_if_stopped()
    run.round = state.get("round", 0)
    running = asyncio.create_task(asyncio.to_thread(step, state, run))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        # A thread cannot be cancelled, so its calls are ended and it is waited for.
        await asyncio.to_thread(run.worker.stop)
        await asyncio.gather(running, return_exceptions=True)
        raise
