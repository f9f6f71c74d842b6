"""Methods that keep a project healthy."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from keepgate.api.base import Base
from keepgate.errors import SetupError
from keepgate.project.folder import Folder
from keepgate.project.versions import whoami

if TYPE_CHECKING:
    from keepgate.upkeep.backups import Restored
    from keepgate.upkeep.maintain import Maintained
    from keepgate.upkeep.schedule import Schedule


class Upkeep(Base):
    def maintain(self, *, dry_run: bool = False) -> Maintained:
        """Verify, prune, merge tips, check disk, secrets and jobs, and back up."""
        from keepgate.upkeep.maintain import maintain

        return maintain(self.folder, dry_run=dry_run)

    def restore(self, backup: str | os.PathLike[str] | None = None) -> Restored:
        """Bring back the records in a backup, by default the newest. What they replace is set aside."""
        from keepgate.upkeep.backups import restore

        path = self._newest_backup() if backup is None else Path(backup)
        if not path.is_file():
            raise SetupError(f"There is no backup {path}.")
        return restore(self.folder, path, whoami(), self._wait)

    def schedule(
        self, *others: str | os.PathLike[str], watch_every: int = 30, per_provider: int = 3
    ) -> Schedule:
        """Cron and systemd entries for this project and `others`. Their times are remembered."""
        from keepgate.upkeep.schedule import schedule

        return schedule(self._with(others), watch_every, per_provider)

    def unschedule(self, *others: str | os.PathLike[str]) -> None:
        """Free the times of this project and `others`, and stop expecting their jobs."""
        from keepgate.upkeep.schedule import unschedule

        unschedule(self._with(others))

    def _with(self, others: tuple[str | os.PathLike[str], ...]) -> list[Folder]:
        return [self.folder, *(Folder.at(Path(other)) for other in others)]

    def _newest_backup(self) -> Path:
        from keepgate.project.settings import read_settings
        from keepgate.upkeep.backups import listed
        from keepgate.upkeep.maintain import backup_place

        place = backup_place(self.folder, read_settings(self.folder.settings).maintain)
        if not (found := listed(place)):
            raise SetupError(f"{place} holds no backup. Name one: `keepgate restore FILE`.")
        return found[0]
