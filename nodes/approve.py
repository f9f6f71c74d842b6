"""Wait for a person. Resume with "approve", "reject", or `{"approved": ..., "who": ..., "reason": ...}`."""

from typing import Any

from langgraph.types import interrupt

from keepgate.config.values import version_of
from keepgate.graph.state import State, Update
from keepgate.loop.run import Run
from keepgate.loop.verdicts import as_update, conclude

_ANSWERS = {"true": True, "approve": True, "approved": True, "yes": True}
_ANSWERS |= {"false": False, "reject": False, "rejected": False, "no": False}


def approve(state: State, run: Run) -> Update:
    pending = run.trace.get(f"pending:{run.id}")
    if pending is None:
        return {"verdict": "rejected", "reason": "The gate has passed nothing, so nothing can be approved."}
    # The answer is about the config in the trace, which is the one that the person is shown.
    candidate = run.trace.config(str(pending.version))
    version = version_of(candidate)
    if not (answer := run.recorded("approval", version)):
        question = {name: pending.body[name] for name in ("reason", "diff", "policy_hash")}
        body = _ask(
            {"question": "Release this version? Answer approve or reject.", "version": version, **question}
        )
        answer = run.record("approval", version, body | {"policy_hash": pending.body["policy_hash"]}, version)
    who, why = answer.body["who"], answer.body["reason"]
    if answer.body["approved"]:
        return {"verdict": "approved", "searching": False}
    decision = conclude(run, candidate, "rejected", f"Rejected by {who}. {why}".strip(), who=who)
    edits = run.pool.edits(edit["id"] for edit in pending.body["edits"]) if pending.body["edits"] else []
    losers = [run.pool.account(edit.id) | {"reason": decision.body["reason"]} for edit in edits]
    return {**as_update(decision), "losers": losers, "searching": False}


def _ask(question: dict[str, Any]) -> dict[str, Any]:
    while True:
        reply = interrupt(question)
        reply = reply if isinstance(reply, dict) else {"approved": reply}
        if (approved := _ANSWERS.get(str(reply.get("approved")).strip().lower())) is not None:
            who = str(reply.get("who") or "an operator of the graph server")
            return {"approved": approved, "who": who, "reason": str(reply.get("reason") or "")}
