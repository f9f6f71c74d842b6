"""Going back to a version that was live before."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from keepgate.config.changes import diff_text
from keepgate.config.edits import split
from keepgate.config.values import version_of
from keepgate.errors import KeepgateError, SetupError
from keepgate.project.folder import Folder
from keepgate.project.history import Decision
from keepgate.project.lock import Lock
from keepgate.project.versions import Released, current, record_decision, switch
from keepgate.records import Config
from keepgate.trace import Trace


def revert(
    folder: Folder,
    trace: Trace,
    version: str | None,
    *,
    who: str,
    reason: str,
    expect: str | None = None,
    bar: bool = False,
    details: Mapping[str, Any] | None = None,
) -> Decision:
    """`expect` is the version that must still be live. With `bar`, its edits cannot be released again."""
    live = current(folder, trace)
    config = _destination(trace, live, version)
    target, earlier = version_of(config), trace.last("version", version=version_of(config))
    undone = [edit.id for edit in split(config, [], live.config)]
    barred = undone if bar else []

    def change(lock: Lock) -> Lock:
        # Drift is measured from the anchor that the version had, so going back hides none of it.
        if earlier:
            anchor = earlier.body["lock"]["anchor"]
            lock = replace(lock, anchor=anchor, anchor_config=trace.config(anchor))
        elif lock.anchor == live.version:
            lock = replace(lock, anchor=target, anchor_config=config)
        return replace(lock, reverted=True, barred=sorted({*lock.barred, *barred}))

    body: dict[str, Any] = {
        "reason": reason,
        "who": who,
        "base": live.version,
        "diff": diff_text(live.config, config),
    }
    # The search leaves these alone. What `watch` reverts is barred instead, until a person lifts the bar.
    body |= {"undone": [] if bar else undone}
    event = switch(
        folder,
        trace,
        config,
        lambda: record_decision(folder, trace, "reverted", target, {**body, **(details or {})}),
        expect=expect or live.version,
        change=change,
    )
    if event is None:
        raise KeepgateError("The live version has just changed, so nothing was reverted. See `keepgate log`.")
    _tell_applier(folder)
    return Decision.of(event)


def _destination(trace: Trace, live: Released, version: str | None) -> Config:
    if version is None:
        previous = _before_it_first_came(trace, live) if live.lock.reverted else live.lock.previous
        if previous is None:
            raise SetupError(
                "No version came before this one. To go to another, name it: see `keepgate log`."
            )
        return previous
    config = trace.config(version)
    target = version_of(config)
    if target == live.version:
        raise SetupError(f"Version {target} is live already.")
    known = (version_of(live.lock.previous or {}), live.lock.anchor)
    if target not in known and not trace.last("version", version=target):
        raise SetupError(f"Version {target} was never live. To release it, put it through `keepgate gate`.")
    return config


def _before_it_first_came(trace: Trace, live: Released) -> Config | None:
    """A second revert goes further back, and not forward to what the first one took away."""
    arrivals = trace.events("version", version=live.version)
    lock = next((e.body["lock"] for e in arrivals if not e.body["lock"]["reverted"]), None)
    return trace.config(lock["previous"]) if lock and lock["previous"] else None


def _tell_applier(folder: Folder) -> None:
    # Looked for as text first, so that a revert needs neither sound settings nor slow imports.
    if folder.settings.is_file() and b"applier" in folder.settings.read_bytes():
        from keepgate.loop.staging import install_released

        install_released(folder)
