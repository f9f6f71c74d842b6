"""One tuning: look for drift, choose the cases and the ranges, and hand them to the loop."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any

from keepgate.alerts import alert
from keepgate.config.files import write_atomically
from keepgate.loop.request import OnProgress, Request, Result
from keepgate.project.folder import Folder
from keepgate.project.inputs import digest
from keepgate.tuner import recent
from keepgate.tuner.drift import PERIODS_KEPT, Reading, Traffic
from keepgate.tuner.path import PURPOSE
from keepgate.tuner.regime import Finding, look_for_change
from keepgate.tuner.schedule import values_of
from keepgate.tuner.state import State

_FIELDS = ("input", "target", "id", "domain", "must_pass", "relevant", "context")
_NO_ROOM = "Every parameter is held, or has used up its `max_move` for this period."


@dataclass(frozen=True)
class Tuned:
    verdict: str
    """A run's verdict, or `skipped` where the tuner did not act."""
    reason: str
    values: dict[str, Any]
    """The parameters that are live now."""
    suggested: dict[str, Any] | None = None
    """Those that wait for a person."""
    regime_change: str | None = None
    drift: list[Reading] = field(default_factory=list)
    cases: str | None = None
    """The file of the cases that it ran on."""
    calls: int = 0
    result: Result | None = None
    problem: str | None = None
    """Why an alert could not be sent."""


def tune(
    folder: Folder, now: datetime, caps: Request, *, force: bool, on_progress: OnProgress | None, wait: float
) -> Tuned:
    with folder.exclusive("tuning", wait), folder.trace() as trace:
        state = State(folder, trace, now)
        (stage, reason), values = state.stage(), values_of(state.live.config)
        if stage != "due" and not (force and stage in ("warming_up", "resting")):
            verdict = "pending" if state.pending else "skipped"
            return Tuned(verdict, reason, values, state.suggested(), state.unanswered)

        finding = _look_for_change(state)
        change = finding.change or state.unanswered
        tuned = Tuned("skipped", _NO_ROOM, values, None, change, finding.readings)
        if not (bounds := state.reach(manual=bool(change))):
            # A forced tuning that could do nothing must not put off the next one.
            problem = _record(state, finding, {}, None) if stage == "due" or finding.change else None
            return replace(tuned, problem=problem)

        file = (None if finding.change else state.unfinished_cases()) or _start_afresh(state)
        problem = _record(state, finding, bounds, file)
        request = replace(
            caps,
            purpose=PURPOSE,
            proposers=["parameters"],
            cases=[file],
            bounds=bounds,
            manual=bool(change),
            max_calls=state.settings.max_calls if caps.max_calls is None else caps.max_calls,
        )
        from keepgate.loop.drive import drive

        result = drive(folder, request, on_progress, wait)
        after = State(folder, trace, now)
        values, calls = values_of(after.live.config), result.calls
        tuned = replace(tuned, verdict=result.verdict, reason=result.reason, values=values, calls=calls)
        return replace(tuned, suggested=after.suggested(), cases=file, result=result, problem=problem)


def _look_for_change(state: State) -> Finding:
    settings = state.settings
    missed = max((state.today - state.last_day).days, 0) if state.last_day else 0
    traffic = Traffic(state.openers(PERIODS_KEPT * settings.period_days + missed))
    return look_for_change(traffic, state.today, state.last_day, state.regime_since, settings)


def _record(state: State, finding: Finding, bounds: Mapping[str, Any], file: str | None) -> str | None:
    """Record what the tuning rests on, before any call. Returns the problem if an alert was not sent."""
    drift = [asdict(reading) for reading in finding.readings]
    since = finding.since.isoformat() if finding.since else None
    body = {"now": state.now.isoformat(), "drift": drift, "change": finding.change, "since": since}
    state.trace.append("tuning", body | {"bounds": bounds, "cases": file}, version=state.live.version)
    if not finding.change:
        return None
    return alert(state.project.webhook, "regime_change", finding.change, {"drift": drift}, state.folder.root)


def _start_afresh(state: State) -> str:
    """Write the cases to a file that stays as it is for as long as a person may take to answer."""
    folder, columns = state.folder, state.project.columns
    found = recent.recent_cases(state.recent_runs(), sampled=state.settings.feedback == "sampled")
    own = state.project.case_files.read(folder)
    cases = recent.cases_to_tune_on(found, own.search + own.sealed)
    rows = [{columns.get(name, name): getattr(case, name) for name in _FIELDS} for case in cases]
    if (run := state.last_run) and not state.trace.get(f"pending:{run.run}"):
        # Resumed, a run that was cut off would keep its old ranges, and its leave to release unasked.
        body = {"verdict": "abandoned", "reason": "A new tuning took its place."}
        state.trace.append("end", body, run=run.run, key=f"end:{run.run}")
    # A value that lost on last period's cases may win on these, so the search forgets too.
    for old in (*folder.data.glob("tuning-*.jsonl"), *folder.data.glob(f"search-{PURPOSE}.db*")):
        old.unlink()
    path = folder.data / f"tuning-{digest(rows)}.jsonl"
    write_atomically(path, "".join(json.dumps(row) + "\n" for row in rows))
    return path.relative_to(folder.root).as_posix()
