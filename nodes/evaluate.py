"""Run mixtures of the pool's edits on search cases, and estimate what each edit is worth."""

from keepgate.errors import EvaluationError
from keepgate.graph.state import State, Update
from keepgate.loop.run import Run
from keepgate.loop.verdicts import as_update


def evaluate(state: State, run: Run) -> Update:
    pool, round = run.pool, state["round"]
    try:
        counts = run.trials.screen(round)
    except EvaluationError as error:
        decision = run.decide(f"error:{run.id}:{round}", "error", str(error))
        suspects = [id for id in pool.search.open if id in run.trials.suspects and id not in state["kept"]]
        losers = [
            pool.account(id) | {"reason": "It was under trial when evaluation broke."} for id in suspects
        ]
        return {**as_update(decision), "best": state["kept"], "losers": losers, "errors": state["errors"] + 1}

    standing = pool.refit()
    metrics = {"gain": standing.gain, "spread": standing.spread, "cost_rise": standing.cost_rise}
    run.record("round", str(round), {"round": round, "calls": run.spend.calls, "outcomes": counts, **metrics})
    # An edit that lost while the run was away is still open in the pool, and no longer in the search.
    still_open = set(pool.search.open)
    lost = [id for id, member in pool.members.items() if member.status == "open" and id not in still_open]
    return {
        "verdict": "better" if set(standing.best) - set(state["kept"]) else "worse",
        "best": list(standing.best),
        "losers": [pool.account(id) for id in lost],
        "errors": 0,
        "calls": run.spend.calls,
    }
