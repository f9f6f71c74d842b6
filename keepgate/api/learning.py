"""Taking in runs, and learning tips from them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepgate.api.base import Base

if TYPE_CHECKING:
    from keepgate.runs.records import Intake


class Learning(Base):
    def observe(
        self, runs: str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Mapping[str, Any]
    ) -> Intake:
        """Take in a file of runs, several runs, or one that has just happened.

        A record that cannot be read is skipped and named in `problems`. The others are stored.
        """
        from uuid import uuid4

        from keepgate.runs.files import read_runs
        from keepgate.runs.store import RunStore

        with RunStore(self.folder) as store:
            if isinstance(runs, Mapping):
                return store.add([{**runs, "id": runs.get("id", uuid4().hex)}])
            if not isinstance(runs, str | os.PathLike):
                return store.add(runs)
            return store.take(read_runs(Path(runs)))
