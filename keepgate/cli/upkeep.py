"""Commands that keep a project healthy."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click

from keepgate.cli.frame import Call, Output, command
from keepgate.wording import printable


@command()
@click.option("--dry-run", is_flag=True, help="Check, and say what would be done.")
def maintain(call: Call, dry_run: bool) -> Output:
    """Verify, prune, check and back up. Safe to run weekly."""
    done = call.project.maintain(dry_run=dry_run)
    if done.problem:
        click.echo(f"keepgate: {done.problem}", err=True)
    lines = (f"{chore.name:9}{chore.status:9}{' '.join(chore.note.split())}" for chore in done.chores)
    return Output(done, "\n".join(lines), 0 if done.ok else 1)


@command()
@click.argument("backup", required=False, type=click.Path(path_type=Path))
def restore(call: Call, backup: Path | None) -> Output:
    """Bring back the records in the newest backup, or in BACKUP."""
    done = call.project.restore(backup)
    aside = f"\nWhat they replaced is in {done.set_aside}." if done.set_aside else ""
    return Output(done, f"Restored the records of {done.at}. agent.yaml is as it was.{aside}")


@command()
@click.argument("projects", nargs=-1, type=click.Path(path_type=Path))
@click.option("--systemd", is_flag=True, help="Print systemd units instead of crontab lines.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Write systemd units here.")
@click.option(
    "--watch-every", type=int, default=30, metavar="M", help="10, 20, 30 (the default) or 60 minutes."
)
@click.option(
    "--per-provider", type=int, default=3, metavar="N", help="Warn above N projects a provider (3)."
)
@click.option("--forget", is_flag=True, help="Free the projects' times, and stop expecting their jobs.")
def schedule(
    call: Call, projects: tuple[Path, ...], systemd: bool, out: Path | None, forget: bool, **options: int
) -> Output:
    """Print staggered entries for run, watch, tune and maintain."""
    first, *others = [call.folder / project for project in projects] or [call.folder]
    project = replace(call, folder=first).project
    if forget:
        project.unschedule(*others)
        return Output(
            {"forgotten": [first, *others]}, "Forgotten. Remove their entries from the scheduler too."
        )
    made = project.schedule(*others, **options)
    for warning in made.warnings:
        click.echo(f"keepgate: {printable(warning)}", err=True)
    if out:
        out.mkdir(parents=True, exist_ok=True)
        for name, text in made.systemd.items():
            (out / name).write_text(text, encoding="utf-8")
        timers = " ".join(name for name in made.systemd if name.endswith(".timer"))
        return Output(
            made, f"Wrote the units to {out}. Start them with:\nsystemctl --user enable --now {timers}"
        )
    units = "\n".join(f"# {name}\n{text}" for name, text in made.systemd.items())
    return Output(made, units if systemd else made.cron, exact=True)


@command()
@click.argument("name", type=click.Choice(["run", "watch", "tune", "maintain"]))
@click.option("--every", type=click.IntRange(1, 10**6), required=True, help="Minutes between its starts.")
def job(call: Call, name: str, every: int) -> Output:
    """Run a scheduled job, and record its start and exit code."""
    from keepgate.upkeep.jobs import perform

    start, log = perform(call.project.folder, name, every)
    # Cron mails whatever is printed, so a job with nothing to report prints nothing.
    text = log.read_text(encoding="utf-8", errors="replace") if start.exit_code else ""
    return Output(start, text, start.exit_code or 0)
