"""Edits: the parts of a candidate, which can be tried alone or in any mixture."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from keepgate.config.changes import (
    LISTS,
    PARAMETER,
    PROMPT,
    Address,
    Change,
    changes,
    tools_by_name,
    value_at,
    with_value,
)
from keepgate.config.splices import Splice, items_of, spliced
from keepgate.config.splitting import gist, splices_between
from keepgate.config.values import digest, same, size_of
from keepgate.records import Config

MAX_PARTS = 200
"""A prompt or list that changes in more places than this is rewritten, in one edit."""


@dataclass(frozen=True, slots=True)
class Setting:
    """Replaces the value at one address."""

    address: Address
    text: str
    """The new value as JSON."""
    replaces: str | None
    """The digest of the value it was written from, so that nothing newer is lost. None for a parameter."""


@dataclass(frozen=True)
class Edit:
    factor: str
    """Edits with one factor exclude each other."""
    kind: str | None
    scope: str | None
    summary: str
    size: int
    """Characters added; negative if removed."""
    value: float | None = None
    """A parameter's numeric value."""
    splice: Splice | None = None
    settings: tuple[Setting, ...] = ()

    @cached_property
    def id(self) -> str:
        splice = self.splice and {**asdict(self.splice), "run": None, "rank": None}
        if splice and self.splice and self.splice.adds and self.splice.address[0] in LISTS:
            splice["adds"] = self.splice.key
        settings = [(part.address, json.loads(part.text), part.replaces) for part in self.settings]
        return digest([self.factor, splice, settings])

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = json.loads(json.dumps(asdict(self)))
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Edit:
        splice = data["splice"] and Splice(**_with_tuples(data["splice"]))
        settings = tuple(Setting(**_with_tuples(part)) for part in data["settings"])
        return cls(**{**data, "splice": splice, "settings": settings})


def _with_tuples(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in data.items()}


def combine(base: Config, edits: Sequence[Edit]) -> Config:
    """`base` with the edits that still apply to it. Of edits with one factor, the last counts.

    The result shares its unchanged parts with `base`, so treat both as read-only.
    """
    config = dict(base)
    splices: dict[Address, list[Splice]] = {}
    for edit in _standing(edits):
        if edit.splice:
            splices.setdefault(edit.splice.address, []).append(edit.splice)
        elif all(_fits(base, part) for part in edit.settings):
            for part in edit.settings:
                if _has_room(config, part.address):
                    config = with_value(config, part.address, json.loads(part.text))
    for address, group in splices.items():
        old = value_at(config, address)
        if _has_room(config, address) and (new := spliced(address, old, group)) is not old:
            config = with_value(config, address, new)
    return config


def _standing(edits: Sequence[Edit]) -> list[Edit]:
    return list({edit.factor: edit for edit in edits}.values())


def _fits(base: Config, setting: Setting) -> bool:
    old = value_at(base, setting.address)
    return old is not None if setting.replaces is None else digest(old) == setting.replaces


def _has_room(config: Config, address: Address) -> bool:
    if len(address) == 1:
        return True
    if address[0] == "tools":
        return address[1] in (tools_by_name(config.get("tools")) or {})
    return isinstance(config.get(address[0]), dict | None)


def applies(base: Config, edit: Edit) -> bool:
    """Whether the edit still changes `base`, which may be newer than the config it was written from."""
    return bool(changes(base, combine(base, [edit])))


def whole(base: Config, after: Config) -> Edit:
    """One edit for all that differs."""
    found = changes(base, after)
    kinds, scopes = {change.kind for change in found}, {change.scope for change in found}
    only = found[0] if len(found) == 1 else None
    numeric = only and only.kind == PARAMETER and type(only.after) in (int, float)
    return Edit(
        factor="+".join(sorted(change.name for change in found)),
        kind=kinds.pop() if len(kinds) == 1 else None,
        scope=scopes.pop() if len(scopes) == 1 else None,
        summary="; ".join(map(_describe, found)) or "no change",
        size=size_of(after) - size_of(base),
        value=only.after if only and numeric else None,
        settings=tuple(map(_setting, found)),
    )


