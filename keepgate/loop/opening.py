"""Which run a request means: the one that waits for a person, the one that was cut off, or a new one."""

from __future__ import annotations

import uuid
from dataclasses import asdict
from itertools import islice
from typing import Any

from pydantic import ValidationError

from keepgate.errors import SetupError
from keepgate.loop.request import Request
from keepgate.project.folder import Folder
from keepgate.project.history import waiting
from keepgate.project.inputs import Inputs, read_inputs
from keepgate.project.settings import Budget
from keepgate.project.versions import Released
from keepgate.trace import Event, Trace

DEFAULT_BUDGET = Budget(max_calls=3000, max_usd=20)
_CAPS = tuple(Budget.model_fields)
_RUNS_SEARCHED = 200


def open_run(
    folder: Folder, trace: Trace, request: Request, released: Released, thread: str | None
) -> tuple[Event, Inputs]:
    caps = check_caps(request)
    if not isinstance(request.candidate, dict | None):
        raise SetupError("A candidate must be a mapping of the keys of agent.yaml to replace.")
    inputs = read_inputs(folder, request.cases)
    if request.candidate is None and (earlier := _cut_off_after_release(trace, request, released.version)):
        return earlier, inputs
    if request.candidate is None and (earlier := _unfinished(trace, request)):
        theirs = _inputs_of(folder, earlier) if earlier.body["request"]["cases"] != request.cases else inputs
        if theirs and (earlier.version, earlier.body["seals"]) == (released.version, theirs.seals):
            asked = caps or _latest_budget(trace, earlier)["asked"]
            budget = {"asked": asked, "budget": theirs.settings.budget.model_dump(exclude_none=True) | asked}
            if budget["budget"] != _latest_budget(trace, earlier)["budget"]:
                trace.append("budget", budget, run=earlier.run)
            return earlier, theirs
        abandon(trace, earlier.run, "The released version, policy, cases or scorer changed before it ended.")
    with trace.together():
        trace.store_policy(inputs.policy.hash, inputs.policy.text)
        id = uuid.uuid4().hex[:16]
        body = {
            "request": asdict(request),
            "seals": inputs.seals,
            "manual": request.manual or inputs.settings.release == "manual",
            "budget": inputs.settings.budget.model_dump(exclude_none=True) | caps,
            "asked": caps,
            "thread": thread or id,
        }
        return trace.append("run", body, run=id, key=f"run:{id}", version=released.version), inputs


def budget_of(trace: Trace, run: Event) -> tuple[Budget, bool]:
    """A run's caps, as last given, and whether they are keepgate's defaults."""
    caps = _latest_budget(trace, run)["budget"]
    return (Budget(**caps), False) if caps else (DEFAULT_BUDGET, True)


def forget_caps(trace: Trace, run: Event) -> None:
    """A cap that was asked for may be the mistake that stopped the run, and must not come back with it."""
    trace.append("budget", {"asked": {}, "budget": {}}, run=run.run)


def _latest_budget(trace: Trace, run: Event) -> dict[str, Any]:
    return next((e.body for e in trace.events("budget", after=run.id) if e.run == run.run), run.body)


def check_caps(request: Request) -> dict[str, Any]:
    """The caps that a request gives."""
    if request.calls_per_minute is not None and not request.calls_per_minute > 0:
        raise SetupError(f"calls_per_minute is {request.calls_per_minute}. Give a number above 0.")
    try:
        return Budget(**{name: getattr(request, name) for name in _CAPS}).model_dump(exclude_none=True)
    except ValidationError as error:
        problem = error.errors()[0]
        raise SetupError(f"{problem['loc'][0]} is {problem['input']!r}: {problem['msg']}.") from None


def _inputs_of(folder: Folder, run: Event) -> Inputs | None:
    try:
        return read_inputs(folder, run.body["request"]["cases"])
    except SetupError:
        return None


def _cut_off_after_release(trace: Trace, request: Request, version: str) -> Event | None:
    release = trace.last("decision", verdicts=["released"])
    if release is None or release.version != version or trace.get(f"end:{release.run}"):
        return None
    run = trace.get(f"run:{release.run}")
    return run if run and run.body["request"]["purpose"] == request.purpose else None


def _unfinished(trace: Trace, request: Request) -> Event | None:
    if request.purpose != "doctor" and not request.dry_run and (pending := waiting(trace)):
        return trace.get(f"run:{pending.run}")
    for run in islice(trace.events("run"), _RUNS_SEARCHED):
        asked = run.body["request"]
        if (asked["purpose"], asked["dry_run"]) == (request.purpose, request.dry_run):
            over = trace.get(f"end:{run.run}") or trace.get(f"pending:{run.run}")
            return None if over or asked["candidate"] is not None else run
    return None


def abandon(trace: Trace, run: str | None, reason: str) -> None:
    with trace.together():
        if pending := trace.get(f"pending:{run}"):
            key, body = f"verdict:{run}:{pending.version}", pending.body | {"reason": reason}
            trace.append("decision", body, run=run, key=key, verdict="rejected", version=pending.version)
        trace.append("end", {"verdict": "abandoned", "reason": reason}, run=run, key=f"end:{run}")
