"""Put the round's edits on the working config. `agent.yaml` is not touched."""

from keepgate.graph.checkpointer import current_checkpoint
from keepgate.graph.state import State, Update
from keepgate.loop.admission import denial, proposed_config, rationale
from keepgate.loop.ideas import Proposal
from keepgate.loop.memory import Member
from keepgate.loop.run import Run
from keepgate.loop.settling import settle
from keepgate.project.history import undone_edits


def apply(state: State, run: Run) -> Update:
    token = current_checkpoint()
    with run.trace.together():
        run.record("token", token, {"token": token, "round": state["round"]})
        # State can be edited, so having come through `firewall-check` proves nothing.
        allowed = [proposal for proposal in state["proposals"] if not denial(run, proposal)]
    update = {"token": token, "first_token": state["first_token"] or token, "proposals": []}

    if not run.searches:
        working = proposed_config(run, allowed[0])[1] if allowed else state["working"]
        return {**update, "working": working, "searching": False}

    undone = undone_edits(run.trace) if allowed else set()
    for proposal in allowed:
        new = [member.edit.id for member in run.pool.admit(_members(run, proposal))]
        unwanted = [run.pool.account(id) | {"reason": "A person reverted it."} for id in new if id in undone]
        settle(run, "rolled_back", unwanted)
        run.ideas.admitted(proposal["proposer"], len(new) - len(unwanted))
    on_trial = {edit.factor: edit.id for edit in run.pool.edits([*state["kept"], *run.pool.search.open])}
    return {**update, "working": run.pool.config(on_trial.values())}


def _members(run: Run, proposal: Proposal) -> list[Member]:
    edits = run.boundary.edits(run.pool.edits(proposal["kept"]), proposed_config(run, proposal)[1])
    return [Member(edit, proposal["proposer"], rationale(proposal), proposal["shown"]) for edit in edits]
