"""Asks a model for clearer tool descriptions."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from keepgate.errors import UnusableReplyError
from keepgate.proposers.asking import ask_for_edits, text_in
from keepgate.proposers.room import DESCRIPTION, Candidate, Room, Rows, listed
from keepgate.records import Ask, Config

TASK = (
    "It chooses tools by their descriptions. Reword a description so that the tool is chosen when it should "
    "be, and only then. Never claim that a tool does something that it does not."
)
FORMS = '{"tool": NAME, "description": TEXT}'


@dataclass(frozen=True, slots=True)
class Descriptions:
    room: Room
    ask: Ask

    async def __call__(self, config: Config, failures: Rows, denials: Rows) -> list[Candidate]:
        tools = _by_name(listed(config, "tools"))
        if not any(self.room.opens(DESCRIPTION, name) for name in tools):
            return []
        return await ask_for_edits(
            self.ask,
            task=TASK,
            forms=FORMS,
            shown={"tools": list(tools.values())},
            room=self.room,
            failures=failures,
            denials=denials,
            build=lambda edit: _reworded(config["tools"], edit),
        )


def _by_name(tools: list[Any]) -> dict[str, dict[str, Any]]:
    return {
        tool["name"]: tool for tool in tools if isinstance(tool, dict) and isinstance(tool.get("name"), str)
    }


def _reworded(tools: list[Any], edit: Mapping[str, Any]) -> Candidate:
    tools = deepcopy(tools)
    tool = _by_name(tools).get(text_in(edit, "tool"))
    if tool is None:
        raise UnusableReplyError("`tool` names no tool that was shown.")
    tool["description"] = text_in(edit, "description")
    return {"tools": tools}
