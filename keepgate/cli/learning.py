"""Commands that take in runs, and draft and list tips."""

from __future__ import annotations

import click

from keepgate.cli.frame import Call, Output, command
from keepgate.cli.terminal import printable


@command()
@click.argument("file")
def observe(call: Call, file: str) -> Output:
    """Take in runs from production."""
    intake = call.project.observe(file)
    for problem in intake.problems:
        click.echo(f"keepgate: {printable(problem)}", err=True)
    counts = {"known already": intake.known, "updated": intake.updated, "skipped": intake.skipped}
    rest = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
    return Output(intake, f"Runs: {intake.added:,} new{rest}.", 2 if intake.skipped else 0)
