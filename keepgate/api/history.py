"""Methods that read the project's past."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any

from keepgate.api.base import Base
from keepgate.config.changes import diff_text
from keepgate.config.values import version_of
from keepgate.errors import SetupError
from keepgate.project import history
from keepgate.project.history import Decision, Version
from keepgate.project.versions import Released, current
from keepgate.trace import Trace, Verification

LOG_LIMIT = 1000


@dataclass(frozen=True)
class Status:
    version: str
    since: str | None
    how: str | None
    why: str
    anchor: str
    canary: float | None
    looks: int
    """Looks at the sealed cases since their error budget was renewed."""
    pending: Decision | None
    last_run: dict[str, Any] | None
    """Its `verdict` is `unfinished` while it runs, and after it was cut off."""
    decisions: dict[str, int]


class History(Base):
    def show(self, version: str | None = None, *, at: str | date | None = None) -> Version:
        """The live version, a named one, or the one that was live at some moment, and why."""
        if version and at:
            raise SetupError("Name a version or a date, not both.")
        with self._caught_up() as (trace, live):
            return (
                history.version_at(trace, at) if at else history.version_named(trace, version or live.version)
            )

    def decision(self, number: int) -> Decision:
        with self.folder.trace() as trace:
            return history.decision(trace, number)

    def policy(self, policy_hash: str) -> str:
        """The text of a policy that a decision was made under."""
        with self.folder.trace() as trace:
            return trace.policy(policy_hash)

    def diff(self, old: str | None = None, new: str | None = None) -> str:
        """From `old` (by default the previous version) to `new` (by default the live one)."""
        with self._caught_up() as (trace, live):
            before = trace.config(old) if old else live.lock.previous or live.config
            after = trace.config(new) if new else live.config
        return diff_text(before, after, (version_of(before), version_of(after)))

    def patch(self, number: int) -> str:
        """A decision's candidate as a patch to today's agent.yaml, for code review and `git apply`."""
        from keepgate.project.patches import patch_of

        with self._caught_up() as (trace, live):
            return patch_of(self.folder, trace, live, history.decision(trace, number))

    def log(self, limit: int | None = LOG_LIMIT, *, verdicts: Sequence[str] = ()) -> list[Decision]:
        """Decisions, newest first."""
        with self._caught_up() as (trace, _):
            return history.decisions(trace, limit, verdicts)

    def status(self) -> Status:
        with self._caught_up() as (trace, live):
            shown, pending = history.version_named(trace, live.version), history.waiting(trace)
            return Status(
                version=live.version,
                since=shown.since,
                how=shown.how,
                why=shown.why,
                anchor=live.lock.anchor,
                canary=live.lock.canary,
                looks=live.lock.looks,
                pending=Decision.of(pending) if pending else None,
                last_run=_last_run(trace),
                decisions=trace.verdict_counts(),
            )

    def verify(self) -> Verification:
        """Check the trace's hash chain."""
        if not self.folder.trace_file.exists():
            return Verification(True, "There is no trace yet.", 0, "")
        with self.folder.trace() as trace:
            return trace.verify()

    @contextmanager
    def _caught_up(self) -> Iterator[tuple[Trace, Released]]:
        with self.folder.trace() as trace:
            yield trace, current(self.folder, trace)


def _last_run(trace: Trace) -> dict[str, Any] | None:
    run = next((e for e in trace.events("run") if e.body["request"]["purpose"] != "doctor"), None)
    if run is None:
        return None
    ended = trace.get(f"end:{run.run}")
    unended = {"verdict": "pending" if trace.get(f"pending:{run.run}") else "unfinished"}
    told = (
        {name: ended.body.get(name) for name in ("verdict", "reason", "calls", "usd")} if ended else unended
    )
    return {"at": run.at, "purpose": run.body["request"]["purpose"], **told}
