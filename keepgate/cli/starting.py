"""Commands for getting a project started."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

import click

from keepgate.cli.frame import Call, Output, command
from keepgate.cli.terminal import progress, table
from keepgate.wording import one_line


@command()
@click.option("--dir", "place", default=".demo", help="Where to put the copy of the example (.demo).")
def demo(call: Call, place: str) -> Output:
    """The whole loop on the example, with a local model."""
    from keepgate.cli.demo import show_the_loop

    return show_the_loop(call.folder / place)


@command()
@click.argument("directory", metavar="DIR")
@click.option(
    "--cases", type=click.Path(path_type=Path), help="Labelled cases: CSV, TSV, JSON, JSON Lines, xlsx."
)
@click.option("--model", help="The model's name. By default, the small local one.")
@click.option("--base-url", help="An OpenAI-compatible endpoint.")
@click.option("--sample", type=int, help="The most cases to take from a large file (800).")
@click.option("--column", "columns", multiple=True, metavar="OURS=THEIRS", help="Such as input=Message.")
def init(call: Call, directory: str, cases: Path | None, columns: tuple[str, ...], **options: Any) -> Output:
    """Make a new project: with --cases, a working router."""
    from keepgate import scaffold

    named = {ours: theirs for ours, _, theirs in (column.partition("=") for column in columns)}
    given = {name: value for name, value in options.items() if value is not None}
    created = scaffold.init(call.folder / directory, cases, columns=named, **given)
    kept = [f"Kept your own {name}." for name in created.kept]
    where = shlex.quote(str(created.folder))
    steps = f"Next: keepgate -C {where} doctor, then keepgate -C {where} run"
    return Output(created, "\n".join([*created.notes, *kept, steps]))


@command()
def cases(call: Call) -> Output:
    """The cases as they were read, each with its split."""
    rows = call.project.cases()
    if call.json:
        return Output(rows, "")
    sealed = sum(case.split == "sealed" for case in rows)
    listed = table(
        [case.split, one_line(" | ".join(case.targets), 40), one_line(case.input, 100)] for case in rows
    )
    return Output(rows, f"{listed}\n{len(rows):,} cases: {len(rows) - sealed:,} search, {sealed:,} sealed.")


@command()
@click.option("--max-calls", type=click.IntRange(min=6), default=60, metavar="N", help="Calls to spend (60).")
def doctor(call: Call, max_calls: int) -> Output:
    """Is this project ready, and what gain can its cases detect?"""
    with progress() as show:
        checkup = call.project.doctor(max_calls=max_calls, on_progress=show)
    text = table([check.status, check.name, check.finding] for check in checkup.checks)
    return Output(checkup, text, 0 if checkup.ready else 1)
