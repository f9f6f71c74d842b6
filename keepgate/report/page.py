"""Filling the templates, within a size that a browser opens at once."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from importlib.resources import files
from itertools import islice
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from keepgate import wording
from keepgate.config.emit import document
from keepgate.project.folder import Folder
from keepgate.project.history import Decision
from keepgate.report import details, edits, scales
from keepgate.report.advice import read_advice
from keepgate.report.details import Details, Excerpt
from keepgate.report.history import History, lineage, read_history
from keepgate.report.parameters import read_tuning
from keepgate.secrets import redact
from keepgate.trace import Trace
from keepgate.watch.outcomes import live_outcomes

if TYPE_CHECKING:
    from keepgate.api.history import Status

ROOM = 2_500_000
"""Bytes for opened decisions. Beyond them, a decision keeps its line and names the command for the rest."""
MOST_POLICIES = 10
MOST_OUTCOMES = 20
_LONGEST_TEXT = 2000


def render(folder: Folder, trace: Trace, status: Status) -> str:
    history = read_history(trace, status.decisions, status.pending)
    origin = next(lineage(history.steps), None)
    first = [status.pending, history.steps[0].decision, origin.decision if origin else None]
    decisions = _by_importance(history, first)
    hashes = dict.fromkeys(decision.policy_hash for decision in decisions if decision.policy_hash)
    policies = {name: Excerpt.of(trace.policy(name)) for name in islice(hashes, MOST_POLICIES)}
    opened: dict[int, Markup] = {}
    environment = _environment(
        opened=opened,
        status=status,
        details=Details(folder, trace),
        policies=policies,
        listed={decision.id for decision in decisions},
    )
    outcomes = sorted(live_outcomes(folder), key=lambda outcome: outcome.last, reverse=True)
    style = files(__package__).joinpath("templates/style.css").read_text(encoding="utf-8")
    opened |= _within_room(decisions, environment.get_template("decision.html").render)
    return environment.get_template("report.html").render(
        name=folder.root.name,
        written=datetime.now(UTC).isoformat(),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        history=history,
        origin=origin,
        alert=trace.last("alert", version=status.version),
        config=Excerpt.of(document(trace.config(status.version))),
        effects=edits.effects(trace, history),
        advice=read_advice(folder),
        tuning=read_tuning(trace),
        outcomes=[replace(found, version=redact(found.version)) for found in outcomes[:MOST_OUTCOMES]],
        all_outcomes=len(outcomes),
    )


def _by_importance(history: History, first: Iterable[Decision | None]) -> list[Decision]:
    """Each list's newest come before any list's oldest."""
    releases = [step.decision for step in history.steps if step.decision]
    lists = (releases, history.judged.newest, history.denied.newest, history.screened.newest)
    ranked = sorted((pair for found in lists for pair in enumerate(found)), key=lambda pair: pair[0])
    return list({d.id: d for d in (*first, *(decision for _, decision in ranked)) if d}.values())


def _within_room(decisions: list[Decision], body: Callable[..., str]) -> dict[int, Markup]:
    opened, used = {}, 0
    for decision in decisions:
        if used > ROOM:
            break
        opened[decision.id] = Markup(body(decision=decision))
        used += len(opened[decision.id].encode())
    return opened


def _environment(**facts: Any) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= facts | {"wording": wording, "scales": scales, "edits": edits}
    environment.filters |= {
        "points": lambda fraction: _with_minus(wording.points(fraction)),
        "rise": lambda fraction: _with_minus(wording.rise_text(fraction)),
        "tick": lambda value: _with_minus(f"{round(value, 12):,.6g}"),
        "count": "{:,}".format,
        "words": lambda name: name.replace("_", " "),
        "moment": wording.moment,
        "one_line": wording.one_line,
        "measured": scales.measured,
        "effect": edits.Effect.of,
        "line_kind": details.line_kind,
    }
    return environment


def _as_text(value: object) -> object:
    """Every value passes here on its way to autoescaping, so no field can be left unbounded by mistake."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return wording.printable(value if len(value) <= _LONGEST_TEXT else f"{value[:_LONGEST_TEXT]}…")


def _with_minus(figure: str) -> str:
    return figure.replace("-", "−")
