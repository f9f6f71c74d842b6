"""Turning failed production runs that have a correction into cases.

They get a JSON Lines file of their own, so a spreadsheet or any other file of the user's is only read.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from keepgate.cases import load_cases
from keepgate.cases.identity import key_of, normalise
from keepgate.config.files import read_config, write_atomically, write_config
from keepgate.config.values import version_of
from keepgate.errors import KeepgateError, SetupError
from keepgate.project.folder import Folder
from keepgate.project.history import waiting
from keepgate.project.settings import Settings, read_settings
from keepgate.runs.records import ObservedRun
from keepgate.runs.store import RunStore
from keepgate.secrets import holds_secret

FILE = "evals/corrections.jsonl"


@dataclass(frozen=True)
class NewCase:
    input: str
    target: str
    id: str
    domain: str | None


@dataclass(frozen=True)
class AddedCases:
    file: str
    added: list[NewCase]
    known: int
    """Corrected inputs that are cases, or the router's neighbours, already."""
    dry_run: bool


def add_cases(folder: Folder, *, since: str | None, dry_run: bool, wait: float) -> AddedCases:
    # Changing the cases voids the evidence of a run that is under way, or that waits for a person.
    with folder.exclusive("run", wait), folder.trace() as trace:
        settings = read_settings(folder.settings)
        known, corrected = _known(folder, settings), _corrected(folder, since)
        new = {key: run for key, run in corrected.items() if not known & {key, run.key}}
        cases = [NewCase(run.input, str(run.correction), run.id, run.domain) for run in new.values()]
        if cases and not dry_run:
            if waiting(trace):
                raise SetupError("New cases would void the release that waits. Approve or reject it first.")
            # Scrubbing gives an input another key, which must not seal what a tip has seen.
            seen = {key for event in trace.events("seen") for key in event.body["keys"]}
            if renamed := [key for key, run in new.items() if run.key != key and run.key in seen]:
                trace.append("seen", {"keys": renamed})
            _append(folder.root / FILE, [_line(case, settings.columns) for case in cases])
        if not dry_run and (folder.root / FILE).exists():
            _list_in_settings(folder, settings)
    return AddedCases(FILE, cases, len(corrected) - len(cases), dry_run)


def _known(folder: Folder, settings: Settings) -> set[str]:
    rows = settings.case_files.read(folder).rows
    if (folder.root / FILE).exists():
        rows += load_cases([folder.root / FILE], settings.columns).rows
    if settings.router:
        rows += load_cases([folder.root / settings.router.neighbours]).rows
    return {case.key for case in rows}


def _corrected(folder: Folder, since: str | None) -> dict[str, ObservedRun]:
    """The latest for each input."""
    with RunStore(folder) as store:
        runs = sorted(filter(_teaches, store.read(since=since, source="production")), key=lambda run: run.at)
    return {key_of(run.input): run for run in runs}


def _teaches(run: ObservedRun) -> bool:
    if not run.correction or run.score == 1 or not normalise(run.input):
        return False
    differs = normalise(run.correction) not in ("", normalise(run.output))
    return differs and not holds_secret(f"{run.input}\n{run.correction}")


def _line(case: NewCase, columns: Mapping[str, str]) -> str:
    """Under the project's own column names, each of which has to be there."""
    values = {"input": case.input, "target": case.target, "id": case.id, "domain": case.domain}
    taken = set(columns.values())
    plain = {name: value for name, value in values.items() if name not in {*columns, *taken} and value}
    named = {theirs: values.get(ours) for ours, theirs in columns.items()}
    return json.dumps(named | plain, ensure_ascii=False) + "\n"


def _append(path: Path, lines: list[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    before = path.read_bytes().decode() if path.exists() else ""
    write_atomically(path, before + ("\n" if before and not before.endswith("\n") else "") + "".join(lines))


def _list_in_settings(folder: Folder, settings: Settings) -> None:
    if any(folder.root / name == folder.root / FILE for name in settings.cases):
        return
    document = read_config(folder.settings)
    listed = document | {"cases": [*settings.cases, FILE]}
    if not write_config(folder.settings, listed, expect=version_of(document)):
        raise KeepgateError(f"{folder.settings} has just changed, so {FILE} is not in `cases`. Try again.")
