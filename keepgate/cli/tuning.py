"""`keepgate tune`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from keepgate.cli import views
from keepgate.cli.deciding import caps, signed
from keepgate.cli.frame import EXIT_CODES, Call, Output, command, group
from keepgate.cli.terminal import progress, table
from keepgate.errors import SetupError
from keepgate.wording import moment

if TYPE_CHECKING:
    from keepgate.tuner.status import Parameter, TunerStatus

tune = group("tune", "Tune bounded parameters slowly, on recent runs.")


@command(under=tune)
def status(call: Call) -> Output:
    """The stage, the values, and every move with its reason."""
    now = call.project.tune_status()
    drift = [
        [reading["measure"], *map("{:.3f} against {:.3f}".format, reading["drift"], reading["baseline"])]
        for reading in now.drift
    ]
    drift = drift and [["drift in", "period before last", "last period"], *drift]
    return Output(now, _paragraphs(_standing(now), table(drift), table(_history(now))))


@command(under=tune)
@click.option("--force", is_flag=True, help="Skip the wait, but not the gate.")
@caps
def run(call: Call, force: bool, **limits: Any) -> Output:
    """Search for better values if that is due, and put them to the gate."""
    with progress() as show:
        tuned = call.project.tune_run(force=force, on_progress=show, **limits)
    if tuned.problem:
        click.echo(f"keepgate: {tuned.problem}", err=True)
    text = _paragraphs(
        _regime(tuned.regime_change),
        _comparison(tuned.values, tuned.suggested),
        tuned.cases and f"The cases are in {tuned.cases}.",
        views.result_text(tuned.result) if tuned.result else f"{tuned.verdict}: {tuned.reason}",
    )
    return Output(tuned, text, EXIT_CODES[tuned.verdict] if tuned.verdict in ("pending", "error") else 0)


@command(under=tune)
@click.argument("settings", nargs=-1, metavar="[NAME[=VALUE]]...")
@signed
def freeze(call: Call, settings: tuple[str, ...], who: str | None, reason: str) -> Output:
    """Hold parameters (by default all), as they are or at a value."""
    parts = [setting.partition("=") for setting in settings]
    values = {name: _number(name, text) for name, equals, text in parts if equals}
    now = call.project.tune_freeze(*(name for name, _, _ in parts), values=values, who=who, reason=reason)
    return Output(now, _standing(now))


@command(under=tune)
@click.argument("names", nargs=-1, metavar="[NAME]...")
@signed
def unfreeze(call: Call, names: tuple[str, ...], who: str | None, reason: str) -> Output:
    """Free parameters (by default all), however they came to be held."""
    now = call.project.tune_unfreeze(*names, who=who, reason=reason)
    return Output(now, _standing(now))


@command(under=tune)
@signed
def reset(call: Call, who: str | None, reason: str) -> Output:
    """Go back to the anchor's values, and start the warm-up again."""
    now = call.project.tune_reset(who=who, reason=reason)
    return Output(now, _standing(now))


def _number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise SetupError(f"{text!r} is not a number. Write it as {name}=5 or {name}=0.5.") from None


def _standing(now: TunerStatus) -> str:
    header: list[object] = ["parameter", "value", "default", "bounds", "max move", "held"]
    return _paragraphs(
        f"{now.stage.replace('_', ' ')}: {now.reason}",
        _regime(now.regime_change),
        _comparison(now.values, now.suggested),
        table([header, *map(_row, now.parameters)]) if now.parameters else None,
    )


def _row(parameter: Parameter) -> list[object]:
    hold, bounds = parameter.hold, parameter.bounds
    held = hold and f"{hold.how} by {hold.who or 'a person'}{hold.reason and ': '}{hold.reason}"
    cells = [parameter.default, bounds and f"{bounds[0]} to {bounds[1]}", parameter.max_move, held]
    return [parameter.name, parameter.value, *("-" if cell is None else cell for cell in cells)]


def _history(now: TunerStatus) -> list[list[object]]:
    rows: dict[int, list[object]] = {}
    for step in now.history:
        moves = ", ".join(f"{name} {before} to {after}" for name, (before, after) in step.moves.items())
        rows[step.event] = [moment(step.at), step.by, moves, step.reason]
    for act in now.acts:
        values = ", ".join(f"{name} {value}" for name, value in act.values.items())
        rows[act.event] = [moment(act.at), act.action, values, f"By {act.who}. {act.reason}"]
    return [rows[event] for event in sorted(rows, reverse=True)]


def _regime(change: str | None) -> str | None:
    return change and f"{change} The next move waits for a person."


def _comparison(values: dict[str, Any], suggested: dict[str, Any] | None) -> str | None:
    rows = [[name, values.get(name, "-"), value] for name, value in (suggested or {}).items()]
    return table([["parameter", "current", "suggested"], *rows]) if rows else None


def _paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))
