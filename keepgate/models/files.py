"""Downloaded and derived model files, kept in the user's cache folder."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from keepgate.errors import SetupError


def require_extra(purpose: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise SetupError(
                f"{purpose} needs the package {module}. In keepgate's clone: pip install '.[local]'"
            )


def hub_file(repository: str, name: str) -> Path:
    """A file from Hugging Face. The network is used only if it is not in their cache."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(found := try_to_load_from_cache(repository, name), str):
        return Path(found)
    try:
        return Path(hf_hub_download(repository, name))
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and OSError.
        raise SetupError(
            f"Cannot download {name} of {repository} from Hugging Face ({type(error).__name__}). "
            "Check the connection and try again; it is needed only once."
        ) from error


def cached_file(name: str, write: Callable[[Path], None]) -> Path:
    """The cache's file of this name. One process makes it with `write`, and none sees it half-written."""
    path = Path(os.getenv("KEEPGATE_CACHE") or user_cache_path("keepgate")).absolute() / name
    if path.exists():
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(path.with_name(f"{name}.lock")):
            if not path.exists():
                _write_whole(path, write)
    except OSError as error:
        raise SetupError(
            f"Cannot write {path}: {error.strerror or error}. Set KEEPGATE_CACHE to a writable folder."
        ) from error
    return path


def _write_whole(path: Path, write: Callable[[Path], None]) -> None:
    partial = path.with_name(f"partial-{path.name}")
    try:
        write(partial)
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
