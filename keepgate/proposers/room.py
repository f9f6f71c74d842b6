"""What the policy lets a proposer change, read from plain data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from keepgate.records import Config

Candidate = dict[str, Any]
Rows = Sequence[Mapping[str, Any]]
"""Failures (`input`, `target`, `output`) or denials (`summary`, `reason`)."""

PROMPT = "prompt_mutation"
PARAMETER = "parameter_mutation"
DESCRIPTION = "tool_description_mutation"
TOPOLOGY = "sub_agent_topology_mutation"
LIST_SCOPES = {"exemplars": "in_context_exemplars", "tips": "tips"}


@dataclass(frozen=True, slots=True)
class Room:
    """Steers proposers towards ideas that can pass. It enforces nothing."""

    permitted: Rows

    def rules(self, kind: str, scope: str | None = None) -> Rows:
        """The rules that cover a scope, or with no scope, every rule of the kind."""
        return [
            rule
            for rule in self.permitted
            if rule["kind"] == kind and (scope is None or rule.get("scope") in (None, scope))
        ]

    def allows(self, kind: str, scope: str | None = None) -> bool:
        return bool(self.rules(kind, scope))

    def bounds(self, parameter: str) -> tuple[float, float] | None:
        stated = [rule["bounds"] for rule in self.rules(PARAMETER, parameter) if rule.get("bounds")]
        return (max(low for low, _ in stated), min(high for _, high in stated)) if stated else None

    def vocabulary(self, scope: str) -> set[str]:
        return {term for rule in self.rules(PROMPT, scope) for term in rule.get("vocabulary") or ()}

    def opens(self, kind: str, scope: str) -> bool:
        """Whether to propose here.

        A proposer whose whole kind is denied runs only because someone named it, to see its ideas.
        """
        return self.allows(kind, scope) or not self.allows(kind)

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
