"""Whether a changed value still has the form that the agent's code expects."""

from __future__ import annotations

import math
from typing import Any

from keepgate.config import changes as kinds
from keepgate.config.changes import Change
from keepgate.firewall.wording import new_items

_FIELDS = {"exemplars": ("input", "output"), "tips": ("kind", "domain", "text")}
_TYPE_NAMES = {
    type(None): "null",
    bool: "true or false",
    int: "a whole number",
    float: "a decimal number",
    str: "text",
    list: "a list",
    dict: "a mapping",
}


def misshapen(change: Change) -> str | None:
    """What is wrong with the new value, as the end of a sentence that starts with its name."""
    old, new = change.before, change.after
    if new is None:
        return "cannot be removed or null"
    if change.kind == kinds.PARAMETER and old is None:
        return "has no value in the config, so a person must give it one first"
    expected = _expected_type(change)
    if type(new) is not expected:
        return f"must stay {_TYPE_NAMES[expected]}, and is {_TYPE_NAMES.get(type(new), 'something else')}"
    if change.address[0] in _FIELDS:
        return _misshapen_item(change)
    if change.kind == kinds.TOOL_DEFINITION and kinds.tools_by_name(new) is None:
        return "must be a list of mappings that each have a name of their own"
    return None if _finite(new) else "must be finite"


def _expected_type(change: Change) -> type:
    if change.is_prompt or change.kind == kinds.TOOL_DESCRIPTION:
        return str
    if change.address[0] in (*kinds.LISTS, "tools"):
        return list
    if change.before is None:
        return dict if change.kind == kinds.TOPOLOGY else list
    return type(change.before)


def _misshapen_item(change: Change) -> str | None:
    """A new item has text in each field, or takes after the items that are there already."""
    fields = _FIELDS[change.address[0]]
    old = (
        [item for item in change.before if isinstance(item, dict)] if isinstance(change.before, list) else []
    )
    known = {(key, type(value)) for item in old for key, value in item.items()}
    known |= {(field, str) for field in fields}
    if "domain" in fields:
        known |= {("domain", type(None)), ("trigger", str)}
    for item in new_items(change):
        if not (
            isinstance(item, dict)
            and all(field in item and (field == "domain" or str(item[field]).strip()) for field in fields)
            and all((key, type(value)) in known and _finite(value) for key, value in item.items())
        ):
            return f"must each have text for {', '.join(fields[:-1])} and {fields[-1]}, and nothing else"
    return None


def _finite(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)
