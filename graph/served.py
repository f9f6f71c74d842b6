"""Runs under the graph server, where no caller is there to open and close them."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from langgraph.config import get_config

from keepgate.graph.state import Input, State
from keepgate.loop.request import Request
from keepgate.loop.run import Run
from keepgate.project.folder import Folder

_IDLE_SECONDS = 3.0
"""A run that stands at a breakpoint lets go of the project, and is opened again when it goes on."""

_between_nodes: dict[str, tuple[Run, threading.Timer]] = {}


@asynccontextmanager
async def served_run(state: State, step: str) -> AsyncIterator[Run]:
    settings = get_config()["configurable"]
    project, thread = Path(settings.get("project", ".")), str(settings.get("thread_id"))
    run = await asyncio.to_thread(_open, project, thread, state, step == "begin")
    try:
        yield run
    except BaseException:
        await asyncio.to_thread(run.close)
        raise
    await asyncio.to_thread(run.close if step == "finish" else lambda: _park(run))


def _open(project: Path, thread: str, state: State, new: bool) -> Run:
    if not new and (parked := _between_nodes.pop(state.get("run", ""), None)):
        parked[1].cancel()
        return parked[0]
    wait = 2 * _IDLE_SECONDS
    if not new:
        return Run(Folder.at(project), state.get("run", ""), wait=wait)
    asked = {name: value for name, value in state.items() if name in Input.__annotations__}
    request = Request(**asked)  # type: ignore[arg-type]
    return Run(Folder.at(project), request, wait=wait, thread=thread)


def _park(run: Run) -> None:
    def close() -> None:
        if _between_nodes.pop(run.id, None):
            run.close()

    timer = threading.Timer(_IDLE_SECONDS, close)
    timer.daemon = True
    _between_nodes[run.id] = run, timer
    timer.start()
