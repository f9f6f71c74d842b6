"""What kind of change lies between two configs. Nobody declares it."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from keepgate.config.emit import document
from keepgate.config.values import same, typed_like
from keepgate.records import Config

PROMPT = "prompt_mutation"
PARAMETER = "parameter_mutation"
TOOL_DESCRIPTION = "tool_description_mutation"
TOOL_DEFINITION = "tool_definition_mutation"
TOPOLOGY = "sub_agent_topology_mutation"
SAFETY_RAIL = "safety_rail_mutation"

EXEMPLARS = "in_context_exemplars"
LISTS = ("exemplars", "tips")

Address = tuple[str, ...]
"""A top-level key, then the name of a prompt, parameter or described tool if there is one."""

_WHOLE_KEYS: dict[str, tuple[str, str | None]] = {
    "system_prompt": (PROMPT, "system_prompt"),
    "exemplars": (PROMPT, EXEMPLARS),
    "tips": (PROMPT, "tips"),
    "tools": (TOOL_DEFINITION, None),
    "topology": (TOPOLOGY, None),
    "safety_rails": (SAFETY_RAIL, None),
}
_NAMED_KEYS = {"prompts": PROMPT, "params": PARAMETER}


@dataclass(frozen=True, slots=True)
class Change:
    kind: str | None
    """None for a key that no kind covers."""
    scope: str | None
    before: Any
    after: Any
    """None where the value is null or absent."""
    address: Address = ()

    @property
    def name(self) -> str:
        return ".".join(self.address)

    @property
    def is_prompt(self) -> bool:
        return self.kind == PROMPT and self.address[0] not in LISTS


def changes(before: Config, after: Config) -> list[Change]:
    found: list[Change] = []
    for key in _differing(before, after):
        old, new = before.get(key), after.get(key)
        if key in _NAMED_KEYS and isinstance(old, dict | None) and isinstance(new, dict):
            found += _named(key, old or {}, new)
        elif key == "tools":
            found += _tools(old, new)
        elif not (key in LISTS and old is None and new == []):
            kind, scope = _WHOLE_KEYS.get(key, (None, None))
            found.append(Change(kind, scope, old, new, (key,)))
    return found


def _differing(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [key for key in old | new if key not in old or key not in new or not same(old[key], new[key])]


def _named(key: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    new = {name: typed_like(old.get(name), value) for name, value in new.items()}
    for name in _differing(old, new):
        yield Change(_NAMED_KEYS[key], name, old.get(name), new.get(name), (key, name))


def _tools(old: Any, new: Any) -> Iterator[Change]:
    old_tools, new_tools = tools_by_name(old), tools_by_name(new)
    if old_tools is None or new_tools is None or not same(_definitions(old), _definitions(new)):
        yield Change(TOOL_DEFINITION, None, old, new, ("tools",))
    for name, tool in (new_tools or {}).items():
        if old_tools and name in old_tools and "description" in _differing(old_tools[name], tool):
            was = old_tools[name].get("description")
            yield Change(TOOL_DESCRIPTION, name, was, tool.get("description"), ("tools", name))


def _definitions(tools: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{**tool, "description": None} for tool in tools]


def tools_by_name(tools: Any) -> dict[str, dict[str, Any]] | None:
    """None unless this is a list of mappings that each have a name of their own."""
    if not isinstance(tools, list):
        return None
    named = {tool["name"]: tool for tool in tools if isinstance(tool, dict) and type(tool.get("name")) is str}
    return named if len(named) == len(tools) else None


def value_at(config: Config, address: Address) -> Any:
    section = config.get(address[0])
    if len(address) == 1:
        return section
    if address[0] == "tools":
        return (tools_by_name(section) or {}).get(address[1], {}).get("description")
    return section.get(address[1]) if isinstance(section, dict) else None


def with_value(config: Config, address: Address, value: Any) -> Config:
    """A config with one value set, or removed if None. The rest is shared with `config`."""
    key = address[0]
    if len(address) == 1:
        return _with_key(config, key, value)
    if key == "tools":
        tools = [
            _with_key(tool, "description", value) if tool["name"] == address[1] else tool
            for tool in config[key]
        ]
        return {**config, key: tools}
    return {**config, key: _with_key(config.get(key) or {}, address[1], value)}


def _with_key(mapping: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    result = {**mapping, key: value}
    if value is None:
        del result[key]
    return result


def diff_text(
    before: Config, after: Config, names: tuple[str, str] = ("a/agent.yaml", "b/agent.yaml")
) -> str:
    """A unified diff of two configs written in one style. Empty if they are the same version."""
    old, new = (document(config).splitlines(keepends=True) for config in (before, _ordered(after, before)))
    return "".join(difflib.unified_diff(old, new, *names))


def _ordered(value: Any, model: Any) -> Any:
    """`value` with its keys in the order of `model`, since order is no change."""
    if same(value, model):
        return model
    if isinstance(value, dict) and isinstance(model, dict):
        return {key: _ordered(value[key], model.get(key)) for key in model | value if key in value}
    if isinstance(value, list) and isinstance(model, list) and model:
        return [_ordered(item, model[min(index, len(model) - 1)]) for index, item in enumerate(value)]
    return value
