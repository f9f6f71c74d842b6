"""Commands that take in runs, and draft and list tips."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from keepgate.cli.frame import Call, Output, command, group
from keepgate.cli.terminal import table
from keepgate.wording import one_line, printable

if TYPE_CHECKING:
    from keepgate.tips.records import Tip

_ROWS = 40
_STATUSES = ("live", "trial", "draft", "outdone", "rolled_back", "denied", "removed", "retired")


@command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
def observe(call: Call, files: tuple[str, ...]) -> Output:
    """Take in runs from production, or inspect logs. `-` is standard input."""
    intakes = [call.project.observe(file) for file in files]
    problems = [problem for intake in intakes for problem in intake.problems]
    for problem in problems:
        click.echo(f"keepgate: {printable(problem)}", err=True)
    words = {"added": "new", "known": "known already", "updated": "updated", "skipped": "skipped"}
    counts = {name: sum(getattr(intake, name) for intake in intakes) for name in words}
    told = ", ".join(f"{n:,} {words[name]}" for name, n in counts.items() if n or name == "added")
    advice = " Mend those and take the file in again: no run is stored twice." if problems else ""
    return Output({**counts, "problems": problems}, f"Runs: {told}.{advice}", 2 if problems else 0)


@command()
@click.option("--max-calls", type=click.IntRange(min=0), help="How many drafts the model may reword.")
def learn(call: Call, max_calls: int | None) -> Output:
    """Grade new runs, and draft tips from them."""
    learned = call.project.learn(max_calls=max_calls)
    if learned.problem:
        click.echo(f"keepgate: {printable(learned.problem)} The plain wording stands.", err=True)
    grades = ", ".join(f"{count:,} got {grade}" for grade, count in learned.grades.items())
    lines = [
        f"Grades: {grades}." if grades else "No new runs to learn from. `keepgate observe` takes them in."
    ]
    if learned.sealed:
        lines.append(f"Passed over, being on sealed cases: {learned.sealed:,}.")
    if learned.calls:
        lines.append(
            f"Model calls: {learned.calls}" + ("." if learned.usd is None else f", ${learned.usd:.4f}.")
        )
    if drafts := [tip for tip in learned.tips if tip.status == "draft"]:
        lines += [
            _listing(drafts),
            f"Drafts: {len(drafts):,}, {learned.drafted:,} new. `keepgate run` tries them.",
        ]
    return Output(learned.tips, "\n".join(lines))


tips = group("tips", "List, show, retire and export tips.")
tips.invoke_without_command, tips.no_args_is_help = True, False


@command("list", under=tips)
@click.option("--status", type=click.Choice(_STATUSES), help="Only tips with this status.")
@click.option("--domain", help="Only tips of this domain.")
@click.option("--all", "everything", is_flag=True, help=f"More than the first {_ROWS}.")
def list_tips(call: Call, status: str | None, domain: str | None, everything: bool) -> Output:
    """Every tip with its status and measured effect. The default."""
    found = [
        tip for tip in call.project.tips() if status in (None, tip.status) and domain in (None, tip.domain)
    ]
    empty = "No tips. `keepgate learn` drafts them from observed runs."
    return Output(found, _listing(found, len(found) if everything else _ROWS) if found else empty)


@click.pass_context
def _list_by_default(context: click.Context, /, **_: object) -> None:
    if context.invoked_subcommand is None:
        context.invoke(list_tips)


tips.callback = _list_by_default


@command(under=tips)
@click.argument("id")
def show(call: Call, id: str) -> Output:
    """One tip, and the runs that it came from."""
    from keepgate.tips.export import facts

    tip = call.project.tip(id)
    return Output(tip, f"{tip.id} ({tip.kind})\n{tip.text}\n\n{table(facts(tip))}")


@command(under=tips)
@click.argument("id")
@click.option("--reason", default="", help="Why, for the record.")
def retire(call: Call, id: str, reason: str) -> Output:
    """Never propose a draft again, or propose a live tip's removal."""
    tip = call.project.retire(id, reason)
    if tip.status != "live":
        return Output(tip, f"Tip {tip.id} is retired, and will not be proposed again.")
    return Output(
        tip,
        f"Tip {tip.id} is still live. `keepgate run` will propose its removal, which has to pass the gate.\n"
        "To take it out now, delete it from agent.yaml. It will not be proposed again.",
    )


@command(under=tips)
def errors(call: Call) -> Output:
    """The error registry: what failed, how often, and what mended it."""
    from keepgate.tips.export import error_rows

    found = call.project.errors()
    return Output(found, table(error_rows(found)) if found else "No errors in the runs learned from.")


@command(under=tips)
@click.option("--grade", type=click.IntRange(1, 5), help="Only runs with this grade.")
@click.option("-n", "limit", type=click.IntRange(min=1), default=_ROWS, show_default=True, help="How many.")
def runs(call: Call, grade: int | None, limit: int) -> Output:
    """Runs with their grades and notes, newest first."""
    found = call.project.grades(limit, grade=grade)
    rows = [(r.grade, r.id, r.note, " ".join(r.triggers), one_line(r.input, 60)) for r in found]
    return Output(
        found, table([("grade", "run", "note", "triggers", "input"), *rows]) if rows else "No graded runs."
    )


@command(under=tips)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
def export(call: Call, out: Path | None) -> Output:
    """The tips and the error registry as Markdown."""
    text = call.project.export_tips()
    if out is None:
        return Output({"markdown": text}, text, exact=True)
    out.write_text(text, encoding="utf-8")
    return Output({"path": str(out)}, f"Wrote {out}.")


def _listing(found: Sequence[Tip], most: int = _ROWS) -> str:
    from keepgate.tips.export import effect_text

    rows: list[Sequence[object]] = [("id", "status", "kind", "domain", "runs", "effect", "text")]
    for tip in found[:most]:
        status = f"{tip.status}, in doubt" if tip.removal else tip.status
        rows.append(
            (tip.id, status, tip.kind, tip.domain or "-", tip.runs, effect_text(tip.effect), tip.text)
        )
    more = f"\nAnd {len(found) - most:,} more: `keepgate tips list --all`." if len(found) > most else ""
    return table(rows) + more
