"""The example project, which is the repository's own root."""

from __future__ import annotations

from pathlib import Path

_HERE = Path(__file__).resolve().parent


def example_file(name: str) -> str:
    return (_root() / name).read_text(encoding="utf-8")


def example_folder(name: str) -> dict[str, str]:
    """The files directly in one of the example's folders, by name."""
    paths = sorted((_root() / name).glob("[!._]*"))
    return {path.name: path.read_text(encoding="utf-8") for path in paths if path.is_file()}


def _root() -> Path:
    # A wheel carries the root's files (see package-dir in pyproject.toml); a checkout has them in place.
    packaged = _HERE / "example"
    return packaged if packaged.is_dir() else _HERE.parents[1]
