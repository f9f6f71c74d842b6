"""`keepgate.lock`: what a clone or a server needs to know without the trace."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from keepgate.config.files import write_atomically
from keepgate.errors import SetupError
from keepgate.records import Config

FORMAT = 1


@dataclass(frozen=True)
class Lock:
    version: str
    anchor: str
    anchor_config: Config
    previous: Config | None = None
    canary: float | None = None
    """The share of conversations that get `version`. The rest get `previous`."""
    reverted: bool = False
    """Whether `version` came back by a revert."""
    looks: int = 0
    """Looks at the sealed cases since their error budget was renewed."""
    sealed: int = 0
    """How many sealed cases there were then."""
    barred: list[str] = field(default_factory=list)
    """Edits that were reverted for harming production."""
    held: list[str] = field(default_factory=list)
    """Parameters that a person has set, and that nothing else may move."""


def read_lock(path: Path) -> Lock | None:
    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
        if (found := fields.pop("format")) > FORMAT:
            raise SetupError(f"{path} has format {found}, from a newer keepgate. Upgrade keepgate.")
        return Lock(**fields)
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise SetupError(
            f"{path} cannot be read ({error}). Restore it from git; after a merge conflict,"
            " take the side that agent.yaml came from."
        ) from None


def write_lock(path: Path, lock: Lock) -> None:
    write_atomically(path, json.dumps({"format": FORMAT, **asdict(lock)}, indent=2) + "\n")
