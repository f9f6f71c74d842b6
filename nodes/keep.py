"""Make the best mixture so far the working config. Only the gate can make it live."""

from keepgate.graph.state import State, Update
from keepgate.loop.run import Run
from keepgate.loop.settling import settle


def keep(state: State, run: Run) -> Update:
    kept = [edit.id for edit in run.pool.edits(state["best"])]
    settle(run, "rolled_back", state["losers"])
    settle(run, "kept", [run.pool.account(id) for id in kept if id not in state["kept"]])
    run.ideas.wake()
    return {"working": run.pool.config(kept), "kept": kept, "losers": []}
