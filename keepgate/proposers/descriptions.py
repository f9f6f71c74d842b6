"""Asks a model for clearer tool descriptions."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from keepgate.config.changes import TOOL_DESCRIPTION, tools_by_name, with_value
from keepgate.errors import UnusableReplyError
from keepgate.proposers.asking import ask_for_edits, text_in
from keepgate.proposers.room import Candidate, Room, Rows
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
        tools = tools_by_name(config.get("tools")) or {}
        if not any(self.room.opens(TOOL_DESCRIPTION, name) for name in tools):
            return []
        return await ask_for_edits(
            self.ask,
            task=TASK,
            forms=FORMS,
            shown={"tools": list(tools.values())},
            room=self.room,
            failures=failures,
            denials=denials,
            build=lambda edit: _reworded(config, tools, edit),
        )


def _reworded(config: Config, names: Collection[str], edit: Mapping[str, Any]) -> Candidate:
    name = text_in(edit, "tool")
    if name not in names:
        raise UnusableReplyError("`tool` names no tool that was shown.")
    return {"tools": with_value(config, ("tools", name), text_in(edit, "description"))["tools"]}
