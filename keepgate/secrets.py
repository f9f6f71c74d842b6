"""Keeps keys out of everything that is stored or sent to a model."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

MARKER = "[redacted secret]"

# In a repr or in JSON, a key at the start of a line follows the letter of an escape.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
# Prose such as "sk-learn-style-estimators" has the prefix but no long run without a hyphen.
_RANDOM = r"(?=[\w-]{0,60}?(?:[A-Za-z0-9]{16}|[A-Z0-9][\w-]{0,20}?[A-Z0-9][\w-]{0,20}?[A-Z0-9]))"

# Each shape comes with text that any match holds: looking for that is far quicker than the pattern.
_SHAPES = [
    (hint, re.compile(pattern, re.ASCII))
    for hint, pattern in (
        (
            "PRIVATE KEY",
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
            r'[^"]*?(?:-----END [A-Z ]{0,40}-----|(?=\\?")|\Z)',
        ),
        ("sk-", _START + r"sk-" + _RANDOM + r"[\w-]{20,}"),
        ("k_live_", _START + r"[sr]k_live_[A-Za-z0-9]{16,}"),
        ("k_test_", _START + r"[sr]k_test_[A-Za-z0-9]{16,}"),
        ("gsk_", _START + r"gsk_[A-Za-z0-9]{30,}"),
        ("xai-", _START + r"xai-[A-Za-z0-9]{30,}"),
        ("pplx-", _START + r"pplx-[A-Za-z0-9]{30,}"),
        ("hf_", _START + r"hf_[A-Za-z0-9]{30,}"),
        ("lsv2_", _START + r"lsv2_[a-z]{2}_\w{30,}"),
        ("AKIA", _START + r"AKIA[A-Z0-9]{16}\b"),
        ("ASIA", _START + r"ASIA(?=[A-Z]{0,15}\d)[A-Z0-9]{16}\b"),
        ("AIza", _START + r"AIza[\w-]{30,}"),
        *((f"gh{kind}_", _START + rf"gh{kind}_[A-Za-z0-9]{{30,}}") for kind in "pousr"),
        ("github_pat_", _START + r"github_pat_\w{30,}"),
        ("glpat-", _START + r"glpat-[\w-]{20,}"),
        ("xox", _START + r"xox[abeprs]-\d[A-Za-z0-9-]{10,}"),
        ("hooks.slack.com", r"(?<=hooks\.slack\.com/services/)T\w+/B\w+/\w{16,}"),
        ("eyJ", r"(?:(?<![\w-])|(?<=\\[nrt]))eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),
        ("earer ", r"(?<=[Bb]earer )(?=[\w.~+/-]{0,40}\d)[\w.~+/-]{20,}=*"),
        ("@", r'(?<=://)[^\s:/@\["]{0,128}:[^\s/@\["]{1,256}(?=@[\w\[])'),
    )
]

_SECRET_NAME = re.compile(
    r"(?:(?:^|_|API)KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|_PAT)(?:_\d+)?$|API_KEY_",
    re.IGNORECASE,
)
_OTHER_KEY = re.compile(r"(?:CACHE|PUBLIC|PRIMARY|PARTITION|SORT|ROUTING|PROJECT)_KEY$", re.IGNORECASE)
# Stand-ins for a key that a local server ignores, and paths, also occur in ordinary text.
_HARMLESS_VALUE = re.compile(r".{0,7}|[a-z]{0,11}|not[-_ ](?:needed|required|used|set)|[~.]?/[a-z.]+/.*")


_learned: set[str] = set()


def learn_secrets(variables: Mapping[str, str | None]) -> None:
    """Also redact the secrets among variables that are not in this process's environment."""
    _learned.update((variables[name] or "").strip() for name in _secret_names(tuple(variables)))


def redact(text: str) -> str:
    """Replace known key shapes, and the values of secret-looking environment variables, by the marker."""
    return _redact(text, _values())


def redact_all(value: Any) -> Any:
    """Redact every text in a JSON value, keys included."""
    values = _values()

    def walk(part: Any) -> Any:
        if isinstance(part, str):
            return _redact(part, values)
        if isinstance(part, dict):
            return {walk(key): walk(item) for key, item in part.items()}
        if isinstance(part, list):
            return [walk(item) for item in part]
        if isinstance(part, tuple):
            return tuple(walk(item) for item in part)
        return part

    return walk(value)


def holds_secret(text: str) -> bool:
    """True for the marker too, so that a candidate is still denied after it has been redacted."""
    return MARKER in redact(text)


def _redact(text: str, values: list[str]) -> str:
    if len(text) < 8:
        return text
    for value in values:
        text = text.replace(value, MARKER)
    for hint, shape in _SHAPES:
        if hint in text:
            text = shape.sub(MARKER, text)
    return text


def _values() -> list[str]:
    """Read afresh each time, as `.env` is loaded after import. Longest first: one may hold another."""
    values = {os.environ.get(name, "").strip() for name in _secret_names(tuple(os.environ))} | _learned
    return sorted((value for value in values if not _HARMLESS_VALUE.fullmatch(value)), key=len, reverse=True)


@lru_cache(maxsize=4)
def _secret_names(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if _SECRET_NAME.search(name) and not _OTHER_KEY.search(name)]
