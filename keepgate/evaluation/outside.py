"""Notices changes to code that results depend on, and that lies outside the project's folder.

The worker lists the modules that it has loaded. Once one of them changes, a new generation begins.
"""

from __future__ import annotations

import json
import os
import sys
import uuid
from pathlib import Path
from typing import Any

from keepgate.config.files import write_atomically
from keepgate.project.folder import Folder
from keepgate.secrets import holds_secret

FILE = "modules.json"
_ADDRESSES = ("OPENAI_API_BASE", "OPENAI_BASE_URL")


def generation(folder: Folder) -> str:
    """A name that changes whenever a listed module does, or a variable that can select another model."""
    listed = _read(folder)
    if not listed or any(_mark(path) != mark for path, mark in listed["modules"].items()):
        _write(folder, listed := {"generation": uuid.uuid4().hex, "modules": {}})
    return json.dumps([listed["generation"], _variables(folder)])


class Modules:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._loaded = folder, 0
        self._seen: set[str] = set()

    def list_new(self) -> None:
        """Before a result is stored, since a target may import a module at any time."""
        if len(sys.modules) == self._loaded:
            return
        modules = dict(sys.modules)
        self._loaded = len(modules)
        paths = [_path(name, modules[name]) for name in modules.keys() - self._seen]
        self._seen.update(modules)
        if (outside := [path for path in paths if path and self._is_outside(path)]) and (
            listed := _read(self._folder)
        ):
            new = {path: _mark(path) for path in outside if path not in listed["modules"]}
            if new:
                _write(self._folder, listed | {"modules": listed["modules"] | new})

    def _is_outside(self, path: str) -> bool:
        """The project's own files are hashed by content, so that a fresh checkout keeps its results."""
        root = self._folder.root
        if not path.startswith(f"{root}{os.sep}") or not path.endswith(".py"):
            return True
        hidden = any(
            part.startswith(".") or part == "site-packages" for part in Path(path).relative_to(root).parts
        )
        return hidden or Path(path).resolve() != Path(path)


def _path(name: str, module: object) -> str | None:
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names or top == "__main__":
        return None
    if top == "keepgate" and not name.startswith(("keepgate.scoring", "keepgate.targets")):
        return None
    # Not getattr, which makes a lazy module load itself.
    try:
        path = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return None
    return path if isinstance(path, str) else None


def _mark(path: str) -> str:
    try:
        found = os.stat(path)  # noqa: PTH116  Thousands are read, and a Path triples the time.
    except OSError:
        return ""
    return f"{found.st_size} {found.st_mtime_ns}"


def _variables(folder: Folder) -> dict[str, str | None]:
    given = folder.variables()
    values = {name: os.environ.get(name) or given.get(name) for name in sorted({*given, *_ADDRESSES})}
    # A rotated key selects no other model.
    return {name: value for name, value in values.items() if value and not holds_secret(value)}


def _read(folder: Folder) -> dict[str, Any] | None:
    try:
        listed: dict[str, Any] = json.loads((folder.data / FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return listed


def _write(folder: Folder, listed: dict[str, Any]) -> None:
    write_atomically(folder.data / FILE, json.dumps(listed))
