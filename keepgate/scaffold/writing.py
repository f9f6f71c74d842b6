"""Puts new files into a folder that may hold someone's own."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from itertools import chain, count
from pathlib import Path

from keepgate.errors import SetupError

IGNORED = (".env", ".langgraph_api/", "/checkpoints/*", "!/checkpoints/README.md", "/report.html")


def refuse_a_project(folder: Path) -> None:
    for name in ("keepgate.yaml", "agent.yaml"):
        if os.path.lexists(folder / name):
            raise SetupError(f"{folder / name}: already exists. Choose another folder, or move this file.")


def free_evals_folder(folder: Path, names: Collection[str]) -> str:
    """`evals`, or a folder inside it if a name is taken: another file of that name is not our cases."""
    choices = chain(["evals", "evals/keepgate"], (f"evals/keepgate-{number}" for number in count(2)))
    return next(path for path in choices if not any(os.path.lexists(folder / path / name) for name in names))


def write_new(folder: Path, files: Mapping[str, str]) -> tuple[str, ...]:
    """Writes the files that do not exist yet and returns their names. A fault takes them back."""
    written: list[str] = []
    try:
        for name, text in files.items():
            path = folder / name
            if os.path.lexists(path):
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8", newline="\n") as file:
                written.append(name)
                file.write(text)
        if _ignore(folder / ".gitignore"):
            written.append(".gitignore")
    except OSError as error:
        for name in written:
            (folder / name).unlink()
        raise SetupError(
            f"{error.filename or folder}: cannot create the project here ({error.strerror}). "
            "Clear the way, or choose another folder."
        ) from None
    return tuple(written)


def _ignore(path: Path) -> bool:
    # Bytes, because the file is not ours and may be in any encoding.
    before = path.read_bytes() if path.exists() else b""
    missing = [line.encode() for line in IGNORED if line.encode() not in before.splitlines()]
    if missing:
        with path.open("ab") as file:
            file.write(b"\n".join([b""] * bool(before) + [b"# keepgate", *missing, b""]))
    return bool(missing)
