"""Rewrite `agent.yaml`, if the trace holds evidence for exactly this config."""

from dataclasses import replace

from keepgate.config.values import version_of
from keepgate.errors import EvaluationError
from keepgate.graph.state import State, Update
from keepgate.loop.boundary import Boundary
from keepgate.loop.evidence import target_source
from keepgate.loop.run import Run
from keepgate.loop.verdicts import as_update, conclude, disturbance, final
from keepgate.project.lock import Lock
from keepgate.project.versions import current, switch
from keepgate.secrets import redact_all
from keepgate.trace import Event


def release(state: State, run: Run) -> Update:
    candidate = redact_all(state["working"])
    version = version_of(candidate)
    decision = final(run, version)
    if decision is None and (obstacle := _obstacle(run, version)):
        decision = conclude(run, candidate, "rejected", obstacle)
    decision = decision or _release(run, version)
    update = {**as_update(decision), "searching": False}
    if decision.verdict == "released":
        if edits := decision.body["edits"]:
            run.pool.released([edit["id"] for edit in edits], version)
        try:
            run.worker.install(candidate)
        except EvaluationError as error:
            update["reason"] += f" {error} The next run applies the release before anything else."
    return update


def _obstacle(run: Run, version: str) -> str | None:
    evidence, approval = run.recorded("evidence", version), run.recorded("approval", version)
    if evidence is None or evidence.body["evidence"]["verdict"] != "released" or run.request.dry_run:
        return "The trace holds no passing evidence for this config."
    if run.event.body["manual"] and not (approval and approval.body["approved"]):
        return "The trace holds no approval for this config."
    if approval and evidence.body["target"] != target_source(run):
        return "The target's code changed while the candidate waited, so nothing is released."
    if problem := disturbance(run):
        return problem
    # A person may have frozen a parameter since the run began.
    now = Boundary(run.inputs.policy, current(run.folder, run.trace), ())
    ruling = now.check_series(run.trace.config(version))
    return None if ruling.allowed else ruling.reason


def _release(run: Run, version: str) -> Event:
    evidence, approval = run.recorded("evidence", version), run.recorded("approval", version)
    assert evidence
    candidate, reason = run.trace.config(version), evidence.body["evidence"]["reason"]
    who = {"who": approval.body["who"], "note": approval.body["reason"]} if approval else {}
    decision = switch(
        run.folder,
        run.trace,
        candidate,
        lambda: conclude(run, candidate, "released", reason, **who),
        expect=run.base.version,
        change=lambda lock: _after_release(run, lock),
    )
    return decision or conclude(run, candidate, "rejected", disturbance(run) or "agent.yaml changed.")


def _after_release(run: Run, lock: Lock) -> Lock:
    share, before = run.settings.canary, run.base.lock
    # A release during a canary takes its place. Most conversations stay on the proven version.
    previous = before.previous if share and before.canary else lock.previous
    return replace(lock, looks=0, canary=share, previous=previous)
