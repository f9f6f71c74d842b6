"""What changed in one argument between a call that failed and the one that worked, in general terms."""

from __future__ import annotations

import json
import re
from typing import Any

from keepgate.tips.quoting import named, quoted

_TYPES = {bool: "true or false", int: "a whole number", float: "a decimal number", str: "a string"}
_TYPES |= {list: "a list", dict: "an object", type(None): "null"}
_DATE = re.compile(r"(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})(?:([T ])\d\d:\d\d(:\d\d)?(Z|[+-]\d\d:\d\d)?)?")
_OPTION = re.compile(r"[A-Za-z][\w/.-]{0,29}")


def advice_on(name: str, before: dict[str, Any], after: dict[str, Any], task: str) -> tuple[str, str]:
    """The lesson's pattern, and its wording. A value is named only where it is no part of the task."""
    argument, old, new = named(name), before.get(name), after.get(name)
    if name not in after:
        return "without", f"leave out {argument}"
    if isinstance(old, list) and isinstance(new, list) and len(new) < len(old):
        return "fewer", f"put fewer items in {argument} ({len(new)} worked)"
    if name in before and (form := _form(old, new)):
        return form, f"give {argument} {form}"
    if _is_number(old) and _is_number(new):
        way = "lower" if after[name] < before[name] else "higher"
        return way, f"keep {argument} {way} ({new} worked)"
    if isinstance(new, bool) or (isinstance(new, str) and _is_option(new, task)):
        value = quoted(new) if isinstance(new, str) else json.dumps(new)
        instead = f" instead of {quoted(old)}" if isinstance(old, str) and _OPTION.fullmatch(old) else ""
        return value, f"set {argument} to {value}{instead}"
    return ("checked", f"check the value of {argument}") if name in before else ("with", f"pass {argument}")


def _form(old: Any, new: Any) -> str | None:
    if isinstance(new, str) and (layout := _date_layout(new, str(old))) not in (
        None,
        _date_layout(str(old), new),
    ):
        return f"as {layout}"
    if type(old) is not type(new):
        return f"as {_TYPES[type(new)]}"
    if not isinstance(new, str):
        return None
    if new in (old.upper(), old.lower()):
        return f"in {'upper' if new.isupper() else 'lower'} case"
    if old and old in new and len(frame := new.replace(old, "…", 1)) <= 12:
        return f"in the form {quoted(frame)}"
    if new and new in old and len(frame := old.replace(new, "", 1)) <= 12:
        return f"without {quoted(frame) if frame.strip() else 'spaces around it'}"
    if re.sub(r"\W", "", old) == new:
        return "without spaces or punctuation"
    return None


def _date_layout(text: str, other: str) -> str | None:
    """`other` is the same date in another spelling, which may settle whether day or month is first."""
    if re.fullmatch(r"(?:19|20)\d\d[01]\d[0-3]\d", text):
        return "YYYYMMDD"
    if not (found := _DATE.fullmatch(text)):
        return None
    first, mark, second, third, gap, seconds, zone = found.groups()
    if len(first) == 4:
        parts = ["YYYY", "MM", "DD"]
    else:
        iso = re.match(r"\d{4}\D(\d\d?)\D", other)
        month_first = int(second) > 12 or (
            int(first) <= 12 and iso and int(second) != int(iso[1]) == int(first)
        )
        parts = [*(["MM", "DD"] if month_first else ["DD", "MM"]), "Y" * len(third)]
    offset = "Z" if zone == "Z" else "+hh:mm" if zone else ""
    return mark.join(parts) + (f"{gap}hh:mm{':ss' if seconds else ''}{offset}" if gap else "")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_option(value: str, task: str) -> bool:
    particular = re.search(r"\d{3}", value) or re.search(rf"\b{re.escape(value)}\b", task, re.IGNORECASE)
    return bool(_OPTION.fullmatch(value)) and not particular
