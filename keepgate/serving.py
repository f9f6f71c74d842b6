"""The released config, for a serving process. It opens no database and imports nothing heavy."""

from __future__ import annotations

import hashlib
import logging
import os
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from keepgate.config.files import read_config
from keepgate.config.values import version_of
from keepgate.errors import SetupError
from keepgate.project.lock import read_lock
from keepgate.records import Config

_Stamp = tuple[int, int, int, int] | None


class Live(NamedTuple):
    config: Config
    version: str


@dataclass(frozen=True, slots=True)
class _Loaded:
    """Configs are pickled, which is the quickest way to give each caller a copy of its own."""

    files: tuple[str, str]
    stamps: tuple[_Stamp, _Stamp]
    released: tuple[bytes, str]
    previous: tuple[bytes, str] | None
    share: float


_loaded: dict[str, _Loaded] = {}


def live(path: str | os.PathLike[str] = ".", conversation: str | None = None) -> Live:
    """The current config and its version. `path` is a project folder, or its agent.yaml.

    While a release is a canary, only its share of conversations get it, each keeping its version.
    Without a `conversation`, the answer is always the released version.
    """
    name = os.path.abspath(path)  # noqa: PTH100 (a tenth of the time of Path.resolve)
    found = _loaded.get(name)
    if found is None or found.stamps != (_stamp(found.files[0]), _stamp(found.files[1])):
        found = _loaded[name] = _reload(Path(name), found)
    config, version = found.released
    if found.previous and conversation is not None and _draw(version, conversation) >= found.share:
        config, version = found.previous
    return Live(pickle.loads(config), version)


def _reload(path: Path, before: _Loaded | None) -> _Loaded:
    agent = path / "agent.yaml" if path.is_dir() else path
    files = str(agent), str(agent.with_name("keepgate.lock"))
    stamps = _stamp(files[0]), _stamp(files[1])
    try:
        config, lock = read_config(agent), read_lock(Path(files[1]))
    except SetupError as error:
        if before is None:
            raise
        # A file in the middle of a person's save must not take the service down.
        logging.getLogger("keepgate").warning("Still serving version %s. %s", before.released[1], error)
        return _Loaded(files, stamps, before.released, before.previous, before.share)
    released = pickle.dumps(config), version_of(config)
    if lock and lock.canary is not None and lock.previous is not None and lock.version == released[1]:
        return _Loaded(
            files, stamps, released, (pickle.dumps(lock.previous), version_of(lock.previous)), lock.canary
        )
    return _Loaded(files, stamps, released, None, 1.0)


def _stamp(file: str) -> _Stamp:
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _draw(version: str, conversation: str) -> float:
    digest = hashlib.blake2b(f"{version}:{conversation}".encode(errors="replace"), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48
