"""Put the round's edits on the working config. `agent.yaml` is not touched."""

from keepgate.graph.checkpointer import current_checkpoint
from keepgate.graph.state import State, Update
from keepgate.loop.admission import denial, proposed_config, rationale
from keepgate.loop.ideas import Proposal
from keepgate.loop.memory import Member
from keepgate.loop.run import Run


def apply(state: State, run: Run) -> Update:
    token = current_checkpoint()
    with run.trace.together():
        run.record("token", token, {"token": token, "round": state["round"]})
        # State can be edited, so having come through `firewall-check` proves nothing.
        allowed = [proposal for proposal in state["proposals"] if not denial(run, proposal)]
    update = {"token": token, "first_token": state["first_token"] or token, "proposals": []}

    if run.request.candidate is not None:
        working = proposed_config(run, allowed[0])[1] if allowed else state["working"]
        return {**update, "working": working, "searching": False}

    for proposal in allowed:
        run.ideas.admitted(proposal["proposer"], len(run.pool.admit(_members(run, proposal))))
    on_trial = {edit.factor: edit.id for edit in run.pool.edits([*state["kept"], *run.pool.search.open])}
    return {**update, "working": run.pool.config(on_trial.values())}


def _members(run: Run, proposal: Proposal) -> list[Member]:
    edits = run.boundary.edits(run.pool.edits(proposal["kept"]), proposed_config(run, proposal)[1])
    return [Member(edit, proposal["proposer"], rationale(proposal), proposal["shown"]) for edit in edits]
