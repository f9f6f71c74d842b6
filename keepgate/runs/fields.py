"""From a record as somebody wrote it to a run as it is stored."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from keepgate.cases.identity import key_of
from keepgate.runs.records import Message, ObservedRun, Source
from keepgate.runs.scrubbing import scrub

MAX_DEPTH = 100
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_AMOUNTS = ("cost", "tokens", "seconds", "expected_seconds")
_YEAR_FIRST = re.compile(r"^(\d{4})[/.-](\d\d?)[/.-](\d\d?)(?!\d)")
# With dots the day comes first everywhere. With slashes it depends on the country, so those are refused.
_DOTTED = re.compile(r"^(\d\d?)\.(\d\d?)\.(\d{4})")
_EPOCH = re.compile(r"\d{9,19}(\.\d*)?")


class RunError(ValueError):
    """Says what is wrong with a record, and the fix. The caller knows where the record is."""


@dataclass(frozen=True, slots=True)
class Arrival:
    run: ObservedRun
    identity: str
    named: bool
    """Whether it brought an id. Runs without one that look alike are told apart by counting them."""


@dataclass(frozen=True, slots=True)
class Feedback:
    """A score or a correction that comes after its run."""

    id: str
    score: float | None
    correction: str | None


def arrival_of(record: Any, source: Source = "production") -> Arrival | Feedback:
    if not isinstance(record, Mapping):
        raise RunError('this is not an object. Write one a run, such as {"input": "...", "output": "..."}.')
    values = {str(name).strip().lower(): value for name, value in record.items() if _given(value)}
    score = _score(values.get("score"))
    if "input" not in values and "id" in values and (score is not None or "correction" in values):
        return Feedback(_name(values["id"]), score, _correction(values))
    if "input" not in values:
        raise RunError("the run has no `input`. Give the text that the agent was asked.")
    if not any(str(name).strip().lower() in ("output", "error") for name in record):
        raise RunError("the run has no `output`. Give the agent's answer, or `error` if it gave none.")
    texts = {name: _plain(values[name]) for name in ("input", "output", "error") if name in values}
    fields: dict[str, Any] = {
        "key": key_of(_text(texts["input"])),
        "output": "",
        **{name: _text(value) for name, value in scrub(texts).items()},
        **{name: _name(values[name]) for name in ("version", "domain", "conversation") if name in values},
        **{name: _amount(values[name], name) for name in _AMOUNTS if name in values},
        "messages": _messages(values.get("messages", ())),
        "refused": _refused(values["refused"]) if "refused" in values else None,
    }
    if "tokens" not in fields and (parts := values.keys() & {"input_tokens", "output_tokens"}):
        fields["tokens"] = sum(_amount(values[name], name) for name in parts)
    at, given = moment(values["at"]) if "at" in values else None, "id" in values and _name(values["id"])
    # Ids often start again in each file, so an id alone does not make two runs the same.
    marks = [given, fields["key"], fields["output"], fields.get("version")] if given else [fields, score]
    identity = _digest(json.dumps([source, at, *marks], sort_keys=True))
    at = at or moment(datetime.now(UTC))
    run = ObservedRun(
        given or identity, at, score=score, correction=_correction(values), source=source, **fields
    )
    return Arrival(run, identity, bool(given))


def moment(value: Any) -> str:
    """A time in the store's form. One without a zone is taken as UTC."""
    try:
        time = value if isinstance(value, datetime) else _parse_time(str(value).strip())
        return (
            (time if time.tzinfo else time.replace(tzinfo=UTC)).astimezone(UTC).isoformat("T", "milliseconds")
        )
    except (ValueError, OverflowError, OSError):
        raise RunError(
            f"`at` is {_quoted(value)}. Write the year first, as in 2026-03-31T14:05:00Z, or Unix time."
        ) from None


