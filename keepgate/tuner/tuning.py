"""One tuning: look for drift, choose the cases and the ranges, and hand them to the loop."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from keepgate.alerts import alert
from keepgate.config.files import write_atomically
from keepgate.loop.request import OnProgress, Request, Result
from keepgate.project.folder import Folder
from keepgate.project.history import waiting
from keepgate.project.inputs import digest
from keepgate.records import Case
from keepgate.runs.records import ObservedRun
from keepgate.tuner import recent
from keepgate.tuner.drift import PERIODS_KEPT, Reading, Traffic
from keepgate.tuner.path import PURPOSE
from keepgate.tuner.regime import look_for_change
from keepgate.tuner.schedule import values_of
from keepgate.tuner.state import State

_FIELDS = ("input", "target", "id", "domain", "must_pass", "relevant", "context")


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
    cases: int = 0
    recent_cases: int = 0
    calls: int = 0
    result: Result | None = None
    problem: str | None = None
    """Why an alert could not be sent."""


def tune(
    folder: Folder, now: datetime, caps: Request, *, force: bool, on_progress: OnProgress | None, wait: float
) -> Tuned:
    with folder.exclusive("tuning", wait), folder.trace() as trace:
        state = State(folder, trace, now)
        stage, reason = state.stage()
        tuned = Tuned("skipped", reason, values_of(state.live.config), regime_change=state.unanswered)
        if state.pending:
            suggested = values_of(trace.config(str(state.pending.version)))
            return replace(tuned, verdict="pending", suggested=suggested)
        if stage != "due" and not (force and stage in ("warming_up", "resting")):
            return tuned
        tuned, request = _prepare(state, caps, tuned, force)
        if not request.bounds:
            reason = "Every parameter is held, or has used up its `max_move` for this period."
            return replace(tuned, reason=reason)
        from keepgate.loop.drive import drive

        result = drive(folder, request, on_progress, wait)
        pending = waiting(trace) if result.verdict == "pending" else None
        return replace(
            tuned,
            verdict=result.verdict,
            reason=result.reason,
            values=values_of(trace.config(result.version)),
            suggested=pending and values_of(trace.config(str(pending.version))),
            calls=result.calls,
            result=result,
        )


def _prepare(state: State, caps: Request, tuned: Tuned, force: bool) -> tuple[Tuned, Request]:
    """Record what the tuning rests on before any call is made."""
    settings, folder = state.settings, state.folder
    missed = (state.today - state.last_day).days if state.last_day else 0
    traffic = Traffic(_openers(state, PERIODS_KEPT * settings.period_days + max(missed, 0)))
    finding = look_for_change(traffic, state.today, state.last_day, state.regime_since, settings)
    change = finding.change or state.unanswered
    bounds = state.reach(manual=bool(change))
    found = recent.recent_cases(_under_live_values(state), sampled=settings.feedback == "sampled")
    own = state.project.case_files.read(folder)
    cases = recent.cases_to_tune_on(found, own.search + own.sealed)
    if not (file := state.unfinished_cases()):
        file = _start_afresh(folder, cases, state.project.columns)
    body = {
        "now": state.now.isoformat(),
        "forced": force,
        "drift": [asdict(reading) for reading in finding.readings],
        "change": finding.change,
        "since": finding.since and finding.since.isoformat(),
        "bounds": bounds,
        "cases": file,
    }
    state.trace.append("tuning", body, version=state.live.version)
    problem = finding.change and alert(
        state.project.webhook, "regime_change", finding.change, {"drift": body["drift"]}, folder.root
    )
    counts = {"cases": len(cases), "recent_cases": len(found)}
    tuned = replace(tuned, regime_change=change, drift=finding.readings, problem=problem, **counts)
    calls = settings.max_calls if caps.max_calls is None else caps.max_calls
    asked = {"purpose": PURPOSE, "proposers": ["parameters"], "cases": [file], "bounds": bounds}
    return tuned, replace(caps, max_calls=calls, manual=bool(change), **asked)


def _openers(state: State, days: int) -> Iterator[ObservedRun]:
    return recent.openers(state.runs((state.today - timedelta(days - 1)).isoformat()))


def _under_live_values(state: State) -> Iterator[ObservedRun]:
    """Answers known from other values were picked for suiting those, and would pull back towards them."""
    step = state.path[-1]
    same = {
        event.version: values_of(state.trace.config(str(event.version))) == step.values
        for event in state.trace.events("version")
    }
    changed = state.on_the_clock(step.event, step.at) if step.by != "start" else None
    for run in _openers(state, recent.PERIODS * state.settings.period_days):
        if same.get(run.version, changed is None or datetime.fromisoformat(run.at) >= changed):
            yield run


def _start_afresh(folder: Folder, cases: Sequence[Case], columns: Mapping[str, str]) -> str:
    """Write the cases to a file that stays as it is for as long as a person may take to answer."""
    rows = [{columns.get(name, name): getattr(case, name) for name in _FIELDS} for case in cases]
    path = folder.data / f"tuning-{digest(rows)}.jsonl"
    # A value that lost on last period's cases may win on these, so the search forgets too.
    for old in (*folder.data.glob("tuning-*.jsonl"), *folder.data.glob(f"search-{PURPOSE}.db*")):
        old.unlink()
    write_atomically(path, "".join(json.dumps(row) + "\n" for row in rows))
    return path.relative_to(folder.root).as_posix()