def _setting(change: Change) -> Setting:
    replaces = None if change.kind == PARAMETER and change.before is not None else digest(change.before)
    return Setting(change.address, json.dumps(change.after, ensure_ascii=False), replaces)


def split(base: Config, kept: Sequence[Edit], after: Config) -> list[Edit]:
    """The edits that take `combine(base, kept)` to `after`, each usable on `base` alone or in any mixture.

    Undoing a kept edit yields none, and rewording one yields another level of its factor.
    """
    kept = _standing(kept)
    edits = []
    for change in changes(combine(base, kept), after):
        old = value_at(base, change.address)
        if not same(old, change.after):
            parts = _split_sequence(change, old, kept)
            edits += [_alone(base, [change])] if parts is None else parts
    return [edit for edit in edits if applies(base, edit)]


def unsplit(base: Config, kept: Sequence[Edit], after: Config) -> Edit:
    """Like `whole`, but leaves out the sections in which `after` only repeats the kept edits."""
    return _alone(base, changes(combine(base, kept), after))


def _alone(base: Config, found: Sequence[Change]) -> Edit:
    config = base
    for change in found:
        if _has_room(config, change.address):
            config = with_value(config, change.address, change.after)
    return whole(base, config)


def _split_sequence(change: Change, old: Any, kept: Sequence[Edit]) -> list[Edit] | None:
    """None if the change is not to a prompt or list, or builds on a rewrite and so not on the base."""
    address = change.address
    rewritten = any(part.address == address for edit in kept for part in edit.settings)
    if change.kind != PROMPT or change.after is None or rewritten or (old is None and change.is_prompt):
        return None
    base, current, after = (items_of(address, value) for value in (old, change.before, change.after))
    if base is None or current is None or after is None:
        return None
    factors = {edit.splice: edit.factor for edit in kept if edit.splice and edit.splice.address == address}
    parts = list(islice(splices_between(address, base, list(factors), current, after), MAX_PARTS + 1))
    if len(parts) > MAX_PARTS:
        return None
    return [_splice_edit(change, splice, factors[rewords] if rewords else None) for splice, rewords in parts]


def _splice_edit(change: Change, splice: Splice, factor: str | None) -> Edit:
    is_list = splice.address[0] in LISTS
    removed, added = (
        [json.loads(text) if is_list else text for text in texts]
        for texts in (splice.removes[:1] if splice.removes else (), splice.adds)
    )
    subject = ("has", splice.removes) if splice.removes else ("adds", splice.key, splice.copies)
    size = sum(map(size_of, added)) - sum(map(size_of, removed))
    return Edit(
        factor=factor or f"{change.name}:{digest(subject)}",
        kind=change.kind,
        scope=change.scope,
        summary=f"{_shown(change.name)}: {_describe_splice(splice, removed, added)}",
        size=size if is_list else size + len(added) - len(removed),
        splice=splice,
    )


def _describe_splice(splice: Splice, removed: list[Any], added: list[Any]) -> str:
    if removed and added and splice.removes and splice.removes[0] == splice.key:
        return f"move {_quoted(removed)}"
    if removed and added:
        return f"replace {_quoted(removed)} with {_quoted(added)}"
    return f"remove {_quoted(removed)}" if removed else f"add {_quoted(added)}"


def _quoted(items: list[Any]) -> str:
    text = _shown(" ".join(map(gist, items)))
    label = f" -> {_shown(items[0]['output'])}" if isinstance(items[0], dict) and "output" in items[0] else ""
    return f'"{text}"{label}' if text else "a blank line"


def _describe(change: Change) -> str:
    name = _shown(change.name)
    if change.kind == PARAMETER:
        return f"{name}: {_shown(change.before)} -> {_shown(change.after)}"
    if change.after is None:
        return f"{name}: remove"
    if change.kind == PROMPT:
        return f"{name}: rewrite ({size_of(change.after) - size_of(change.before):+,} characters)"
    return f"{name}: set to {_shown(json.dumps(change.after, ensure_ascii=False))}"


def _shown(value: Any, width: int = 80) -> str:
    """One short line, without the control characters that a terminal would obey."""
    text = " ".join(str(value).split())
    text = text if len(text) <= width else text[: width - 3] + "..."
    return "".join(character if character.isprintable() else "?" for character in text)
