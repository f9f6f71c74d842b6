"""A run's messages as the calls that it made, and what its user said afterwards."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from keepgate.runs.fields import calls_in, opened
from keepgate.runs.records import Message, ObservedRun
from keepgate.tips.quoting import defused

_FAILED = re.compile(
    r"""\W*(?:[\w.]*(?:error|exception)\b(?!s|\W{0,3}(?:0\b|none|null|false|rate|count|log|budget))
      | traceback\ \(|fail(?:ed|ure)\b(?!\W{0,3}0\b)|fatal\b|invalid\b|unauthori[sz]ed|forbidden|not\ found
      | (?:permission|access)\ denied|timed?\ ?out|rate\ limit|bad\ request|unable\ to|could\ not|cannot\b
      | (?:http\S*|status(?:\ code)?)\W+[45]\d\d\b
      | [45]\d\d\W+(?:bad|unauth|forbid|not\ |conflict|unproc|too\ many
          |internal|service|gateway|client|server))""",
    re.IGNORECASE | re.VERBOSE,
)
_LABEL = re.compile(r"^\W*error\b\W*|\s*Please fix your mistakes\.$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Step:
    turn: int
    """Calls of one turn were made together, so none of them answers another's result."""
    tool: str
    arguments: dict[str, Any]
    result: str
    error: str | None
    """What went wrong, without this call's own values. None if the call worked."""

    @property
    def call(self) -> str:
        return json.dumps([self.tool, self.arguments], sort_keys=True)


def own_messages(run: ObservedRun) -> Sequence[Message]:
    """Without the earlier turns of the conversation, which are runs of their own."""
    asked = [n for n, m in enumerate(run.messages) if m["role"] == "user" and text_of(m) == run.input]
    answered = [n for n in asked if n + 1 < len(run.messages)]
    return run.messages[answered[-1] :] if answered else run.messages


def steps_of(messages: Sequence[Message]) -> list[Step]:
    """A call that got no result is no step."""
    steps: list[Step] = []
    waiting: dict[str, list[tuple[int, str, dict[str, Any]]]] = {}
    for turn, message in enumerate(messages):
        if message["role"] == "assistant" and (calls := list(_calls(message))):
            waiting = {}
            for id, tool, arguments in calls:
                waiting.setdefault(id, []).append((turn, tool, arguments))
        elif message["role"] in ("tool", "function") and waiting:
            id = str(message.get("tool_call_id"))
            id = id if id in waiting else next(iter(waiting))
            asked, tool, arguments = waiting[id].pop(0)
            if not waiting[id]:
                del waiting[id]
            result = text_of(message)
            problem = _problem(message, result)
            steps.append(Step(asked, tool, arguments, result, problem and general_error(problem, arguments)))
    return steps


def text_of(message: Message) -> str:
    content = message.get("content")
    if isinstance(content, list) and all(isinstance(part, dict) and "type" in part for part in content):
        return "\n".join(str(part["text"]) for part in content if "text" in part)
    return content if isinstance(content, str) else "" if content is None else json.dumps(content)


def values_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from values_in(part)
    else:
        yield str(value)


def general_error(text: str, arguments: dict[str, Any]) -> str:
    """The same for every run that met this error, and without what belongs to one user."""
    text = text.strip()
    text = _LABEL.sub("", text.splitlines()[-1] if text.startswith("Traceback") else text)[:1000]
    for value in sorted({v for v in values_in(arguments) if len(v) > 2 and v in text}, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "…", text)
    return defused(re.sub(r"\b(?=[\w-]{4})[A-Za-z_-]{0,20}\d[\w-]*", "…", text)) or "an error"


def _calls(message: Message) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for id, function in calls_in(message):
        if function.get("name"):
            given = opened(function.get("arguments", function.get("args")) or {})
            yield id, str(function["name"]), given if isinstance(given, dict) else {"input": given}


def _problem(message: Message, result: str) -> str | None:
    if isinstance(body := opened(result), dict):
        status = str(body.get("status", body.get("status_code"))).lower()
        detail = body.get("error") or body.get("errors")
        # A lookup may well report that a payment has the status "failed".
        refused = body.get("ok") is False or body.get("success") is False
        if detail or refused or re.fullmatch(r"error|[45]\d\d", status):
            detail = body.get("message") or body.get("detail") or detail or "an error"
            return " ".join(values_in(detail.get("message", detail) if isinstance(detail, dict) else detail))
    flagged = message.get("status") == "error" or message.get("is_error")
    if flagged or (isinstance(body, str) and _FAILED.match(body[:200])):
        return result or "an error"
    return None
