"""The firewall, narrowed by what people and production have since ruled out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from keepgate.config.changes import changes
from keepgate.config.edits import Edit, split
from keepgate.firewall import Firewall, Policy, Ruling
from keepgate.project.versions import Released
from keepgate.records import Config

_PARAMETER = "parameter_mutation"


class Boundary:
    def __init__(
        self,
        policy: Policy,
        released: Released,
        sealed: Iterable[str],
        bounds: Mapping[str, Sequence[float]] | None = None,
        answered: Iterable[str] = (),
    ) -> None:
        """`answered` are the parameters that a person has settled at a regime change."""
        self._held = {*released.lock.held, *answered}
        self._policy, self._base, self._lock, self._bounds = policy, released.config, released.lock, bounds
        self._firewall = Firewall(policy, released.lock.anchor_config, sealed)

    def check(self, before: Config, after: Config) -> Ruling:
        """One proposal."""
        return self._narrowed(self._firewall.check(before, after), after)

    def check_series(self, after: Config) -> Ruling:
        """A mixture or a release."""
        return self._narrowed(self._firewall.check_series(self._base, after), after)

    def check_unmeasured(self, after: Config) -> Ruling:
        """A release for which the gate saw no cost."""
        return Firewall(self._policy, self._lock.anchor_config, measured=False).check_series(
            self._base, after
        )

    def edits(self, kept: Sequence[Edit], after: Config) -> list[Edit]:
        return self._firewall.edits(self._base, kept, after)

    def room(self) -> dict[str, Any]:
        """What proposers are told that they may change."""
        room = self._policy.room()
        rules = room["permitted"]
        if self._bounds is not None:
            # One rule for each name, since the policy's own may cover every parameter.
            rules = [
                {"kind": _PARAMETER, "scope": name, "except": [], "bounds": list(bounds)}
                for name, bounds in self._bounds.items()
            ]
        return room | {
            "permitted": [
                rule | {"except": [*rule["except"], *sorted(self._held)]}
                if rule["kind"] == _PARAMETER
                else rule
                for rule in rules
                if rule["kind"] != _PARAMETER or rule["scope"] not in self._held
            ]
        }

    def _narrowed(self, ruling: Ruling, after: Config) -> Ruling:
        if not ruling.allowed:
            return ruling
        for change in changes(self._base, after) if self._held or self._bounds is not None else ():
            scope = str(change.scope) if change.kind == _PARAMETER else None
            if scope in self._held:
                return Ruling(False, f"A person holds params.{scope}: see `keepgate tune unfreeze`.", "held")
            if self._bounds is not None and not _within(self._bounds.get(scope or ""), change.after):
                return Ruling(False, f"This run may not move {change.scope or change.kind} so far.", "move")
        for edit in split(self._base, [], after) if self._lock.barred else ():
            if edit.id in self._lock.barred:
                reason = f"This was reverted for harming production: {edit.summary}"
                return Ruling(
                    False, f"{reason}. Only a person can bring it back: `keepgate unbar`.", "barred"
                )
        return ruling


def _within(bounds: Sequence[float] | None, value: Any) -> bool:
    return bounds is not None and isinstance(value, int | float) and bounds[0] <= value <= bounds[1]
