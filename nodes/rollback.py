"""Restore the working config from a checkpoint: this round's, or, after the gate, the run's first."""

from keepgate.graph.checkpointer import read_checkpoint
from keepgate.graph.node import awaited
from keepgate.graph.state import State, Update
from keepgate.loop.run import Run
from keepgate.loop.settling import settle


def rollback(state: State, run: Run) -> Update:
    token = state["token"] if state["searching"] else state["first_token"]
    restored = {"working": run.base.config, "kept": []}
    if token:
        saved = awaited(read_checkpoint(token))
        restored = {"working": saved["working"], "kept": saved["kept"]}
        run.record("rollback", f"{token}:{state['searching']}", {"token": token, "after": state["verdict"]})
    settle(run, "rolled_back", state["losers"])
    # New evidence can also turn against an edit that an earlier round had kept.
    if state["searching"] and state["best"] != restored["kept"]:
        restored = {"working": run.pool.config(state["best"]), "kept": state["best"]}
    return {**restored, "losers": []}