def _parse_time(text: str) -> datetime:
    if _EPOCH.fullmatch(text):
        seconds = float(text)
        while seconds > 1e11:  # Milliseconds, microseconds or nanoseconds.
            seconds /= 1000
        return datetime.fromtimestamp(seconds, UTC)
    text = _DOTTED.sub(r"\3-\2-\1", text)
    text = _YEAR_FIRST.sub(lambda found: f"{found[1]}-{found[2]:0>2}-{found[3]:0>2}", text)
    with suppress(ValueError):
        return datetime.fromisoformat(text.upper().removesuffix(" UTC"))
    for form in ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y"):
        with suppress(ValueError):
            return datetime.strptime(text, form).replace(tzinfo=UTC)
    if text.upper().endswith(("AM", "PM")):
        return datetime.strptime(text, "%Y-%m-%d %I:%M:%S %p").replace(tzinfo=UTC)
    return parsedate_to_datetime(text)


def _given(value: Any) -> bool:
    """NaN is how pandas writes an empty cell."""
    if isinstance(value, str):
        return bool(value.strip())
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(_plain(value), ensure_ascii=False)


def _correction(values: Mapping[str, Any]) -> str | None:
    return None if values.get("correction", False) is False else _text(scrub(_plain(values["correction"])))


def _name(value: Any) -> str:
    """A name that has to be scrubbed, such as an address used as an id, still differs from the others."""
    text = (str(value) if not isinstance(value, dict | list) else _text(value)).strip()
    return text if scrub(text) == text else _digest(text)


def _number(value: Any) -> float:
    try:
        return float(_TRUTH.get(value.strip().lower(), value) if isinstance(value, str) else value)
    except (ValueError, TypeError, OverflowError):
        return math.nan


def _score(value: Any) -> float | None:
    if value is None:
        return None
    if not 0 <= (score := _number(value.replace(",", ".") if isinstance(value, str) else value)) <= 1:
        raise RunError(f"`score` is {_quoted(value)}. Write a number from 0 to 1, or true or false.")
    return score


def _amount(value: Any, name: str) -> float:
    amount = _number(value.strip().removeprefix("$") if isinstance(value, str) else value)
    if isinstance(value, bool) or not 0 <= amount < math.inf:
        raise RunError(f"`{name}` is {_quoted(value)}. Write a number that is not negative, such as 1.5.")
    return amount


def _refused(value: Any) -> bool:
    if (truth := _number(value)) not in (0, 1):
        raise RunError(f"`refused` is {_quoted(value)}. Write true or false.")
    return bool(truth)


def _messages(value: Any) -> tuple[Message, ...]:
    messages = opened(value)
    if not isinstance(messages, list | tuple) or not all(
        isinstance(m, Mapping) and "role" in m for m in messages
    ):
        raise RunError("`messages` must be a list of objects that each have a `role`, in OpenAI's chat form.")
    messages = _plain(messages)
    # JSON inside a string hides field names and escapes from the scrubber, so it is opened first.
    for holder, name in (place for message in messages for place in _json_places(message)):
        inner = opened(holder.get(name))
        if inner is not holder.get(name) and (clean := scrub(inner)) != inner:
            holder[name] = json.dumps(clean, ensure_ascii=False)
    return tuple(scrub(messages)) if messages else ()


def _json_places(message: Message) -> Iterator[tuple[dict[str, Any], str]]:
    yield from ((function, "arguments") for _, function in calls_in(message))
    if message["role"] in ("tool", "function"):
        yield message, "content"


def calls_in(message: Message) -> Iterator[tuple[str, dict[str, Any]]]:
    """The id and the function of each tool call, in today's form or an older one."""
    calls = message.get("tool_calls") or [message.get("function_call")]
    for call in calls if isinstance(calls, list) else ():
        if isinstance(call, dict) and isinstance(function := call.get("function", call), dict):
            yield str(call.get("id")), function


def opened(value: Any) -> Any:
    """The object or list that a string holds as JSON. Anything else, or too deep, stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return _plain(json.loads(value))
    return value


def _plain(value: Any, depth: int = 0) -> Any:
    """A copy made of JSON values."""
    if value is None or isinstance(value, str | int | float):
        return value
    if depth > MAX_DEPTH:
        raise RunError(f"the run is nested more than {MAX_DEPTH} levels deep. Flatten it.")
    if isinstance(value, Mapping):
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    return [_plain(item, depth + 1) for item in value] if isinstance(value, list | tuple) else str(value)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


def _quoted(value: Any) -> str:
    return repr(scrub(str(value)[:1000])[:40])
