"""Methods that judge or change the released version."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from keepgate.api.base import Base
from keepgate.config.files import read_candidate, read_config
from keepgate.config.values import merged, plain, version_of
from keepgate.firewall import Ruling, load_policy
from keepgate.imports import candidate_from
from keepgate.loop.boundary import Boundary
from keepgate.loop.request import OnProgress, Request, Result
from keepgate.project.case_files import sealed_inputs
from keepgate.project.history import Decision
from keepgate.project.lock import Lock, read_lock
from keepgate.project.reverting import revert
from keepgate.project.versions import Released, whoami
from keepgate.records import Case, Config
from keepgate.secrets import redact_all

if TYPE_CHECKING:
    from keepgate.doctor import Checkup


class Deciding(Base):
    def run(
        self,
        *,
        max_calls: int | None = None,
        max_usd: float | None = None,
        max_minutes: float | None = None,
        calls_per_minute: float | None = None,
        on_progress: OnProgress | None = None,
    ) -> Result:
        """Search, confirm and release. A run that was cut off is resumed, with its spend so far."""
        from keepgate.loop.drive import drive

        request = Request("run", max_calls, max_usd, max_minutes, calls_per_minute=calls_per_minute)
        return drive(self.folder, request, on_progress, self._wait)

    def gate(
        self,
        candidate: Any,
        *,
        dry_run: bool = False,
        max_calls: int | None = None,
        max_usd: float | None = None,
        max_minutes: float | None = None,
        on_progress: OnProgress | None = None,
    ) -> Result:
        """Put a candidate (a mapping, a file, a GEPA result, a DSPy program) through firewall and gate."""
        from keepgate.loop.drive import drive

        given = self._candidate(candidate, read_config(self.folder.agent))
        request = Request("gate", max_calls, max_usd, max_minutes, given, dry_run)
        return drive(self.folder, request, on_progress, self._wait)

    def check(self, candidate: Any) -> Ruling:
        """The firewall alone. It writes nothing, and knows the sealed cases only where there are some."""
        config, policy = read_config(self.folder.agent), load_policy(self.folder.policy)
        version, lock = version_of(config), read_lock(self.folder.lock)
        if lock is None or lock.version != version:
            lock = Lock(
                version, version, config, barred=lock.barred if lock else [], held=lock.held if lock else []
            )
        after = merged(config, self._candidate(candidate, config))
        return Boundary(policy, Released(config, lock), sealed_inputs(self.folder)).check(config, after)

    def cases(self) -> list[Case]:
        """Every case as it was read, with its split."""
        from keepgate.project.settings import read_settings

        return list(read_settings(self.folder.settings).case_files.read(self.folder).rows)

    def approve(self, version: str | None = None, *, who: str | None = None, reason: str = "") -> Result:
        """Release what waits for a person. With `version`, only if that is what waits."""
        from keepgate.loop.drive import answer

        return answer(self.folder, True, who or whoami(), reason, version, self._wait)

    def reject(self, version: str | None = None, *, who: str | None = None, reason: str = "") -> Result:
        from keepgate.loop.drive import answer

        return answer(self.folder, False, who or whoami(), reason, version, self._wait)

    def revert(self, version: str | None = None, *, who: str | None = None, reason: str = "") -> Decision:
        """Go back to a version that was live before: by default, the previous one."""
        who = who or whoami()
        with self.folder.trace() as trace:
            return revert(self.folder, trace, version, who=who, reason=f"Reverted by {who}. {reason}".strip())

    def doctor(self, *, max_calls: int = 60, on_progress: OnProgress | None = None) -> Checkup:
        """Is the project ready, and what gain can its cases detect? It spends a few calls to find out."""
        from keepgate.doctor import examine

        return examine(self.folder, max_calls, on_progress, self._wait)

    @staticmethod
    def _candidate(source: Any, config: Config) -> dict[str, Any]:
        document = read_candidate(os.fspath(source)) if isinstance(source, str | os.PathLike) else source
        # Redacted before it enters graph state, and so the checkpoints. The firewall denies the marker.
        candidate: dict[str, Any] = redact_all(plain(candidate_from(document, config), "the candidate"))
        return candidate
