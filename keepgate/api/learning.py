"""Taking in runs, and learning tips from them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepgate.api.base import Base
from keepgate.errors import SetupError

if TYPE_CHECKING:
    from keepgate.runs.records import Intake
    from keepgate.tips.records import GradedRun, KnownError, Learned, Tip

Record = Mapping[str, Any]


class Learning(Base):
    def observe(self, runs: str | os.PathLike[str] | Iterable[Record] | Record) -> Intake:
        """Take in a file of runs or an inspect log, several runs, or one that has just happened.

        A record that cannot be read is skipped and named in `problems`. The others are stored.
        """
        from uuid import uuid4

        from keepgate.runs.files import read_runs
        from keepgate.runs.inspect_logs import is_log, read_log
        from keepgate.runs.store import RunStore

        with RunStore(self.folder) as store:
            if isinstance(runs, Mapping):
                return store.add([{**runs, "id": runs.get("id", uuid4().hex)}])
            if not isinstance(runs, str | os.PathLike):
                return store.add(runs)
            path = Path(runs)
            return store.take(read_log(path), "inspect") if is_log(path) else store.take(read_runs(path))

    def learn(self, *, max_calls: int | None = None) -> Learned:
        """Grade the runs that are new, and draft tips from them. `run` decides which go live."""
        from keepgate.tips.drafting import learn

        return learn(self.folder, max_calls=max_calls, wait=self._wait)

    def tips(self) -> list[Tip]:
        """Every tip, with its status and measured effect."""
        from keepgate.tips.standing import list_tips

        return list_tips(self.folder)

    def tip(self, id: str) -> Tip:
        """One tip, named in full or by its first characters."""
        found = [tip for tip in self.tips() if id and tip.id.startswith(id.lower())]
        if len(found) != 1:
            raise SetupError(
                f"{'More than one' if found else 'No'} tip starts with {id!r}. See `keepgate tips`."
            )
        return found[0]

    def retire(self, id: str, reason: str = "", *, who: str | None = None) -> Tip:
        """A draft is never proposed again. A live tip stays until the gate releases a version without it."""
        from keepgate.project.versions import whoami
        from keepgate.tips.standing import retire

        tip = self.tip(id)
        with self.folder.trace() as trace:
            retire(trace, tip.id, who or whoami(), reason)
        return self.tip(tip.id)

    def errors(self) -> list[KnownError]:
        """The error registry, the most frequent first."""
        from keepgate.tips.store import TipStore

        with TipStore(self.folder) as store:
            return store.errors()

    def grades(self, limit: int | None = 1000, *, grade: int | None = None) -> list[GradedRun]:
        """The runs that `learn` has graded, newest first."""
        from keepgate.tips.store import TipStore

        with TipStore(self.folder) as store:
            return list(islice(store.graded(grade), limit))

    def export_tips(self) -> str:
        """The tips and the error registry as Markdown."""
        from keepgate.tips.export import markdown

        return markdown(self.tips(), self.errors())
