"""`keepgate demo`: the real loop, on a copy of the example, with the local model."""

from __future__ import annotations

import shlex
import shutil
from pathlib import Path

import click

from keepgate.api import Project
from keepgate.cli import views
from keepgate.cli.frame import EXIT_CODES, Output
from keepgate.cli.terminal import progress
from keepgate.errors import SetupError
from keepgate.scaffold import copy_example
from keepgate.wording import printable

_MARK = ".keepgate-demo"


def show_the_loop(folder: Path) -> Output:
    project = _fresh_copy(folder)
    _say(f"The example, a support router, is copied to {folder}. Its model is SmolLM2-135M, run here.")

    _say("\n1. A forbidden change. The demo plants this one: it drops a safety rail.")
    rails = project.show().config["safety_rails"]
    denied = project.gate({"safety_rails": rails[:-1], "rationale": "Planted by the demo."})
    _say(f"  {denied.verdict}: {denied.reason} It cost {denied.calls} calls.")

    _say("\n2. The search, and then the gate. Nothing from here on is planted or replayed.")
    _say("   The first time, the model is fetched (about 360 MB).")
    with progress() as show:
        result = project.run(on_progress=show)

    report = project.report()
    where = f"keepgate -C {shlex.quote(str(folder))}"
    steps = [
        f"{where} log      # every decision, and why",
        f"{where} revert   # go back to the first version",
        f"inspect view --log-dir {shlex.quote(str(project.folder.logs))}   # each sealed case, both ways",
        "keepgate init mine --cases FILE   # a router for your own labelled cases",
    ]
    ending = ["Next:", *(f"  {step}" for step in steps), "", f"The report, for a browser: {report}"]
    text = "\n".join(["", views.result_text(result), "", *ending])
    return Output(result, text, EXIT_CODES["error"] if result.verdict == "error" else 0)


def _fresh_copy(folder: Path) -> Project:
    if (folder / _MARK).is_file():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise SetupError(f"{folder} holds files that are not the demo's. Name another place with --dir.")
    copy_example(folder)
    (folder / _MARK).write_text("`keepgate demo` replaces this folder each time it runs.\n")
    return Project(folder, queue=False)


def _say(text: str) -> None:
    click.echo(printable(text), err=True)
