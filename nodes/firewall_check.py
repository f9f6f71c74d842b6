"""Deny what the policy does not permit, before any call is spent on it."""

from keepgate.graph.state import State, Update
from keepgate.loop.admission import denial
from keepgate.loop.run import Run
from keepgate.loop.verdicts import as_update


def firewall_check(state: State, run: Run) -> Update:
    with run.trace.together():
        denials = [denial(run, proposal) for proposal in state["proposals"]]
    allowed = [proposal for proposal, denied in zip(state["proposals"], denials, strict=True) if not denied]
    if not allowed and denials and denials[-1]:
        return {"proposals": [], **as_update(denials[-1])}
    return {"proposals": allowed, "verdict": "allowed"}
