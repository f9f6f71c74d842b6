"""A proposal at the firewall. `firewall-check` comes through here, and `apply` again."""

from __future__ import annotations

from keepgate.config.changes import diff_text
from keepgate.config.values import merged, version_of
from keepgate.loop.ideas import Proposal
from keepgate.loop.run import Run
from keepgate.records import Config
from keepgate.secrets import redact_all
from keepgate.trace import Event

_LONGEST_SUMMARY = 160


def proposed_config(run: Run, proposal: Proposal) -> tuple[Config, Config]:
    """The config that the proposer saw, and the one that it asks for."""
    before = run.pool.config(proposal["kept"]) if proposal["kept"] else run.base.config
    return before, merged(before, redact_all(proposal["candidate"]))


def rationale(proposal: Proposal) -> str:
    return str(proposal["candidate"].get("rationale") or "")


def denial(run: Run, proposal: Proposal) -> Event | None:
    """Record the proposal and, if the firewall denies it, that decision."""
    before, after = proposed_config(run, proposal)
    version, ruling = version_of(after), run.boundary.check(before, after)
    diff = diff_text(before, after)
    told = {"proposer": proposal["proposer"], "rationale": rationale(proposal), "diff": diff}
    run.record("proposal", version, told, version)
    if ruling.allowed:
        return None
    with run.trace.together():
        run.trace.store_config(after)
        told |= {"rule": ruling.rule, "summary": _summary(diff), "base": run.trace.store_config(before)}
        event = run.decide(f"denied:{run.id}:{version}", "denied", ruling.reason, version, **told)
    run.ideas.denied(event.body)
    return event


def _summary(diff: str) -> str:
    lines = [" ".join(line.split()) for line in diff.splitlines()[2:] if line.startswith(("+", "-"))]
    return "; ".join(lines)[:_LONGEST_SUMMARY]
