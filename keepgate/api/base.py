"""What every group of methods has: the project's folder."""

from __future__ import annotations

import os
from pathlib import Path

from keepgate.project.folder import Folder


class Base:
    def __init__(self, path: str | os.PathLike[str] = ".", *, queue: bool = True) -> None:
        """Without `queue`, work that finds a run under way fails at once instead of waiting for it."""
        self.folder = Folder.at(Path(path))
        self._wait = -1 if queue else 0
