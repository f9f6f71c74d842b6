"""The append-only record of everything proposed and decided. A rollback never touches it."""

from keepgate.trace.chain import Verification
from keepgate.trace.store import Event, Trace

__all__ = ["Event", "Trace", "Verification"]
