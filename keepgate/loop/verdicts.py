"""The checks and records that `confirm`, `approve` and `release` share. They trust the trace alone."""

from __future__ import annotations

from typing import Any

from keepgate.config.changes import diff_text
from keepgate.config.values import version_of
from keepgate.errors import SetupError
from keepgate.firewall import Ruling
from keepgate.loop.run import Run
from keepgate.project.inputs import read_inputs
from keepgate.project.versions import current
from keepgate.records import Config
from keepgate.trace import Event


def permitted(run: Run, candidate: Config, kept: list[str]) -> Ruling:
    """A candidate is a series of edits that the firewall has passed, or has to pass as one proposal."""
    if kept and run.searches and version_of(run.pool.config(kept)) == version_of(candidate):
        return run.boundary.check_series(candidate)
    return run.boundary.check(run.base.config, candidate)


def disturbance(run: Run) -> str | None:
    """What has changed on disk since the run began, if that voids its evidence."""
    try:
        seals = read_inputs(run.folder, run.request.cases).seals
        live = current(run.folder, run.trace)
    except SetupError as error:
        return f"The project changed during the run, so nothing is released. {error}"
    if changed := [name for name, seal in run.event.body["seals"].items() if seals.get(name) != seal]:
        return f"The {' and '.join(changed)} changed on disk during the run, so nothing is released."
    if live.version != run.base.version:
        return "agent.yaml changed during the run. It stays as it is, and nothing is released."
    return None


def final(run: Run, version: str) -> Event | None:
    return run.trace.get(f"verdict:{run.id}:{version}")


def conclude(run: Run, candidate: Config, verdict: str, reason: str, **more: Any) -> Event:
    """Record the run's verdict on a candidate, with its evidence if the gate has any."""
    with run.trace.together():
        version = run.trace.store_config(candidate)
        evidence = run.recorded("evidence", version)
        key = f"pending:{run.id}" if verdict == "pending" else f"verdict:{run.id}:{version}"
        diff = diff_text(run.base.config, candidate)
        body = {"diff": diff, "purpose": run.request.purpose, **(evidence.body if evidence else {}), **more}
        return run.decide(key, verdict, reason, version, **body)


def as_update(decision: Event) -> dict[str, Any]:
    return {"verdict": decision.verdict, "reason": decision.body["reason"], "decision": decision.id}
