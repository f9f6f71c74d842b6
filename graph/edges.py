"""The gates. An edge only steers: the node behind it checks again, so skipping one gains nothing."""

from typing import Literal

from keepgate.graph.state import State


async def after_begin(state: State) -> Literal["new", "waiting", "released"]:
    if state["verdict"] == "released":
        return "released"
    return "waiting" if state["verdict"] == "pending" else "new"


async def after_propose(state: State) -> Literal["proposed", "search over"]:
    return "proposed" if state["searching"] else "search over"


async def after_firewall(state: State) -> Literal["allowed", "denied"]:
    return "denied" if state["verdict"] == "denied" else "allowed"


async def after_apply(state: State) -> Literal["screen", "given"]:
    return "screen" if state["searching"] else "given"


async def after_evaluate(state: State) -> Literal["better", "worse or error"]:
    return "better" if state["verdict"] == "better" else "worse or error"


async def after_confirm(state: State) -> Literal["pass", "pending", "no pass"]:
    if state["verdict"] == "pending":
        return "pending"
    return "pass" if state["verdict"] == "confirmed" else "no pass"


async def after_approve(state: State) -> Literal["approved", "refused"]:
    return "approved" if state["verdict"] == "approved" else "refused"


async def after_release(state: State) -> Literal["released", "stopped"]:
    return "released" if state["verdict"] == "released" else "stopped"


async def after_rollback(state: State) -> Literal["next round", "done"]:
    return "next round" if state["searching"] else "done"
