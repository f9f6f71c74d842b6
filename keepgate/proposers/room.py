"""What the policy lets a proposer change, read from plain data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from keepgate.config.changes import EXEMPLARS, PROMPT
from keepgate.records import Config

Candidate = dict[str, Any]
Rows = Sequence[Mapping[str, Any]]
"""Failures (`input`, `target`, `output`) or denials (`summary`, `reason`)."""

LIST_SCOPES = {"exemplars": EXEMPLARS, "tips": "tips"}


@dataclass(frozen=True, slots=True)
class Room:
    """Steers proposers towards ideas that can pass. It enforces nothing."""

    permitted: Rows

    def rules(self, kind: str) -> Rows:
        return [rule for rule in self.permitted if rule["kind"] == kind]

    def rule_for(self, kind: str, scope: str) -> Mapping[str, Any]:
        """Empty if none applies. A rule that names the scope comes before one that does not."""
        rules = [
            rule
            for rule in self.rules(kind)
            if rule.get("scope") in (None, scope) and scope not in rule.get("except", ())
        ]
        return min(rules, key=lambda rule: rule.get("scope") is None, default={})

    def opens(self, kind: str, scope: str) -> bool:
        """Whether to propose here.

        A proposer whose whole kind is denied runs only because someone named it, to see its ideas.
        """
        return bool(self.rule_for(kind, scope)) or not self.rules(kind)

    def prompts(self, config: Config) -> dict[str, str]:
        """The prompts to propose for, by scope."""
        named = config.get("prompts")
        texts = {**(named if isinstance(named, dict) else {}), "system_prompt": config.get("system_prompt")}
        return {
            scope: text
            for scope, text in texts.items()
            if isinstance(text, str) and self.opens(PROMPT, scope)
        }

    def lists(self, config: Config) -> dict[str, list[Any]]:
        """The exemplars and tips to propose for, by key."""
        return {key: listed(config, key) for key, scope in LIST_SCOPES.items() if self.opens(PROMPT, scope)}


def listed(config: Config, key: str) -> list[Any]:
    value = config.get(key)
    return value if isinstance(value, list) else []
