"""Reads whatever a target returned as a `Reply`."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any, SupportsFloat

from keepgate.records import Reply
from keepgate.targets.usage import Capture, call_of, usage_of

if TYPE_CHECKING:
    from keepgate.models.settings import ModelSettings

MAX_OUTPUT = 1_000_000
"""Characters."""


class BadReplyError(Exception):
    """The target returned something that is no answer. It counts as a crash on that case."""


def reply_of(result: Any, capture: Capture, model: ModelSettings | None) -> Reply:
    """What the target reports comes first; the capture fills in the rest."""
    given = _as_mapping(result)
    returned = given.get("messages") or ()
    if not isinstance(returned, list | tuple):
        raise BadReplyError(f"`messages` must be a list, not {type(returned).__name__}.")
    messages = _as_chat(returned or capture.messages)
    # Messages from a remote graph, or from a thread of the user's own, carry usage that no callback saw.
    calls = capture.calls or [call_of(m) for m in returned if getattr(m, "usage_metadata", None)]
    used = usage_of(calls, model)
    return Reply(
        output=_output(given, messages if returned else ()),
        cost=_amount(given.get("cost"), used.cost),
        input_tokens=_count(given.get("input_tokens"), used.input_tokens),
        output_tokens=_count(given.get("output_tokens"), used.output_tokens),
        retrieved=_retrieved(given.get("retrieved")),
        refused=_refused(given.get("refused"), messages),
        messages=messages,
        seconds=capture.seconds,
    )


def _as_mapping(result: Any) -> Mapping[str, Any]:
    if isinstance(result, str | int | float):
        return {"output": result}
    if isinstance(result, Mapping):
        return {"messages": [result]} if "role" in result and "output" not in result else result
    if isinstance(result, list | tuple):
        return {"messages": result}
    if _is_langchain_message(result):
        return {"messages": [result]}
    if is_dataclass(result):
        return {field.name: getattr(result, field.name) for field in fields(result)}
    if hasattr(result, "model_dump"):
        return dict(result)
    raise BadReplyError(
        f"The target returned {type(result).__name__}. "
        "Return text, messages, graph state or a mapping with `output`."
    )


def _output(given: Mapping[str, Any], messages: Sequence[Mapping[str, Any]]) -> str:
    if given.get("__interrupt__"):
        raise BadReplyError("The graph paused for a person. Skip the interrupt when KEEPGATE_TRIAL is set.")
    output = given.get("output")
    if output is None:
        output = given.get("structured_response")
    if output is not None:
        text = _text(output)
    elif messages and messages[-1].get("role") in ("assistant", "tool"):
        text = _content(messages[-1].get("content") or messages[-1].get("refusal"))
    else:
        raise BadReplyError(
            f"The target's result has no answer (its keys: {', '.join(map(str, given)) or 'none'}). "
            "Set `output`, or end `messages` with the agent's reply."
        )
    if len(text) > MAX_OUTPUT:
        raise BadReplyError(f"The answer has {len(text):,} characters; the limit is {MAX_OUTPUT:,}.")
    return _storable(text)


def _text(output: Any) -> str:
    if isinstance(output, str):
        return output
    if _is_langchain_message(output):
        return str(output.text)
    plain = output.model_dump(mode="json") if hasattr(output, "model_dump") else output
    return json.dumps(plain, ensure_ascii=False, default=str)


def _content(content: Any) -> str:
    if not isinstance(content, list):
        return _text("" if content is None else content)
    blocks = (block if isinstance(block, dict) else {"type": "text", "text": block} for block in content)
    return "".join(str(block.get("text", "")) for block in blocks if block.get("type") == "text")


def _storable(text: str) -> str:
    """Half an emoji, as a cut-off stream leaves it, cannot be written to SQLite or a log."""
    return text.encode("utf-8", "replace").decode()


def _is_langchain_message(value: Any) -> bool:
    return hasattr(value, "content") and hasattr(value, "response_metadata")


def _as_chat(messages: Sequence[Any]) -> tuple[dict[str, Any], ...]:
    if not messages:
        return ()
    try:
        if not all(isinstance(message, dict) and "role" in message for message in messages):
            from langchain_core.messages import convert_to_openai_messages

            messages = convert_to_openai_messages(messages)
        return tuple(json.loads(_storable(json.dumps(messages, ensure_ascii=False, default=str))))
    except (TypeError, ValueError, NotImplementedError, RecursionError) as error:
        raise BadReplyError(f"The target's messages cannot be read: {error}") from error


def _amount(reported: Any, captured: float | None) -> float | None:
    """A figure that makes no sense becomes NaN, which no guard passes."""
    if reported is None:
        return captured
    if isinstance(reported, bool) or not isinstance(reported, SupportsFloat):
        return math.nan
    amount = float(reported)
    return amount if 0 <= amount < math.inf else math.nan


def _count(reported: Any, captured: int | None) -> Any:
    amount = _amount(reported, captured)
    return amount if amount is None or math.isnan(amount) else round(amount)


def _retrieved(documents: Any) -> tuple[str, ...] | None:
    if documents is None:
        return None
    if not isinstance(documents, list | tuple | set | frozenset):
        raise BadReplyError(f"`retrieved` must be a list of document ids, not {type(documents).__name__}.")
    return tuple(_storable(str(_id_of(document))) for document in documents)


def _id_of(document: Any) -> Any:
    if isinstance(document, Mapping):
        return document.get("id", document)
    if hasattr(document, "page_content"):
        return document.metadata.get("id", document.id or document.page_content)
    return document


def _refused(flag: Any, messages: Sequence[Mapping[str, Any]]) -> bool | None:
    if flag is None:
        return True if messages and messages[-1].get("refusal") else None
    if flag not in (True, False):
        raise BadReplyError(f"`refused` must be true or false, not {flag!r}.")
    return bool(flag)
