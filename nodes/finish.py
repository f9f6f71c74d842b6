"""Close the run in the trace, with the estimates for the edits that it hands to the next one."""

from keepgate.graph.state import State, Update
from keepgate.loop.run import Run


def finish(state: State, run: Run) -> Update:
    members = run.pool.members if run.searches else {}
    body = {
        "verdict": state["verdict"],
        "reason": state["reason"],
        "purpose": run.request.purpose,
        "calls": run.spend.calls,
        "usd": run.spend.usd,
        "carried": [run.pool.account(id) for id, member in members.items() if member.status == "open"],
    }
    run.trace.append("end", body, run=run.id, key=f"end:{run.id}")
    # A thread in Studio keeps its state, and its next run must not inherit this one's request.
    unasked = dict.fromkeys(("max_calls", "max_usd", "max_minutes", "candidate"))
    return {**unasked, "dry_run": False, "calls": run.spend.calls}
