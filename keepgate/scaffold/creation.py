"""Makes a new project, from the example or from a file of cases."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from keepgate.cases import load_cases
from keepgate.errors import SetupError
from keepgate.records import Case
from keepgate.scaffold import drafts
from keepgate.scaffold.originals import example_file, example_folder
from keepgate.scaffold.selection import labels_of, pick_neighbours, pick_sample
from keepgate.scaffold.writing import free_evals_folder, refuse_a_project, write_new

SAMPLE = 800
_IN_EVERY_PROJECT = ("policies/firewall.yaml", "langgraph.json", "checkpoints/README.md")
_MODEL_SECTION = re.compile(r"^model:.*(?:\n[ \t]+.*)*", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Created:
    folder: Path
    written: tuple[str, ...]
    """Paths from the folder."""
    kept: tuple[str, ...]
    """Files that were there already, and stand in place of keepgate's."""
    notes: tuple[str, ...]
    """What was done with the cases, in sentences for people."""


def init(
    folder: Path,
    cases: Path | None = None,
    *,
    model: str | None = None,
    base_url: str | None = None,
    sample: int = SAMPLE,
    columns: Mapping[str, str] | None = None,
) -> Created:
    """Overwrites nothing. Without `cases`, the project is the example."""
    folder = Path(folder)
    refuse_a_project(folder)
    if sample < 1:
        raise SetupError(f"The sample is {sample} cases. Ask for one or more.")
    chosen = _model(model, base_url)
    if cases is None:
        files, notes = _from_example(folder, chosen), ["The project is the example, a support router."]
    else:
        files, notes = _from_cases(folder, Path(cases), columns, chosen or {"name": "local"}, sample)
    files = {name: example_file(name) for name in _IN_EVERY_PROJECT} | files
    written = write_new(folder, files)
    return Created(folder, written, tuple(name for name in files if name not in written), tuple(notes))


def copy_example(folder: Path) -> None:
    init(folder)


def _model(name: str | None, base_url: str | None) -> dict[str, str] | None:
    if name is None and base_url is None:
        return None
    if name is None or not name.strip():
        raise SetupError("The model has no name. Give the name that the endpoint knows it by.")
    if base_url is None:
        return {"name": name}
    if not re.match(r"https?://[^\s/]+\S*\Z", base_url):
        raise SetupError("The base URL is no web address. Give one such as http://localhost:8000/v1.")
    return {"name": name, "base_url": base_url}


def _from_example(folder: Path, model: Mapping[str, str] | None) -> dict[str, str]:
    evals = example_folder("evals")
    place = free_evals_folder(folder, evals)
    settings = example_file("keepgate.yaml").replace("evals/", f"{place}/")
    if model:
        settings = _MODEL_SECTION.sub(lambda _: f"model: {drafts.model_text(model)}", settings)
    return {
        **{f"{place}/{name}": text for name, text in evals.items()},
        **{f"policies/{name}": text for name, text in example_folder("policies").items()},
        "agent.yaml": example_file("agent.yaml"),
        "keepgate.yaml": settings,
    }


def _from_cases(
    folder: Path, source: Path, columns: Mapping[str, str] | None, model: Mapping[str, str], sample: int
) -> tuple[dict[str, str], list[str]]:
    read = load_cases([source], columns)
    distinct = sorted(read.search + read.sealed, key=lambda case: case.key)
    labels = labels_of(distinct)
    neighbours = pick_neighbours(distinct) if labels else []
    apart = {case.key for case in neighbours}
    rest = [case for case in distinct if case.key not in apart]
    cases = pick_sample(rest, sample)

    place = free_evals_folder(folder, ("cases.jsonl", "neighbours.jsonl"))
    cases_path, neighbours_path = f"{place}/cases.jsonl", f"{place}/neighbours.jsonl" if neighbours else None
    unshown = sorted(set(labels) - {case.targets[0] for case in neighbours})
    files = {
        cases_path: drafts.cases_text(cases),
        **({neighbours_path: drafts.cases_text(neighbours)} if neighbours_path else {}),
        "policies/stable_concepts.json": drafts.json_text(list(labels)),
        "agent.yaml": drafts.template("router.yaml" if neighbours else "chat.yaml"),
        "keepgate.yaml": drafts.settings_text(cases_path, model, neighbours_path, unshown),
    }
    notes = [
        f"Read {len(read.rows):,} rows from {source}, with {len(distinct):,} distinct inputs.",
        f"Set {len(neighbours):,} apart in {neighbours_path}, as the router's neighbours for "
        f"{len(labels):,} labels."
        if neighbours
        else "Found no labels to route by, so the target is `chat`.",
        _cases_note(cases, len(rest), cases_path),
    ]
    return files, notes


def _cases_note(cases: Sequence[Case], available: int, path: str) -> str:
    sealed = sum(case.split == "sealed" for case in cases)
    sampled = f", a sample of {available:,}," if len(cases) < available else ""
    return (
        f"Wrote {len(cases):,} cases{sampled} to {path}: {len(cases) - sealed:,} search, {sealed:,} sealed."
    )
