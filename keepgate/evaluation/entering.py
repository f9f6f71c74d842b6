"""Makes the project's modules and `.env` available in this process, as users' code expects."""

from __future__ import annotations

import os
import sys
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    SOURCE_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    SourceFileLoader,
)
from pathlib import Path
from types import CodeType

from dotenv import load_dotenv

_NOT_THE_USERS = (str(Path(os.__file__).parent), str(Path(__file__).parents[1]) + os.sep)


def enter_project() -> None:
    sys.path_hooks.insert(0, _finder_for_edited_code)
    sys.path_importer_cache.clear()
    sys.path.insert(0, str(Path.cwd()))
    load_dotenv(Path(".env"))


class _FromSource(SourceFileLoader):
    """Python takes cached bytecode for fresh if its source has the same size and second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def _finder_for_edited_code(path: str) -> FileFinder:
    installed = "site-packages" in path or "dist-packages" in path or path.startswith(_NOT_THE_USERS)
    if installed or not Path(path).is_dir():
        raise ImportError
    return FileFinder(path, (ExtensionFileLoader, EXTENSION_SUFFIXES), (_FromSource, SOURCE_SUFFIXES))
