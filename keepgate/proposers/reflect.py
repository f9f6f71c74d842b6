"""Shows a model the failures, and gets small edits to prompts, exemplars and tips back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from keepgate.errors import UnusableReplyError
from keepgate.proposers.asking import ask_for_edits, text_in
from keepgate.proposers.lines import lines_of, spliced
from keepgate.proposers.room import Candidate, Room, Rows, listed
from keepgate.records import Ask, Config

TASK = (
    "Work out why it fails, and edit its instructions. Add and remove no {placeholder}. Where the policy "
    "has a vocabulary, keep its terms, and bring in no other snake_case word or span in backticks. "
    "max_diff_lines counts added plus removed lines."
)
LINE_FORMS = """\
{"op": "add_line", "prompt": NAME, "after": LINE NUMBER (0 for the top), "text": TEXT}
{"op": "replace_line", "prompt": NAME, "line": LINE NUMBER, "text": TEXT}
{"op": "remove_line", "prompt": NAME, "line": LINE NUMBER}"""
LIST_FORMS = {
    "exemplars": """\
{"op": "add_exemplar", "input": TEXT, "output": TEXT}
{"op": "remove_exemplar", "number": NUMBER}""",
    "tips": """\
{"op": "add_tip", "kind": "strategy" or "recovery" or "optimization", "domain": TEXT, "text": TEXT}
{"op": "remove_tip", "number": NUMBER}""",
}


@dataclass(frozen=True, slots=True)
class Reflect:
    room: Room
    ask: Ask

    async def __call__(self, config: Config, failures: Rows, denials: Rows) -> list[Candidate]:
        prompts, lists = self.room.prompts(config), self.room.lists(config)
        forms = ([LINE_FORMS] if prompts else []) + [LIST_FORMS[key] for key in lists]
        if not forms:
            return []
        return await ask_for_edits(
            self.ask,
            task=TASK,
            forms="\n".join(forms),
            shown={
                "prompts": {scope: _numbered(lines_of(text)) for scope, text in prompts.items()},
                **{key: _numbered(items) for key, items in lists.items()},
            },
            room=self.room,
            failures=failures,
            denials=denials,
            build=lambda edit: _build(config, prompts, edit),
        )


def _numbered(items: list[Any]) -> dict[str, Any]:
    return {str(number): item for number, item in enumerate(items, 1)}


def _build(config: Config, prompts: Mapping[str, str], edit: Mapping[str, Any]) -> Candidate:
    match edit.get("op"):
        case "add_line" | "replace_line" | "remove_line":
            return _line_edit(config, prompts, edit)
        case "add_exemplar":
            return _added(config, "exemplars", edit, "input", "output")
        case "add_tip":
            return _added(config, "tips", edit, "kind", "domain", "text")
        case "remove_exemplar":
            return _removed(config, "exemplars", edit)
        case "remove_tip":
            return _removed(config, "tips", edit)
    raise UnusableReplyError("`op` names no known kind of edit.")


def _line_edit(config: Config, prompts: Mapping[str, str], edit: Mapping[str, Any]) -> Candidate:
    scope = text_in(edit, "prompt").removeprefix("prompts.") if "prompt" in edit else "system_prompt"
    if scope not in prompts:
        raise UnusableReplyError("`prompt` names no prompt that was shown.")
    count = len(lines_of(prompts[scope]))
    new = [] if edit["op"] == "remove_line" else lines_of(text_in(edit, "text"))
    if edit["op"] == "add_line":
        after = _number_in(edit, "after", 0, count) if "after" in edit else count
        return spliced(config, scope, after, after, new)
    line = _number_in(edit, "line", 1, count)
    return spliced(config, scope, line - 1, line, new)


def _added(config: Config, key: str, edit: Mapping[str, Any], *fields: str) -> Candidate:
    return {key: [*listed(config, key), {field: text_in(edit, field) for field in fields}]}


def _removed(config: Config, key: str, edit: Mapping[str, Any]) -> Candidate:
    items = listed(config, key)
    number = _number_in(edit, "number", 1, len(items))
    return {key: items[: number - 1] + items[number:]}


def _number_in(edit: Mapping[str, Any], key: str, low: int, high: int) -> int:
    # The request shows numbers as JSON keys, so "3" is as fair an answer as 3.
    numbers = {str(number): number for number in range(low, high + 1)}
    value = edit.get(key)
    if not isinstance(value, int | str) or str(value) not in numbers:
        raise UnusableReplyError(f"`{key}` has to be a number from {low} to {high}.")
    return numbers[str(value)]
