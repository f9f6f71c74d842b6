"""Finding the edits in a model's reply, among its thinking, prose and fences."""

from __future__ import annotations

import json
import re
from typing import Any

from keepgate.errors import UnusableReplyError

LONGEST = 400_000
MOST_BROKEN = 100
"""A failed parse takes time in proportion to the reply, so their number is capped."""

# Fences need no handling: the decoder knows where an object ends, whatever its strings hold.
_LANDMARK = re.compile(r'</?think>|\{\s*(?P<answer>"edits"|"?[a-z]{0,5}\Z)?')
_DECODER = json.JSONDecoder(strict=False)  # models leave raw line breaks in strings


def read_edits(reply: str) -> list[dict[str, Any]]:
    """The list under `edits` in the reply's last answer."""
    if len(reply) > LONGEST:
        raise UnusableReplyError(f"The reply is longer than {LONGEST:,} characters.")
    answer = _last_answer(reply)
    if answer is None:
        raise UnusableReplyError('The reply is cut off, or holds no JSON object with "edits".')
    edits = answer["edits"]
    if not isinstance(edits, list) or not all(isinstance(edit, dict) for edit in edits):
        raise UnusableReplyError('"edits" in the reply is not a list of objects.')
    return edits


def _last_answer(reply: str) -> dict[str, Any] | None:
    answer, at, broken = None, 0, 0
    while mark := _LANDMARK.search(reply, at):
        at = mark.end()
        if mark[0] == "<think>":
            at = reply.find("</think>", at)
            if at < 0:
                raise UnusableReplyError("The reply ends inside a <think> block.")
        elif mark[0] == "</think>":
            answer = None  # Some servers drop the opening tag. What came before was a draft.
        elif mark["answer"] is not None or reply.startswith('"', at):
            value, at = _decode(reply, mark.start())
            if value is None:
                broken += 1
                if broken > MOST_BROKEN:
                    return None
                if mark["answer"] is not None:
                    answer = None  # A draft does not stand in for a final answer that was cut off.
            elif "edits" in value:
                answer = value
    return answer


def _decode(reply: str, start: int) -> tuple[dict[str, Any] | None, int]:
    """The object at `start`, if it is whole, and where to read on."""
    try:
        return _DECODER.raw_decode(reply, start)
    except json.JSONDecodeError as error:
        return None, max(error.pos, start + 1)
    except (RecursionError, ValueError) as error:
        raise UnusableReplyError("The reply's JSON is nested too deeply, or holds a huge number.") from error
