"""The built-in proposers by name, and which of them a project gets by default."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from keepgate.config.changes import EXEMPLARS, PARAMETER, PROMPT, TOOL_DESCRIPTION, TOPOLOGY
from keepgate.errors import SetupError
from keepgate.proposers.descriptions import Descriptions
from keepgate.proposers.exemplars import Exemplars
from keepgate.proposers.parameters import Parameters
from keepgate.proposers.prune import Prune
from keepgate.proposers.reflect import Reflect
from keepgate.proposers.room import Candidate, Room, Rows
from keepgate.proposers.topology import Topology
from keepgate.records import Ask, Config

BUILT_IN = ("parameters", "reflect", "exemplars", "tool_descriptions", "topology", "prune")
"""In order of priority: a parameter's effect is often the largest, and a removal's the smallest."""


@dataclass(frozen=True, slots=True)
class Proposer:
    name: str
    propose: Callable[[Config, Rows, Rows], Awaitable[list[Candidate]]]
    """From the config, failures and earlier denials to candidates."""
    needs_failures: bool = True
    calls: int = 0
    """What one invocation is charged beyond its `ask` requests."""


def default_names(room: Mapping[str, Any], has_model: bool) -> list[str]:
    """The proposers whose ideas the policy can permit."""
    space = Room(room["permitted"])
    useful = {
        "parameters": any(rule.get("bounds") for rule in space.rules(PARAMETER)),
        "reflect": has_model and space.rules(PROMPT),
        "exemplars": space.rule_for(PROMPT, EXEMPLARS),
        "tool_descriptions": has_model and space.rules(TOOL_DESCRIPTION),
        "topology": space.rules(TOPOLOGY),
        "prune": space.rules(PROMPT),
    }
    return [name for name in BUILT_IN if useful[name]]


def built_in(name: str, room: Mapping[str, Any], ask: Ask | None, seed: int = 0) -> Proposer:
    """A fresh proposer, which remembers what it has offered. None of them draws at random."""
    space = Room(room["permitted"])
    match name:
        case "parameters":
            return Proposer(name, Parameters(space), needs_failures=False)
        case "reflect":
            return Proposer(name, Reflect(space, _required(ask, name)))
        case "exemplars":
            return Proposer(name, Exemplars())
        case "tool_descriptions":
            return Proposer(name, Descriptions(space, _required(ask, name)))
        case "topology":
            return Proposer(name, Topology(space, ask), needs_failures=ask is not None)
        case "prune":
            return Proposer(name, Prune(space), needs_failures=False)
    raise SetupError(
        f"keepgate.yaml: there is no built-in proposer {name!r}. "
        f"Use one of {', '.join(BUILT_IN)}, or name your own as module:name."
    )


def _required(ask: Ask | None, name: str) -> Ask:
    if ask is None:
        raise SetupError(
            f"keepgate.yaml: the proposer {name!r} needs a model. Set `model`, or remove the proposer."
        )
    return ask
