"""Looking through a project's files for secrets. A finding says where, and never what."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from keepgate.project.folder import Folder
from keepgate.secrets import redact, redact_all

_OTHER_PEOPLES = {".git", ".hg", "node_modules", "site-packages", "__pycache__", ".langgraph_api"}
_SHARED_ENV = (".example", ".sample", ".template")
_CHUNK = 2**20


def leaks(folder: Folder, skip: Sequence[str]) -> Iterator[str]:
    for path in _files(folder):
        name = path.relative_to(folder.root).as_posix()
        if any(fnmatch(name, pattern) for pattern in skip):
            continue
        if _is_env(path):
            if _git_would_take(path):
                yield f"{redact(name)} (git does not ignore it)"
            continue
        try:
            yield from (f"{redact(name)}:{line}" for line in _lines_with_secrets(path))
        except OSError:
            yield f"{redact(name)} (it cannot be read, so it was not scanned)"


def _files(folder: Folder) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder.root):
        folders[:] = sorted(name for name in folders if not _left_out(Path(parent, name), folder))
        paths = (Path(parent, name) for name in sorted(files))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())


def _left_out(path: Path, folder: Folder) -> bool:
    """keepgate's own records are redacted as they are written. The markers are of caches and virtualenvs."""
    marked = any(os.path.lexists(path / marker) for marker in ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"))
    return path == folder.data or path.name in _OTHER_PEOPLES or marked


def _is_env(path: Path) -> bool:
    """The place where secrets belong."""
    return path.name == ".env" or (path.name.startswith(".env.") and path.suffix not in _SHARED_ENV)


def _git_would_take(path: Path) -> bool:
    if not (git := shutil.which("git")):
        return False
    asked = [git, "check-ignore", "--quiet", "--", path.name]
    return subprocess.run(asked, cwd=path.parent, capture_output=True, check=False).returncode == 1


def _lines_with_secrets(path: Path) -> Iterator[int]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        if "\0" in file.read(8000):
            return
        file.seek(0)
        start = 1
        while lines := file.readlines(_CHUNK):
            if redact(text := "".join(lines)) != text:
                pairs = enumerate(zip(lines, redact_all(lines), strict=True), start)
                yield from (number for number, (line, redacted) in pairs if line != redacted)
            start += len(lines)
