"""Methods that judge the live version by production."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from keepgate.api.base import Base
from keepgate.errors import SetupError
from keepgate.project.history import Decision
from keepgate.project.versions import current, whoami

if TYPE_CHECKING:
    from keepgate.watch.corrections import AddedCases
    from keepgate.watch.outcomes import LiveOutcome
    from keepgate.watch.watcher import Watched


class Watching(Base):
    def watch(self) -> Watched:
        """Judge the live version by the observed runs: revert a bad release, promote a good canary."""
        from keepgate.watch.watcher import Watcher

        return Watcher(self.folder).look()

    def follow(self, every: float = 30) -> Iterator[Watched]:
        """Watch every few seconds, for ever. It yields the first look, and then each one with news."""
        from keepgate.watch.watcher import Watcher

        return Watcher(self.folder).follow(every)

    def promote(self, *, who: str | None = None, reason: str = "") -> Decision:
        """Give the canary to everyone."""
        from keepgate.watch.rulings import promote

        who = who or whoami()
        with self.folder.trace() as trace:
            version = current(self.folder, trace).version
            made = promote(self.folder, trace, version, who, f"Promoted by {who}. {reason}".strip(), {})
        if made is None:
            raise SetupError(f"Version {version} is no canary: everyone gets it already.")
        return made

    def unbar(self, version: str | None = None, *, who: str | None = None, reason: str = "") -> Decision:
        """Let the edits of a version that watch reverted, or of all of them, face the gate again."""
        from keepgate.watch.rulings import unbar

        who = who or whoami()
        with self.folder.trace() as trace:
            return unbar(self.folder, trace, version, who, f"Unbarred by {who}. {reason}".strip())

    def outcomes(self) -> list[LiveOutcome]:
        """Score, cost, latency and refusals in production, for each version."""
        from keepgate.watch.outcomes import live_outcomes

        return live_outcomes(self.folder)

    def add_cases(self, *, since: str | None = None, dry_run: bool = False) -> AddedCases:
        """Make a case of each failed production run that has a correction."""
        from keepgate.watch.corrections import add_cases

        return add_cases(self.folder, since=since, dry_run=dry_run, wait=self._wait)
