"""Finds and runs the user's code."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import difflib
import importlib
import inspect
import queue
import threading
import time
import traceback
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from keepgate.errors import SetupError

T = TypeVar("T")
_Inbox = queue.SimpleQueue[Callable[[], Callable[[], None]]]
_idle: queue.LifoQueue[_Inbox] = queue.LifoQueue()


def load_object(spec: str, what: str) -> Any:
    """Imports `module:name`. `what` is the setting that named it, for error messages."""
    module_name, _, name = spec.partition(":")
    parts = [*module_name.split("."), *name.split(".")]
    if not all(parts) or "/" in module_name or module_name.endswith(".py"):
        raise SetupError(
            f"{what} {spec!r} is not of the form module:name. "
            "For `answer` in agents/support.py, write agents.support:answer."
        )
    found = _import(module_name, f"{what} {spec!r}")
    for part in name.split("."):
        if not hasattr(found, part):
            close = difflib.get_close_matches(part, dir(found), n=1)
            advice = f"Did you mean {close[0]!r}?" if close else "Check the name in keepgate.yaml."
            where = getattr(found, "__file__", None) or module_name
            raise SetupError(f"{what} {spec!r}: {where} has no {part!r}. {advice}")
        found = getattr(found, part)
    return found


def _import(name: str, subject: str) -> Any:
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise SetupError(
                f"{subject}: there is no module {name!r}. "
                f"Put {name.replace('.', '/')}.py in the project folder, or install it."
            ) from error
        raise SetupError(f"{subject}: importing {name} failed{failure_of(error)}") from error


def failure_of(error: BaseException) -> str:
    """` at FILE:LINE: Type: message`, at the deepest line outside installed libraries."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [f for f in frames if not any(x in f.filename for x in ("site-packages", "importlib"))]
    where = f" at {own[-1].filename}:{own[-1].lineno}" if own else ""
    return f"{where}: {type(error).__name__}: {error}"


async def in_fresh_context(work: Coroutine[Any, Any, T]) -> T:
    """Awaits `work` where it inherits no checkpointer, callbacks or active model from its caller."""
    return await asyncio.create_task(work, context=contextvars.Context())


async def in_thread_or_await(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Awaits an async function, or runs a sync one on a daemon thread with the current context."""
    return (await timed(function, *args, **kwargs))[0]


async def timed(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> tuple[Any, float]:
    """As `in_thread_or_await`, with the seconds taken, less any wait for a thread or the event loop."""

    def call() -> tuple[Any, float]:
        started = time.perf_counter()
        return function(*args, **kwargs), time.perf_counter() - started

    try:
        result, seconds = call() if inspect.iscoroutinefunction(function) else await _in_thread(call)
        started = time.perf_counter()
        if inspect.isawaitable(result):
            return await result, seconds + time.perf_counter() - started
        return result, seconds
    except SystemExit as error:
        # Left alone, it would stop the event loop and every other call with it.
        raise RuntimeError(f"the function called sys.exit({error.code!r})") from error


async def _in_thread(work: Callable[[], Any]) -> Any:
    loop = asyncio.get_running_loop()
    context = contextvars.copy_context()
    done: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def settle(outcome: tuple[Any, BaseException | None]) -> None:
        if not done.cancelled():
            done.set_result(outcome)

    def job() -> Callable[[], None]:
        outcome: tuple[Any, BaseException | None]
        try:
            outcome = context.run(work), None
        except BaseException as error:
            outcome = None, error

        def report() -> None:
            with contextlib.suppress(RuntimeError):  # The loop closed while the function hung.
                loop.call_soon_threadsafe(settle, outcome)

        return report

    _free_thread().put(job)
    result, error = await done
    if error is not None:
        raise error
    return result


def _free_thread() -> _Inbox:
    """Unlike an executor, this has no fixed size and is not joined at exit: a hung call harms no other."""
    try:
        return _idle.get_nowait()
    except queue.Empty:
        inbox = _Inbox()
        threading.Thread(target=_serve, args=(inbox,), name="keepgate-call", daemon=True).start()
        return inbox


def _serve(inbox: _Inbox) -> None:
    while True:
        report = inbox.get()()
        _idle.put(inbox)  # Before reporting, so that the caller's next call finds this thread free.
        report()
