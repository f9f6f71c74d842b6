"""The boundary that people set, and the firewall's answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Ruling:
    allowed: bool
    reason: str
    rule: str = ""
    """A short stable name of what denied it; empty if allowed."""


@dataclass(frozen=True, slots=True)
class Rule:
    kind: str
    scope: str | None = None
    """None means any."""
    bounds: tuple[float, float] | None = None
    max_move: float | None = None
    """The largest change that a tuner may make in a period."""
    max_diff_lines: int | None = None
    vocabulary: frozenset[str] | None = None
    where: str = ""
    """File and line."""

    def covers(self, kind: str | None, scope: str | None) -> bool:
        return self.kind == kind and self.scope in (None, scope)


@dataclass(frozen=True, slots=True)
class Limits:
    max_added_characters: int = 4000
    max_growth_characters: int = 4000
    max_growth_percent: int = 100


@dataclass(frozen=True, slots=True)
class Policy:
    permitted: tuple[Rule, ...]
    forbidden: tuple[Rule, ...]
    limits: Limits
    text: str
    """The policy file, then each vocabulary file as comments."""
    hash: str
    """SHA-256 of `text`."""

    def forbids(self, kind: str | None, scope: str | None) -> bool:
        return any(rule.covers(kind, scope) for rule in self.forbidden)

    def rule_for(self, kind: str | None, scope: str | None) -> Rule | None:
        """The `in` rule that applies: one that names the scope comes before one that does not."""
        rules = [rule for rule in self.permitted if rule.covers(kind, scope)]
        return min(rules, key=lambda rule: rule.scope is None, default=None)

    def room(self) -> dict[str, Any]:
        """What may change, as plain data for proposers. `except` lists the scopes that `out` takes away."""
        return {
            "permitted": [
                {
                    "kind": rule.kind,
                    "scope": rule.scope,
                    "except": [out.scope for out in self.forbidden if rule.covers(out.kind, out.scope)],
                    "bounds": rule.bounds and list(rule.bounds),
                    "max_move": rule.max_move,
                    "max_diff_lines": rule.max_diff_lines,
                    "vocabulary": None if rule.vocabulary is None else sorted(rule.vocabulary),
                }
                for rule in self.permitted
                if not self.forbids(rule.kind, rule.scope)
            ]
        }
