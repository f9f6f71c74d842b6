"""A person's say over the parameters: freeze, unfreeze and reset."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from keepgate.config.changes import diff_text
from keepgate.config.values import version_of
from keepgate.errors import KeepgateError, SetupError
from keepgate.project.lock import Lock
from keepgate.project.versions import amend, record_decision, switch
from keepgate.records import Config
from keepgate.tuner.path import moves_between
from keepgate.tuner.schedule import is_number, values_of
from keepgate.tuner.state import State


def freeze(state: State, names: Iterable[str], given: Mapping[str, Any], who: str, reason: str) -> None:
    """Hold `names` as they are, and `given` at new values. With neither, every tunable parameter."""
    values = _named(state, [*names, *given] or state.tunable)
    if not values:
        raise SetupError("The policy gives `bounds` to no parameter. Name the ones to freeze.")
    given = {name: _checked(state, name, value) for name, value in given.items()}

    def hold(lock: Lock) -> Lock:
        # A person's value is the new default, and what was learned about the rest stays measured as before.
        anchor = _with(lock.anchor_config, given)
        state.trace.store_config(anchor)
        held = sorted({*lock.held, *values})
        return replace(lock, held=held, anchor=version_of(anchor), anchor_config=anchor)

    _set(state, given, "edited", {"who": who, "reason": f"Set and frozen by {who}. {reason}".strip()}, hold)
    _record(state, "freeze", values | given, who, reason)


def unfreeze(state: State, names: Iterable[str], who: str, reason: str) -> None:
    """Free parameters, however they came to be held. With no name, all of them."""
    names = list(names) or list(state.holds)
    live = values_of(state.live.config) | _named(state, [name for name in names if name not in state.holds])
    _record(state, "unfreeze", {name: live.get(name) for name in names}, who, reason)
    amend(state.folder, state.trace, lambda lock: replace(lock, held=sorted({*lock.held} - {*names})))


def reset(state: State, who: str, reason: str) -> None:
    """Go back to the anchor's values, and start the warm-up again. A frozen value stays."""
    defaults = values_of(state.live.lock.anchor_config)
    values = {
        name: defaults[name] for name in state.tunable if name in defaults.keys() - state.live.lock.held
    }
    body = {"who": who, "reason": f"Reset to the defaults by {who}. {reason}".strip(), "purpose": "reset"}
    _set(state, values, "reverted", body, lambda lock: lock)
    _record(state, "reset", values, who, reason)


def _named(state: State, names: Iterable[str]) -> dict[str, Any]:
    names, values = list(names), values_of(state.live.config)
    if unknown := [name for name in names if name not in values]:
        known = ", ".join(values) or "none"
        raise SetupError(
            f"{state.folder.agent} has no parameter {unknown[0]!r}. Under `params` are: {known}."
        )
    return {name: values[name] for name in names}


def _checked(state: State, name: str, value: Any) -> float:
    if name not in state.tunable:
        raise SetupError(
            f"{name} is not a number that the policy bounds. Set it in agent.yaml, then freeze it by name."
        )
    (low, high), whole = state.tunable[name][0], isinstance(state.live.config["params"][name], int)
    if not is_number(value) or (whole and value != int(value)) or not low <= value <= high:
        kind = "a whole number" if whole else "a number"
        raise SetupError(
            f"{name} cannot be {value!r}. Give {kind} from {low} to {high}, the policy's bounds."
        )
    return int(value) if whole else float(value)


def _with(config: Config, values: Mapping[str, Any]) -> Config:
    return {**config, "params": values_of(config) | dict(values)} if values else config


def _set(
    state: State,
    values: Mapping[str, Any],
    verdict: str,
    body: dict[str, str],
    change: Callable[[Lock], Lock],
) -> None:
    folder, trace, live = state.folder, state.trace, state.live
    if not moves_between(values_of(live.config), dict(values)):
        amend(folder, trace, change)
        return
    config = _with(live.config, values)
    body = body | {"base": live.version, "diff": diff_text(live.config, config)}
    if not switch(
        folder,
        trace,
        config,
        lambda: record_decision(folder, trace, verdict, version_of(config), body),
        expect=live.version,
        change=change,
    ):
        raise KeepgateError("The live version has just changed, so nothing was set. See `keepgate log`.")
    if state.project.applier:
        from keepgate.loop.staging import install_released

        install_released(folder)


def _record(state: State, action: str, values: Mapping[str, Any], who: str, reason: str) -> None:
    body = {"action": action, "values": values, "who": who, "reason": reason, "now": state.now.isoformat()}
    state.trace.append("steer", body)
