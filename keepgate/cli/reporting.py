"""The command that writes the report."""

from __future__ import annotations

import click

from keepgate.cli.frame import Call, Output, command


@command()
@click.option("--out", metavar="FILE", help="Where to write it (report.html in the project).")
def report(call: Call, out: str | None) -> Output:
    """One HTML page: what is live and why, and every decision's evidence."""
    path = call.project.report(out)
    return Output({"path": path}, str(path))
