"""Configs as plain JSON values: copying, comparing, measuring and naming them."""

from __future__ import annotations

import hashlib
import json
import numbers
from collections.abc import Iterator, Mapping
from typing import Any

from keepgate.errors import SetupError
from keepgate.records import Config

MAX_CHARACTERS = 2_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 50

_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode


def version_of(config: Config) -> str:
    """The name of a config. Mapping order and line-end style mean nothing."""
    return digest(config)


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode(errors="surrogatepass")).hexdigest()[:12]


def canonical(value: Any) -> str:
    """One text for equal values. Unlike `==`, it tells 1, 1.0 and true apart, and NaN equals itself."""
    text = _encode(value)
    return _encode(_with_unix_ends(value)) if "\\r" in text else text


def same(one: Any, other: Any) -> bool:
    if one is other:
        return True
    if isinstance(one, str) and isinstance(other, str):
        return unix_ends(one) == unix_ends(other)
    if isinstance(one, list) and isinstance(other, list) and len(one) != len(other):
        return False
    return canonical(one) == canonical(other)


def unix_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _with_unix_ends(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_unix_ends(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_unix_ends(item) for item in value]
    return unix_ends(value) if isinstance(value, str) else value


def texts_in(value: Any) -> Iterator[str]:
    """Every key and scalar, as text."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from texts_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item)
    elif value is not None:
        yield str(value)


def size_of(value: Any) -> int:
    """The characters in a value's keys and scalars."""
    if isinstance(value, str):
        return len(unix_ends(value))
    if isinstance(value, dict):
        return sum(map(len, value)) + sum(map(size_of, value.values()))
    if isinstance(value, list):
        # An empty item still takes room.
        return sum([size_of(item) or 1 for item in value])
    return 0 if value is None else len(str(value))


def typed_like(old: Any, new: Any) -> Any:
    """JSON has one kind of number, so a whole number given for a float is that float."""
    return float(new) if isinstance(old, float) and type(new) is int and abs(new) <= 2**53 else new


def merged(config: Config, candidate: Mapping[str, Any]) -> Config:
    """The config that a candidate asks for. What it repeats keeps the config's own form."""
    result = dict(config)
    for key, value in candidate.items():
        old = config.get(key)
        if key == "params" and isinstance(old, dict) and isinstance(value, dict):
            value = {name: typed_like(old.get(name), item) for name, item in value.items()}
        if key in ("system_prompt", "prompts"):
            value = _with_unix_ends(value)
        repeated = (key in config and same(old, value)) or (
            key in ("exemplars", "tips") and old is None and value == []
        )
        if key != "rationale" and not repeated:
            result[key] = value
    return result


def plain(value: Any, where: str) -> Any:
    """A deep copy as JSON values. NaN and infinity pass, so that the firewall can deny them by name."""
    return _Copier(where).copy(value, ())


class _Copier:
    """Counts as it goes, so that a cycle or a pile of YAML aliases is refused before it is expanded."""

    def __init__(self, where: str) -> None:
        self.where = where
        self.values = 0
        self.characters = 0

    def copy(self, value: Any, path: tuple[str, ...]) -> Any:
        self.values += 1
        if self.values > MAX_VALUES:
            raise self.fault(
                (), f"holds more than {MAX_VALUES:,} values. Keep bulk data in a file of its own"
            )
        if len(path) > MAX_DEPTH:
            raise self.fault(path[:1], f"is nested more than {MAX_DEPTH} deep, or holds itself. Flatten it")
        if isinstance(value, Mapping):
            return {self.key(key, path): self.copy(item, (*path, str(key))) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.copy(item, (*path, str(index))) for index, item in enumerate(value)]
        return self.scalar(value, path)

    def scalar(self, value: Any, path: tuple[str, ...]) -> Any:
        if isinstance(value, str):
            return self.text(value, path)
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, numbers.Integral):
            if abs(int(value)) >= 10**100:
                raise self.fault(path, "is a number of more than 100 digits. Put it in quotes")
            return int(value)
        if isinstance(value, numbers.Real):
            return float(value)
        name = type(value).__name__
        raise self.fault(path, f"is a {name}. Use text, numbers, true, false, null, lists and mappings")

    def key(self, key: Any, path: tuple[str, ...]) -> str:
        if not isinstance(key, str):
            raise self.fault(path, f"has a key of type {type(key).__name__}, not text. Put it in quotes")
        return self.text(key, path)

    def text(self, text: str, path: tuple[str, ...]) -> str:
        self.characters += len(text)
        if self.characters > MAX_CHARACTERS:
            raise self.fault((), f"holds more than {MAX_CHARACTERS:,} characters. Make it shorter")
        try:
            return text.encode().decode()
        except UnicodeEncodeError:
            raise self.fault(path, "holds half of a surrogate pair. Write the character itself") from None

    def fault(self, path: tuple[str, ...], what: str) -> SetupError:
        subject = ascii(".".join(path)[:80]) if path else "it"
        return SetupError(f"{self.where}: {subject} {what}.")
