"""JSON and JSON Lines."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from keepgate.cases.columns import Columns
from keepgate.cases.fields import Row
from keepgate.cases.text import read_text
from keepgate.errors import SetupError

Located = tuple[int, Any]
"""An offset in the text, and the value that starts there."""

_BETWEEN_VALUES = re.compile(r"[\s,:\ufeff]*")
_FORM = 'Write one object a case, such as {"input": "...", "target": "..."}.'


def read_objects(path: Path, columns: Columns) -> Iterator[Row]:
    text = read_text(path)
    layouts: dict[tuple[str, ...], list[tuple[str, str]]] = {}
    line, counted = 1, 0
    for offset, record in _records(text, columns, path):
        line, counted = line + text.count("\n", counted, offset), offset
        if not isinstance(record, dict):
            raise SetupError(f"{path}:{line}: this is not a JSON object. {_FORM}")
        names = tuple(record)
        if names not in layouts:
            places = columns.find(names, f"{path}:{line}")
            layouts[names] = [(field, names[place]) for field, place in places.items()]
        yield line, {field: record[name] for field, name in layouts[names]}
    if layouts:
        present = {field for layout in layouts.values() for field, _ in layout}
        columns.check_named(present, next(iter(layouts)), str(path))


def _records(text: str, columns: Columns, path: Path) -> Iterator[Located]:
    """Objects one after another, a list of them, or an object around such a list."""
    first = True
    for offset, value in _values(text, 0, path):
        if isinstance(value, list):
            yield from _values(text, offset + 1, path, until="]")
        elif first and isinstance(value, dict) and columns.recognised(list(value)) < 2:
            yield from _unwrapped(text, offset, value, path)
        else:
            yield offset, value
        first = False


def _unwrapped(text: str, offset: int, wrapper: dict[str, Any], path: Path) -> Iterator[Located]:
    members = list(_values(text, offset + 1, path, until="}"))[1::2]
    lists = {
        name: start
        for name, (start, value) in zip(wrapper, members, strict=True)
        if isinstance(value, list) and (isinstance(value[0], dict) if value else len(wrapper) == 1)
    }
    if len(lists) > 1:
        raise SetupError(
            f"{path}:{_line(text, offset)}: {' and '.join(map(repr, list(lists)[:5]))} could each hold "
            "the cases. Keep one list, or give each a file of its own."
        )
    if lists:
        yield from _values(text, lists.popitem()[1] + 1, path, until="]")
    else:
        yield offset, wrapper


def _values(text: str, offset: int, path: Path, until: str = "") -> Iterator[Located]:
    """Value by value, since `json.loads` does not say on which line each begins."""
    # Numbers stay as they are spelled, so 1.10 is not 1.1. NaN is how pandas writes an empty cell.
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=str, parse_constant={"NaN": None}.get, object_pairs_hook=_unique
    )
    while (gap := _BETWEEN_VALUES.match(text, offset)) and text[gap.end() : gap.end() + 1] != until:
        start = gap.end()
        try:
            value, offset = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise SetupError(f"{path}:{_invalid(text, start, error)} {_FORM}") from None
        except KeyError as error:
            raise SetupError(
                f"{path}:{_line(text, start)}: the key {error} appears twice in one object. Remove one."
            ) from None
        except RecursionError:
            raise SetupError(f"{path}:{_line(text, start)}: this is nested too deeply. {_FORM}") from None
        yield start, value


def _invalid(text: str, start: int, error: json.JSONDecodeError) -> str:
    what = f"not valid JSON ({error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno})."
    # A line that lacks its closing brace is noticed only at the start of the next one.
    noticed_late = error.colno == 1 and error.lineno == _line(text, start) + 1
    return f"{error.lineno - noticed_late}: {what}"


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        unused = set(record)
        for name, _ in pairs:
            unused.remove(name)  # Raises KeyError for the name that is repeated.
    return record


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
