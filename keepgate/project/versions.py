"""Which version is live, and the only code that changes it."""

from __future__ import annotations

import getpass
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from keepgate.config.files import read_config, write_config
from keepgate.config.values import version_of
from keepgate.errors import SetupError
from keepgate.firewall import load_policy
from keepgate.project.folder import Folder
from keepgate.project.lock import Lock, read_lock, write_lock
from keepgate.records import Config
from keepgate.secrets import redact_all
from keepgate.trace import Event, Trace

_WAIT = 30.0


@dataclass(frozen=True)
class Released:
    config: Config
    lock: Lock

    @property
    def version(self) -> str:
        return self.lock.version


def current(folder: Folder, trace: Trace) -> Released:
    """The released version. A person's edit, or a pulled release, is recorded on the way."""
    config, lock, last = read_config(folder.agent), read_lock(folder.lock), trace.last("version")
    if lock and last and version_of(config) == lock.version == last.version and _published(trace, last):
        return Released(config, lock)
    with folder.exclusive("release", _WAIT):
        return _catch_up(folder, trace)


def switch(
    folder: Folder,
    trace: Trace,
    config: Config,
    decide: Callable[[], Event],
    *,
    expect: str,
    change: Callable[[Lock], Lock],
) -> Event | None:
    """Make `config` live, unless the live version is no longer `expect`.

    `decide` records the decision, and `change` sets what else differs in the lock file.
    """
    with folder.exclusive("release", _WAIT):
        before = _catch_up(folder, trace)
        if before.version != expect:
            return None
        lock = change(
            replace(
                before.lock, version=version_of(config), previous=before.config, canary=None, reverted=False
            )
        )
        # The trace comes first: if it cannot be written, the files stay as they are.
        with trace.together():
            decision = decide()
            event = _record(trace, config, lock, before.version, str(decision.verdict), decision, writes=True)
        _publish(folder, trace, event)
        return decision


def amend(folder: Folder, trace: Trace, change: Callable[[Lock], Lock]) -> Lock:
    """Change the lock file, and leave the live version as it is."""
    with folder.exclusive("release", _WAIT):
        lock = change(_catch_up(folder, trace).lock)
        write_lock(folder.lock, lock)
        return lock


def record_decision(
    folder: Folder, trace: Trace, verdict: str, version: str, body: Mapping[str, Any]
) -> Event:
    """Record a decision made outside a run, under the policy now on disk."""
    try:
        policy = load_policy(folder.policy)
    except SetupError:
        # A broken policy stops every change by the agent, but must not stop a person's revert.
        return trace.append("decision", {**body, "policy_hash": None}, verdict=verdict, version=version)
    trace.store_policy(policy.hash, policy.text)
    return trace.append("decision", {**body, "policy_hash": policy.hash}, verdict=verdict, version=version)


def whoami() -> str:
    try:
        return os.environ.get("KEEPGATE_USER") or getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


def _catch_up(folder: Folder, trace: Trace) -> Released:
    config, last = read_config(folder.agent), trace.last("version")
    if last and not _published(trace, last) and version_of(config) in (last.body["previous"], last.version):
        _publish(folder, trace, last)
        config = read_config(folder.agent)
    version, lock = version_of(config), read_lock(folder.lock)
    if last and last.version == version:
        if lock is None or lock.version != version:
            write_lock(folder.lock, lock := _lock_of(trace, last))
        return Released(config, lock)
    _refuse_secrets(folder, config)
    previous = last.version if last else None
    if lock and lock.version == version:
        how = "first" if lock.previous is None else "pulled"
        _publish(folder, trace, _record(trace, config, lock, previous, how, None))
        return Released(config, lock)
    old = lock or (_lock_of(trace, last) if last else None)
    return Released(config, _adopt(folder, trace, config, old, last))


def _adopt(folder: Folder, trace: Trace, config: Config, old: Lock | None, last: Event | None) -> Lock:
    """Take a person's file as a version of its own, and as the anchor."""
    version = version_of(config)
    # A clone has no trace, and its lock file holds the released config only if that is the anchor.
    known = old.anchor_config if old and old.anchor == old.version else None
    before = trace.config(last.version) if last and last.version else known
    lock = Lock(version, version, config, before)
    with trace.together():
        decision = None
        if old:
            lock = replace(lock, looks=old.looks, sealed=old.sealed, held=old.held, barred=old.barred)
            body = {"reason": "A person edited agent.yaml. It is the new anchor.", "base": old.version}
            decision = record_decision(folder, trace, "edited", version, body)
        previous, how = (old.version, "edited") if old else (None, "first")
        event = _record(trace, config, lock, previous, how, decision)
    _publish(folder, trace, event)
    return lock


def _record(
    trace: Trace,
    config: Config,
    lock: Lock,
    previous: str | None,
    how: str,
    decision: Event | None,
    *,
    writes: bool = False,
) -> Event:
    """`writes`: agent.yaml does not hold this version yet."""
    with trace.together():
        stored = asdict(lock) | {
            "anchor_config": trace.store_config(lock.anchor_config),
            "previous": None if lock.previous is None else trace.store_config(lock.previous),
        }
        body = {"how": how, "previous": previous, "decision": decision and decision.id, "lock": stored}
        return trace.append("version", body | {"writes": writes}, version=trace.store_config(config))


def _lock_of(trace: Trace, event: Event) -> Lock:
    stored = event.body["lock"]
    configs = {name: stored[name] and trace.config(stored[name]) for name in ("anchor_config", "previous")}
    return Lock(**stored | configs)


def _publish(folder: Folder, trace: Trace, event: Event) -> None:
    """Bring the files in line with a recorded version. After a crash, this is simply done again."""
    if (lock := _lock_of(trace, event)) != read_lock(folder.lock):
        write_lock(folder.lock, lock)
    if event.body.get("writes"):
        write_config(folder.agent, trace.config(lock.version), expect=event.body["previous"])
    trace.append("published", {}, key=f"published:{event.id}", version=event.version)


def _published(trace: Trace, event: Event) -> bool:
    return trace.get(f"published:{event.id}") is not None


def _refuse_secrets(folder: Folder, config: Config) -> None:
    for key, value in config.items():
        if redact_all({key: value}) != {key: value}:
            raise SetupError(
                f"{folder.agent}: `{key}` holds what looks like a secret. Every version is stored and"
                " shown to proposers, so move it to an environment variable."
            )
