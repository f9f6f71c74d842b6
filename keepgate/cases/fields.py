"""From the values in one row to a case."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from keepgate.cases.identity import key_of, split_of
from keepgate.records import Case

Row = tuple[int, Mapping[str, Any]]
"""A line number, and that line's values under our field names. Numbers are text already."""

MAX_FIELD = 10_000_000
_YES = ("true", "yes", "y", "1", "1.0", "x")
_NO = ("false", "no", "n", "0", "0.0", "")
_BETWEEN_DOCUMENTS = re.compile(r"[,;|\n]")


class FieldError(ValueError):
    """Says what is wrong with a row, and the fix. The caller knows where the row is."""


def case_of(values: Mapping[str, Any]) -> Case:
    text = _text(values["input"], "input")
    if not text.strip():
        raise FieldError("the input is empty. Fill it in, or remove the row.")
    key, target = key_of(text), _target(values["target"])
    if len(values) == 2:
        return Case(key, text, target, split_of(key))
    return Case(
        key,
        text,
        target,
        split_of(key),
        id=_text(values.get("id"), "id").strip() or None,
        domain=_text(values.get("domain"), "domain").strip() or None,
        must_pass=_must_pass(values.get("must_pass")),
        relevant=_relevant(values.get("relevant")),
        context=_context(values.get("context")),
    )


def _text(value: Any, field: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str):
        kind = "a list" if isinstance(value, list) else "an object"
        raise FieldError(f"the {field} holds {kind} where text belongs. Write it as one string.")
    if len(value) > MAX_FIELD:
        raise FieldError(f"the {field} is longer than {MAX_FIELD:,} characters. Shorten it.")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError as error:
            half = ascii(value[error.start])
            raise FieldError(f"the {field} holds half of a character ({half}). Remove it.") from None
    return value


def _texts(values: list[Any], field: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (_text(value, field).strip() for value in values))))


def _target(value: Any) -> str | tuple[str, ...]:
    target: str | tuple[str, ...]
    if isinstance(value, list):
        several = _texts(value, "target")
        target = several[0] if len(several) == 1 else several
    else:
        target = _text(value, "target").strip()
    if not target:
        raise FieldError("the target is empty. Fill in the right answer, or remove the row.")
    return target


def _must_pass(value: Any) -> bool:
    word = _text(value, "must_pass").strip()
    if word.lower() not in _YES + _NO:
        raise FieldError(f"must_pass is {word[:40]!r}. Write true or false, or leave it empty.")
    return word.lower() in _YES


def _relevant(value: Any) -> tuple[str, ...] | None:
    """An empty list says that no document is relevant. An empty cell says nothing."""
    if isinstance(value, list):
        return _texts(value, "relevant")
    text = _text(value, "relevant").strip()
    if not text.startswith("["):
        return _texts(_BETWEEN_DOCUMENTS.split(text), "relevant") or None
    try:
        documents = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        raise FieldError(f'relevant is {text[:40]!r}. Write `a; b`, or the JSON list ["a", "b"].') from None
    return _texts(documents, "relevant")


def _context(value: Any) -> str | None:
    text = "\n\n".join(_texts(value, "context")) if isinstance(value, list) else _text(value, "context")
    return text if text.strip() else None
