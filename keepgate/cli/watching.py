"""Commands that judge the live version by production."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from keepgate.cli.deciding import signed
from keepgate.cli.frame import Call, Output, command
from keepgate.cli.terminal import as_json, table
from keepgate.wording import measure_text, one_line, printable

if TYPE_CHECKING:
    from keepgate.watch.watcher import Watched

_CASES_SHOWN = 50


@command()
@click.option("--follow", is_flag=True, help="Go on until interrupted, and print only news.")
@click.option("--every", type=click.FloatRange(0.05, 86400), default=30, help="Seconds between looks (30).")
def watch(call: Call, follow: bool, every: float) -> Output:
    """Judge the release by live outcomes, and revert a bad one."""
    if not follow:
        watched = call.project.watch()
        _warn(watched)
        return Output(watched, _text(watched), int(watched.action != "none"))
    troubled = False
    with suppress(KeyboardInterrupt):
        for watched in call.project.follow(every):
            troubled |= watched.action != "none"
            _warn(watched)
            click.echo(as_json(watched) if call.json else printable(_text(watched)))
    raise SystemExit(1 if troubled else 130)


@command()
@signed
def promote(call: Call, who: str | None, reason: str) -> Output:
    """Give the canary to everyone."""
    decision = call.project.promote(who=who, reason=reason)
    return Output(decision, f"Everyone gets version {decision.version} now.")


@command()
@click.argument("version", required=False)
@signed
def unbar(call: Call, version: str | None, who: str | None, reason: str) -> Output:
    """Let what watch reverted face the gate again."""
    decision = call.project.unbar(version, who=who, reason=reason)
    return Output(decision, f"Edits that may be proposed again: {len(decision.details['lifted'])}.")


@command("add-cases")
@click.option("--since", metavar="DATE", help="Only runs from then on (ISO 8601).")
@click.option("--dry-run", is_flag=True, help="List them, and add nothing.")
def add_cases(call: Call, since: str | None, dry_run: bool) -> Output:
    """Make cases of failed production runs that have a correction."""
    result = call.project.add_cases(since=since, dry_run=dry_run)
    shown = result.added if dry_run else result.added[:_CASES_SHOWN]
    rows = table([one_line(case.input, 70), "->", one_line(case.target, 40)] for case in shown)
    verb = "Would add" if dry_run else "Added"
    summary = f"{verb} {len(result.added):,} to {result.file}. Known already: {result.known:,}."
    return Output(result, f"{rows}\n{summary}".lstrip("\n"))


def _warn(watched: Watched) -> None:
    if watched.problem:
        click.echo(f"keepgate: {printable(watched.problem)}", err=True)


def _text(watched: Watched) -> str:
    line = f"{watched.action}: {watched.reason}"
    if watched.evidence is None or not watched.evidence.runs:
        return line
    rows = [["measure", "baseline", "release", "limit", "status"]]
    for check in watched.evidence.checks:
        values = (check.baseline, check.release, check.limit)
        rows.append(
            [check.name, *("-" if v is None else measure_text(check.name, v) for v in values), check.status]
        )
    return f"{line}\n{table(rows)}"
