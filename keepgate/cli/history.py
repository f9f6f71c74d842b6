"""Commands that read the project's past."""

from __future__ import annotations

import click

from keepgate.cli import views
from keepgate.cli.frame import Call, Output, command
from keepgate.cli.terminal import table
from keepgate.errors import SetupError
from keepgate.wording import moment

_LOG_ROWS = 30


@command()
def status(call: Call) -> Output:
    """What is live, why, and what waits."""
    now = call.project.status()
    rows: list[tuple[str, object]] = [
        ("live", f"{now.version}, {now.how} {moment(now.since or '')}"),
        ("why", now.why),
        ("anchor", now.anchor),
        ("looks spent", now.looks),
    ]
    if now.canary is not None:
        rows.append(("canary", f"{now.canary:.0%} of conversations"))
    if run := now.last_run:
        resume = (
            " (under way, or cut off: the same command resumes it)" if run["verdict"] == "unfinished" else ""
        )
        rows.append((f"last {run['purpose']}", f"{moment(run['at'])}: {run['verdict']}{resume}"))
    if now.decisions:
        rows.append(("decisions", ", ".join(f"{n} {verdict}" for verdict, n in now.decisions.items())))
    if pending := now.pending:
        rows.append(
            (
                "waiting",
                f"{pending.version}: see `keepgate show --decision {pending.id}`, then approve or reject",
            )
        )
    return Output(now, table(rows))


@command()
@click.option("-n", "limit", type=click.IntRange(min=1), help="How many (30, or 1,000 as JSON).")
@click.option("--all", "everything", is_flag=True, help="Every decision.")
@click.option("--verdict", "verdicts", multiple=True, help="Only this verdict. May be repeated.")
def log(call: Call, limit: int | None, everything: bool, verdicts: tuple[str, ...]) -> Output:
    """Decisions, newest first."""
    from keepgate.api.history import LOG_LIMIT

    most = None if everything else limit or (LOG_LIMIT if call.json else _LOG_ROWS)
    decisions = call.project.log(most, verdicts=verdicts)
    if len(decisions) == most and not limit:
        click.echo(f"The newest {most} are shown. --all gives the rest.", err=True)
    return Output(decisions, "" if call.json else table(map(views.log_row, decisions)) or "No decisions yet.")


@command()
@click.argument("version", required=False)
@click.option(
    "--at", metavar="DATE", help="The version that was live then (ISO 8601; UTC unless it has a zone)."
)
@click.option("--decision", "number", type=int, help="A decision from the log, with its evidence.")
@click.option("--policy", metavar="HASH", help="The text of a policy that a decision was made under.")
def show(call: Call, version: str | None, at: str | None, number: int | None, policy: str | None) -> Output:
    """A version, and why it was live."""
    from keepgate.config.emit import document

    if sum(choice is not None for choice in (version, at, number, policy)) > 1:
        raise SetupError("Give one of VERSION, --at, --decision and --policy.")
    if number is not None:
        decision = call.project.decision(number)
        return Output(decision, views.decision_text(decision))
    if policy:
        text = call.project.policy(policy)
        return Output({"text": text}, text)
    shown = call.project.show(version, at=at)
    since = f", {shown.how} {moment(shown.since)}" if shown.since else ""
    more = f"\nEvidence: keepgate show --decision {shown.decision.id}" if shown.decision else ""
    return Output(shown, f"Version {shown.version}{since}\n{shown.why}{more}\n\n{document(shown.config)}")


@command()
@click.argument("old", required=False)
@click.argument("new", required=False)
def diff(call: Call, old: str | None, new: str | None) -> Output:
    """From the previous version, or OLD, to the live one, or NEW."""
    text = call.project.diff(old, new)
    return Output({"diff": text}, text)


@command()
@click.argument("decision", type=int)
def patch(call: Call, decision: int) -> Output:
    """A denied idea as a patch, for code review and `git apply`."""
    text = call.project.patch(decision)
    return Output({"patch": text}, text, exact=True)


@command()
def verify(call: Call) -> Output:
    """Check the trace's hash chain."""
    found = call.project.verify()
    head = f" Head: {found.head}" if found.ok and found.head else ""
    return Output(found, found.reason + head, 0 if found.ok else 1)
