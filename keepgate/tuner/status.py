"""What `keepgate tune status` shows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from keepgate.tuner.holds import Act, Hold
from keepgate.tuner.path import Step
from keepgate.tuner.schedule import values_of
from keepgate.tuner.state import State


@dataclass(frozen=True)
class Parameter:
    name: str
    value: Any
    default: Any
    """The anchor's value."""
    bounds: tuple[float, float] | None
    max_move: float | None
    hold: Hold | None


@dataclass(frozen=True)
class TunerStatus:
    stage: str
    """`off`, `frozen`, `warming_up`, `resting`, `due` or `waiting`."""
    reason: str
    values: dict[str, Any]
    suggested: dict[str, Any] | None
    """The values that wait for a person."""
    parameters: list[Parameter]
    """Those that the policy bounds or a person holds."""
    regime_change: str | None
    """One that no person has answered yet."""
    drift: list[dict[str, Any]]
    """As the last tuning measured it."""
    history: list[Step]
    """Every move, oldest first."""
    acts: list[Act]


def status_of(state: State) -> TunerStatus:
    values = values_of(state.live.config)
    return TunerStatus(
        *state.stage(),
        values=values,
        suggested=state.suggested(),
        parameters=[_parameter(state, name) for name in values if name in {*state.tunable, *state.holds}],
        regime_change=state.unanswered,
        drift=state.tunings[0].body["drift"] if state.tunings else [],
        history=[step for step in state.path if step.moves],
        acts=state.acts,
    )


def _parameter(state: State, name: str) -> Parameter:
    value, default = (values_of(c).get(name) for c in (state.live.config, state.live.lock.anchor_config))
    bounds, max_move = state.tunable.get(name) or (None, None)
    return Parameter(name, value, default, bounds, max_move, state.holds.get(name))
