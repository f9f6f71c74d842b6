"""A project's cases. `check` reads them too, so this needs only three settings and no slow import."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from keepgate.cases import Cases, load_cases
from keepgate.config.files import read_config
from keepgate.errors import SetupError
from keepgate.project.folder import Folder


@dataclass(frozen=True)
class CaseFiles:
    names: Sequence[str]
    columns: Mapping[str, str]
    neighbours: Path | None

    def read(self, folder: Folder) -> Cases:
        with folder.trace() if folder.trace_file.exists() else nullcontext() as trace:
            seen = {key for event in trace.events("seen") for key in event.body["keys"]} if trace else set()
        neighbours = load_cases([folder.root / self.neighbours]).rows if self.neighbours else ()
        paths = [_path(folder, name) for name in self.names]
        return load_cases(paths, self.columns, seen=seen, without={case.key for case in neighbours})


def sealed_inputs(folder: Folder) -> list[str]:
    """Empty where the folder has no cases that can be read: the firewall works without them."""
    try:
        settings = read_config(folder.settings)
        names, neighbours = settings["cases"], (settings.get("router") or {}).get("neighbours")
        files = CaseFiles(
            [names] if isinstance(names, str) else names, settings.get("columns") or {}, neighbours
        )
        return [case.input for case in files.read(folder).sealed]
    except (SetupError, KeyError, TypeError, AttributeError):
        return []


def _path(folder: Folder, name: str) -> Path:
    path = folder.root / name
    module, _, task = name.rpartition(":")
    if path.exists() or not (module and task.isidentifier()):
        return path
    from keepgate.evaluation.client import export_task_cases

    return export_task_cases(folder, name)
