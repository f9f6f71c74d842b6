"""LangGraph's checkpoints, in the project's SQLite file."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.config import get_config
from langgraph.runtime import get_runtime

from keepgate.errors import KeepgateError

_WAIT, _TRIES = 0.02, 500


@asynccontextmanager
async def sqlite_checkpointer(
    path: Path = Path("checkpoints/checkpoints.db"),
) -> AsyncIterator[AsyncSqliteSaver]:
    await asyncio.to_thread(path.parent.mkdir, exist_ok=True)
    async with AsyncSqliteSaver.from_conn_string(str(path)) as saver:
        await saver.setup()
        # Survives a killed process. After a power cut, the run is taken up from the trace instead.
        await saver.conn.execute("PRAGMA synchronous = NORMAL")
        yield saver


async def read_checkpoint(checkpoint_id: str) -> dict[str, Any]:
    """The state at an earlier checkpoint of the thread that a node is running in."""
    config = get_config()
    # The key is private, and the only way to the checkpointer that also works under `langgraph dev`.
    saver = config["configurable"]["__pregel_checkpointer"]
    if saver is None:
        raise KeepgateError("Rollback needs checkpoints. Compile the graph with `build(checkpointer)`.")
    where = {
        "thread_id": config["configurable"]["thread_id"],
        "checkpoint_ns": "",
        "checkpoint_id": checkpoint_id,
    }
    # The dev server writes checkpoints in the background, whatever durability is asked for.
    for _ in range(_TRIES):
        if found := await saver.aget_tuple({"configurable": where}):
            return dict(found.checkpoint["channel_values"])
        await asyncio.sleep(_WAIT)
    raise KeepgateError(
        f"Checkpoint {checkpoint_id} is missing, so it cannot be restored. Nothing is released."
    )


def current_checkpoint() -> str:
    """The checkpoint before the node that is running."""
    info = get_runtime().execution_info
    if info is None:
        raise KeepgateError("There is no checkpoint outside a running graph.")
    return info.checkpoint_id
