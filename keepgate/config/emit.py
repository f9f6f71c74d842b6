"""Writes values as pieces of YAML that read the same under YAML 1.1 (PyYAML) and 1.2 (ruamel.yaml).

Each library's own emitter quotes only what its own version would misread, and writes only whole documents.
"""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from keepgate.records import Config

# Controls, and what one version of YAML takes for a line break or a byte order mark.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_KEYWORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_UNSAFE = re.compile(r"[\t\n]|: | #|[:\s]\Z")
_UNSAFE_IN_FLOW = re.compile(r"[,\[\]{}:?]")


@dataclass(frozen=True, slots=True)
class Style:
    indent: int = 2
    dash: int = 2
    """How far a list's dashes stand to the right of its key."""
    blocks: bool = True
    """Whether text of several lines is written as a block, or else in quotes."""


def document(config: Config) -> str:
    return "".join(entry(key, value, 0, Style()) for key, value in config.items()) or "{}\n"


def entry(key: str, value: Any, column: int, style: Style) -> str:
    """The whole lines of one key of a block mapping."""
    return f"{' ' * column}{inline(key)}:{after_key(value, column, style)}"


def after_key(value: Any, column: int, style: Style) -> str:
    """All that follows the colon of a key that starts in `column`."""
    if value and isinstance(value, dict):
        return "\n" + "".join(entry(key, part, column + style.indent, style) for key, part in value.items())
    if value and isinstance(value, list):
        return "\n" + "".join(item(part, column + style.dash, style) for part in value)
    return f" {_block_text(value, column, style) or inline(value)}\n"


def item(value: Any, column: int, style: Style, *, flow: bool = False, gap: int = 2) -> str:
    """The whole lines of one item of a block list. `gap` is the distance from the dash to the content."""
    lead = " " * column + "-".ljust(gap)
    if flow or not value or not isinstance(value, dict):
        return f"{lead}{_block_text(value, column, style) or inline(value)}\n"
    return lead + "".join(entry(key, part, len(lead), style) for key, part in value.items())[len(lead) :]


def inline(value: Any, *, in_flow: bool = False) -> str:
    """A value on one line."""
    if isinstance(value, dict):
        pairs = (f"{inline(key, in_flow=True)}: {inline(part, in_flow=True)}" for key, part in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(inline(part, in_flow=True) for part in value) + "]"
    if isinstance(value, float):
        return _number(value)
    if isinstance(value, str) and _needs_no_quotes(value, in_flow):
        return value
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def _needs_no_quotes(text: str, in_flow: bool) -> bool:
    return (
        text[:1].isalpha()
        and text.lower() not in _KEYWORDS
        and not (_UNSAFE.search(text) or _UNPRINTABLE.search(text))
        and not (in_flow and _UNSAFE_IN_FLOW.search(text))
    )


def _number(value: float) -> str:
    if not math.isfinite(value):
        return repr(value).replace("inf", ".inf").replace("nan", ".nan")
    # YAML 1.1 reads 1e-05 as text.
    return repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")


def _block_text(value: Any, column: int, style: Style) -> str | None:
    """Text of several lines as a literal block, without its last line end. None if it cannot be one."""
    if not isinstance(value, str) or "\n" not in value or not value.strip() or _UNPRINTABLE.search(value):
        return None
    if not style.blocks:
        return None
    ending = "+" if value.endswith("\n\n") else "" if value.endswith("\n") else "-"
    stated = str(style.indent) if value[0] in " \n\t" else ""
    margin = " " * (column + style.indent)
    lines = [line and margin + line for line in value.removesuffix("\n").split("\n")]
    return "\n".join([f"|{stated}{ending}", *lines])
