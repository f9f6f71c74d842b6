"""Commands that judge or change the released version."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from keepgate.cli import views
from keepgate.cli.frame import EXIT_CODES, Call, Output, command
from keepgate.cli.terminal import progress

_FILE = click.Path(dir_okay=False, path_type=Path)
# Finding nothing to release is a run's usual end, and no failure.
_RUN_EXIT_CODES = {verdict: EXIT_CODES[verdict] for verdict in ("pending", "error")}


def caps(function: Any) -> Any:
    function = click.option("--max-minutes", type=float, metavar="M", help="Cap on time.")(function)
    function = click.option("--max-usd", type=float, metavar="X", help="Cap on dollars.")(function)
    return click.option("--max-calls", type=int, metavar="N", help="Cap on calls.")(function)


def signed(function: Any) -> Any:
    function = click.option("-m", "--reason", default="", help="Why, for the record.")(function)
    return click.option("--who", help="Who decides. By default, the user's name.")(function)


@command()
@click.argument("projects", nargs=-1, metavar="[DIR]...")
@caps
@click.option("--calls-per-minute", type=float, metavar="N", help="Cap on the rate of calls.")
def run(call: Call, projects: tuple[str, ...], **limits: Any) -> Output:
    """Search for a better config, confirm it, and release it. Several projects share the caps."""
    with progress() as show:
        if not projects:
            result = call.project.run(on_progress=show, **limits)
            return Output(result, views.result_text(result), _RUN_EXIT_CODES.get(result.verdict, 0))
        from keepgate.fleet import run_many

        rows = run_many([call.folder / project for project in projects], on_progress=show, **limits)
    return Output(rows, views.fleet_text(rows), max(_RUN_EXIT_CODES.get(row.verdict, 0) for row in rows))


@command()
@click.argument("file", type=_FILE)
def check(call: Call, file: Path) -> Output:
    """Put a candidate through the firewall alone."""
    ruling = call.project.check(_found(call, file))
    verdict = "allowed" if ruling.allowed else "denied"
    data = {"verdict": verdict, "reason": ruling.reason, "rule": ruling.rule}
    return Output(data, f"{verdict}: {ruling.reason}", EXIT_CODES.get(verdict, 0))


@command()
@click.argument("file", type=_FILE)
@click.option("--dry-run", is_flag=True, help="Judge it, and release nothing.")
@click.option("--markdown", type=_FILE, help="Write a summary for a pull request here.")
@click.option("--junit", type=_FILE, help="Write JUnit XML here.")
@caps
def gate(
    call: Call, file: Path, dry_run: bool, markdown: Path | None, junit: Path | None, **limits: Any
) -> Output:
    """Put a candidate through the firewall and the gate."""
    from keepgate.cli import ci

    with progress() as show:
        result = call.project.gate(_found(call, file), dry_run=dry_run, on_progress=show, **limits)
    for path, render in ((markdown, ci.markdown), (junit, ci.junit)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(render(result), encoding="utf-8")
    return Output(result, views.result_text(result), EXIT_CODES.get(result.verdict, 0))


@command()
@click.argument("version", required=False)
@signed
def approve(call: Call, version: str | None, who: str | None, reason: str) -> Output:
    """Release what waits for a person."""
    result = call.project.approve(version, who=who, reason=reason)
    return Output(result, views.result_text(result), EXIT_CODES.get(result.verdict, 0))


@command()
@click.argument("version", required=False)
@signed
def reject(call: Call, version: str | None, who: str | None, reason: str) -> Output:
    """Refuse what waits for a person."""
    result = call.project.reject(version, who=who, reason=reason)
    return Output(result, f"{result.verdict}: {result.reason}")


@command()
@click.argument("version", required=False)
@signed
def revert(call: Call, version: str | None, who: str | None, reason: str) -> Output:
    """Go back to the previous version, or to VERSION."""
    decision = call.project.revert(version, who=who, reason=reason)
    return Output(decision, f"{decision.details['diff']}\nVersion {decision.version} is live.")


def _found(call: Call, file: Path) -> Path:
    """A file is looked for from the working directory, then from the project's folder."""
    return call.folder / file if not file.exists() and (call.folder / file).exists() else file
