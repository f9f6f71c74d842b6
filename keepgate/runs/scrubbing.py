"""Removes secrets, e-mail addresses and card numbers from a run before it is stored."""

from __future__ import annotations

import re
from typing import Any

from keepgate.secrets import MARKER, redact_all

ADDRESS, CARD = "[e-mail address]", "[card number]"
MARKERS = (MARKER, ADDRESS, CARD)

# Anchored at the start of a word, so that a long word without an @ is read once.
_ADDRESS = re.compile(r"(?<![\w.+%'-])[\w.+%'-]{1,200}(?:@|%40)(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,63}")
_DIGITS = re.compile(r"\d(?:[ \u00a0\u2010-\u2013.-]{0,3}\d){12,}+")
_GROUP = re.compile(r"\d+")
_CARD_LENGTHS = range(13, 20)
_SECRET_FIELD = re.compile(
    r"(?:.*[_-])?(?:password|passwd|passphrase|secret|api[_-]?key|(?:access|refresh|auth)[_-]?token"
    r"|authorization|cvv|cvc)",
    re.IGNORECASE,
)


def scrub(value: Any) -> Any:
    """A JSON value in the same shape. Keys and whole numbers are scrubbed too."""
    return _walk(redact_all(value))


def _walk(part: Any) -> Any:
    if isinstance(part, str):
        return _scrub_text(part)
    if isinstance(part, dict):
        return {
            _scrub_text(key): MARKER if item and _SECRET_FIELD.fullmatch(key) else _walk(item)
            for key, item in part.items()
        }
    if isinstance(part, list):
        return [_walk(item) for item in part]
    return CARD if isinstance(part, int) and part > 10**12 and _is_card(str(part)) else part


def _scrub_text(text: str) -> str:
    if not text.isascii():
        # Half of a character, from a log that cut an emoji, cannot be stored.
        text = text.encode(errors="replace").decode()
    if "@" in text or "%40" in text:
        text = _ADDRESS.sub(ADDRESS, text)
    return _DIGITS.sub(_without_cards, text) if len(text) >= _CARD_LENGTHS.start else text


def _without_cards(found: re.Match[str]) -> str:
    """A card may have other numbers beside it, such as its expiry date, so each stretch is tried."""
    text, groups = found[0], list(_GROUP.finditer(found[0]))
    parts, done = [], 0
    for first, start in enumerate(groups):
        if start.start() < done or (text[start.start() - 1 : start.start()] == "." and len(start[0]) > 4):
            continue
        digits, end = "", None
        for group in groups[first : first + 5]:
            digits += group[0]
            end = group.end() if _is_card(digits) else end
            if len(group[0]) < 4:
                break
        if end:
            parts += [text[done : start.start()], CARD]
            done = end
    return "".join(parts) + text[done:]


def _is_card(digits: str) -> bool:
    # No card starts with 1, and every timestamp of our time does.
    if len(digits) not in _CARD_LENGTHS or int(digits[0]) not in range(2, 7):
        return False
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0
