"""The report."""

from __future__ import annotations

import os
from pathlib import Path

from keepgate.api.base import Base
from keepgate.api.history import History
from keepgate.config.files import write_atomically
from keepgate.errors import SetupError


class Reporting(Base):
    def report(self, out: str | os.PathLike[str] | None = None) -> Path:
        """Write one self-contained HTML page, by default report.html in the project."""
        from keepgate.report.page import render

        path = self.folder.root / "report.html" if out is None else Path(out).absolute()
        if path.exists() and not _replaceable(path):
            raise SetupError(f"{path} exists and is not an HTML file. Name a file such as report.html.")
        status = History(self.folder.root).status()
        with self.folder.trace() as trace:
            page = render(self.folder, trace, status)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, page)
        return path


def _replaceable(path: Path) -> bool:
    """A slip such as `--out agent.yaml` must not cost a file."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix.lower() in (".html", ".htm") or file.read(15) in (b"", b"<!doctype html>")
