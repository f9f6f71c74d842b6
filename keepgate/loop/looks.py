"""The error budget that looks at the sealed cases share, and the cases that a look uses."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from keepgate.cases import Cases
from keepgate.project.folder import Folder
from keepgate.project.inputs import digest
from keepgate.project.lock import Lock
from keepgate.project.versions import amend
from keepgate.records import Case
from keepgate.trace import Event, Trace

MOST_CASES = 5000
_RENEWING_SHARE = 0.25
_KEY_CHARACTERS = 10


def looks_spent(trace: Trace, lock: Lock, cases: Cases) -> int:
    """By the trace or the lock file, whichever says more, so that losing one renews nothing."""
    looks, keys = _since_release(trace), _keys(cases)
    firsts = [look for look in looks if look.body["number"] == 1]
    if not firsts:
        spent = max([lock.looks, *(look.body["number"] for look in looks)])
        return 0 if _renews(len(keys) - lock.sealed, keys) else spent
    # The tuner looks at other cases than `run`, and taking turns must renew neither's budget.
    for first in firsts:
        stored = trace.get(f"sealed:{first.body['sealed']}")
        old = set(stored.body["keys"] if stored else keys)
        if not _renews(sum(key not in old for key in keys), keys):
            return max(lock.looks, *(look.body["number"] for look in looks if look.id >= first.id))
    return 0


def spend_look(folder: Folder, trace: Trace, lock: Lock, cases: Cases, record: Callable[[], Event]) -> Event:
    """Spend a look, and `record` its evidence, in one step."""
    number, keys = looks_spent(trace, lock, cases) + 1, _keys(cases)
    with trace.together():
        trace.append("sealed", {"keys": keys}, key=f"sealed:{digest(keys)}")
        trace.append("look", {"number": number, "sealed": digest(keys)})
        evidence = record()
    sealed = len(keys) if number == 1 else lock.sealed
    amend(folder, trace, lambda now: replace(now, looks=number, sealed=sealed))
    return evidence


def in_order(cases: Cases, total: int) -> list[Case]:
    """Every must_pass case first, so that an early stop skips none."""
    checks = [case for case in (*cases.search, *cases.sealed) if case.must_pass]
    others = total - sum(case.split == "sealed" for case in checks)
    return checks + [case for case in cases.sealed if not case.must_pass][: max(others, 0)]


def _renews(new: int, keys: list[str]) -> bool:
    return new > 0 and new >= _RENEWING_SHARE * len(keys)


def _since_release(trace: Trace) -> list[Event]:
    def is_new(event: Event) -> bool:
        """A version that comes back with a git checkout is no release."""
        *_, first = trace.events("version", version=event.version)
        return event.body["how"] == "released" or (event.body["how"] == "pulled" and first.id == event.id)

    release = next(filter(is_new, trace.events("version")), None)
    return list(trace.events("look", after=release.id if release else 0))


def _keys(cases: Cases) -> list[str]:
    return [case.key[:_KEY_CHARACTERS] for case in cases.sealed]
