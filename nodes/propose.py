"""Fill the pool's free places with candidates, or end the search."""

from keepgate.errors import EvaluationError
from keepgate.graph.state import State, Update
from keepgate.loop.ideas import Proposal
from keepgate.loop.run import Run

MOST_ERRORS = 3


def propose(state: State, run: Run) -> Update:
    if (candidate := run.request.candidate) is not None:
        if state["verdict"] == "denied":
            return {"searching": False}
        return {"round": 1, "proposals": [Proposal(proposer="given", candidate=candidate, kept=[], shown=[])]}

    run.stage = "searching"
    dry = run.ideas.dry and not state["asked"]
    over = run.pool.search.over(run.spent, run.left, dry) and not run.ideas.waiting
    if over or run.trials.exhausted or state["errors"] >= MOST_ERRORS:
        return {"searching": False, "proposals": []}
    round = state["round"] + 1
    try:
        proposals, asked = run.ideas.gather(round, state["kept"], state["asked"])
    except EvaluationError as error:
        decision = run.decide(f"error:{run.id}:{round}:propose", "error", str(error))
        failed = {"verdict": "error", "reason": str(error), "decision": decision.id, "errors": MOST_ERRORS}
        return {"searching": False, "proposals": [], **failed}
    return {"round": round, "proposals": proposals, "asked": asked}
