"""Running the graph in this process, with checkpoints in the project's SQLite file."""

from __future__ import annotations

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict
from typing import Any

from keepgate.errors import KeepgateError, SetupError
from keepgate.loop.opening import forget_caps
from keepgate.loop.request import OnProgress, Request, Result
from keepgate.loop.run import Run
from keepgate.loop.staging import install_released
from keepgate.project.folder import Folder
from keepgate.project.history import waiting
from keepgate.project.versions import current


def drive(folder: Folder, request: Request, on_progress: OnProgress | None = None, wait: float = 0) -> Result:
    with closing(Run(folder, request, on_progress=on_progress, wait=wait)) as run:
        if run.searches and not run.trace.get(f"pending:{run.id}"):
            # It loads the project's code while this process imports LangGraph.
            run.worker.start()
        result = _to_the_end(run, None)
        staged = run.trace.last("stage") if run.settings.applier else None
    # A revert or an edit made during the run could not reach the outside system then.
    if staged and staged.body["shows"] != result.version:
        install_released(folder)
    return result


def answer(folder: Folder, approved: bool, who: str, reason: str, version: str | None, wait: float) -> Result:
    """Give a person's answer to the run that waits for one."""
    with folder.trace() as trace:
        pending = waiting(trace)
    if pending is None:
        raise SetupError("Nothing is waiting for approval. See `keepgate status`.")
    if version and not str(pending.version).startswith(version):
        raise SetupError(
            f"The version that waits is {pending.version}, not {version}. See `keepgate status`."
        )
    with closing(Run(folder, str(pending.run), wait=wait)) as run:
        return _to_the_end(run, {"approved": approved, "who": who, "reason": reason})


def _to_the_end(run: Run, reply: dict[str, Any] | None) -> Result:
    # On a thread of its own, so that it works inside a caller's event loop and Ctrl-C reaches this one.
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(lambda: asyncio.run(_invoke(run, reply)))
        try:
            state = future.result()
        except KeyboardInterrupt:
            run.worker.stop()
            raise
        except SetupError:
            forget_caps(run.trace, run.event)
            raise
        except (sqlite3.Error, OSError) as error:
            raise KeepgateError(
                f"{run.folder.root} cannot be written ({error}). Nothing recorded is lost:"
                " check the disk's space and the files' permissions, then run again."
            ) from error
    return _result(run, state)


async def _invoke(run: Run, reply: dict[str, Any] | None) -> dict[str, Any]:
    from langchain_core.runnables import RunnableConfig
    from langgraph.types import Command

    from keepgate.graph.checkpointer import sqlite_checkpointer
    from keepgate.graph.node import driving
    from keepgate.graph.wiring import build

    config: RunnableConfig = {"configurable": {"thread_id": run.event.body["thread"]}}
    async with sqlite_checkpointer(run.folder.checkpoints) as checkpointer:
        graph = build(checkpointer)
        saved = await graph.aget_state(config)
        start: Any = None if saved.next and saved.values.get("run") == run.id else {}
        with driving(run):
            state: dict[str, Any] = await graph.ainvoke(start, config, durability="sync")
            if reply and "__interrupt__" in state:
                state = await graph.ainvoke(Command(resume=reply), config, durability="sync")
    return state


def _result(run: Run, state: dict[str, Any]) -> Result:
    decision = run.trace.numbered(state["decision"]) if state.get("decision") else None
    body = decision.body if decision else {}
    spend = {name: asdict(run.spend)[name] for name in ("calls", "usd", "seconds")}
    try:
        version = current(run.folder, run.trace).version
    except SetupError:
        version = run.base.version
    return Result(
        "released" if state["verdict"] == "passed" else state["verdict"],
        state["reason"],
        version,
        dry_run=run.request.dry_run,
        decision=state.get("decision"),
        diff=body.get("diff", ""),
        evidence=body.get("evidence"),
        edits=body.get("edits", []),
        **spend,
    )
