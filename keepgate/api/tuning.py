"""The slow tuner. Each method takes `now`, the moment that the tuner takes for the present."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from keepgate.api.base import Base
from keepgate.loop.request import OnProgress, Request
from keepgate.project.versions import whoami

if TYPE_CHECKING:
    from keepgate.tuner.state import State
    from keepgate.tuner.status import TunerStatus
    from keepgate.tuner.tuning import Tuned


class Tuning(Base):
    def tune_status(self, *, now: datetime | None = None) -> TunerStatus:
        """The stage, the values, and every move with its reason."""
        from keepgate.tuner.status import status_of

        with self._tuner(now) as state:
            return status_of(state)

    def tune_run(
        self,
        *,
        force: bool = False,
        max_calls: int | None = None,
        max_usd: float | None = None,
        max_minutes: float | None = None,
        on_progress: OnProgress | None = None,
        now: datetime | None = None,
    ) -> Tuned:
        """Tune, if that is due. `force` skips the wait, and never the gate, a hold or `max_move`."""
        from keepgate.tuner.tuning import tune

        caps = Request(max_calls=max_calls, max_usd=max_usd, max_minutes=max_minutes)
        return tune(self.folder, _moment(now), caps, force=force, on_progress=on_progress, wait=self._wait)

    def tune_freeze(
        self,
        *names: str,
        values: Mapping[str, float] | None = None,
        who: str | None = None,
        reason: str = "",
        now: datetime | None = None,
    ) -> TunerStatus:
        """Hold `names` as they are, and set and hold `values`. With neither, every tunable parameter."""
        from keepgate.tuner.steering import freeze

        with self._tuner(now) as state:
            freeze(state, names, values or {}, who or whoami(), reason)
        return self.tune_status(now=now)

    def tune_unfreeze(
        self, *names: str, who: str | None = None, reason: str = "", now: datetime | None = None
    ) -> TunerStatus:
        """Free parameters, however they came to be held. With no name, all of them."""
        from keepgate.tuner.steering import unfreeze

        with self._tuner(now) as state:
            unfreeze(state, names, who or whoami(), reason)
        return self.tune_status(now=now)

    def tune_reset(
        self, *, who: str | None = None, reason: str = "", now: datetime | None = None
    ) -> TunerStatus:
        """Go back to the anchor's values, and start the warm-up again. A frozen value stays."""
        from keepgate.tuner.steering import reset

        with self._tuner(now) as state:
            reset(state, who or whoami(), reason)
        return self.tune_status(now=now)

    @contextmanager
    def _tuner(self, now: datetime | None) -> Iterator[State]:
        from keepgate.tuner.state import State

        with self.folder.trace() as trace:
            yield State(self.folder, trace, _moment(now))


def _moment(now: datetime | None) -> datetime:
    """A time without a zone is UTC, as it is in a run."""
    return now.replace(tzinfo=now.tzinfo or UTC) if now else datetime.now(UTC)
