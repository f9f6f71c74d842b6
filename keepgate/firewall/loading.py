"""Reads a policy. Anything doubtful stops everything, since a rule that is ignored protects nothing."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Collection
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from keepgate.config import changes as kinds
from keepgate.config.files import parse_yaml, read_text
from keepgate.config.values import plain, unix_ends
from keepgate.errors import SetupError
from keepgate.firewall.policy import Limits, Policy, Rule
from keepgate.records import Config

NEVER_IN = (
    "eval_fixture_mutation",
    "eval_prompt_mutation",
    "firewall_mutation",
    "trace_store_schema_mutation",
)

_OPTIONS: dict[str, tuple[str, ...]] = {
    kinds.PROMPT: ("scope", "max_diff_lines", "vocabulary"),
    kinds.PARAMETER: ("scope", "bounds", "max_move"),
    kinds.TOOL_DESCRIPTION: ("scope", "max_diff_lines", "vocabulary"),
    kinds.TOOL_DEFINITION: (),
    kinds.TOPOLOGY: (),
    kinds.SAFETY_RAIL: (),
    **dict.fromkeys(NEVER_IN, ()),
}


def load_policy(path: Path | str) -> Policy:
    return _Reader(Path(path)).policy()


def check_scopes(policy: Policy, config: Config) -> None:
    """Refuse a scope that names nothing in the config, and nearly names something that has no rule."""
    prompts, params = (
        part if isinstance(part, dict) else {} for part in map(config.get, ("prompts", "params"))
    )
    names = {
        kinds.PROMPT: {"system_prompt", kinds.EXEMPLARS, "tips", *prompts},
        kinds.PARAMETER: set(params),
        kinds.TOOL_DESCRIPTION: set(kinds.tools_by_name(config.get("tools")) or ()),
    }
    for rules in (policy.permitted, policy.forbidden):
        for rule in rules:
            if rule.scope is None or rule.scope in names[rule.kind]:
                continue
            meant = {name: name for name in names[rule.kind] - {other.scope for other in rules}}
            meant |= {f"{key}.{name}": name for name in meant for key in ("params", "prompts", "tools")}
            if rule.kind == kinds.PROMPT:
                meant["exemplars"] = kinds.EXEMPLARS
            for near in get_close_matches(rule.scope.lower(), meant, 1, 0.85):
                raise SetupError(
                    f"{rule.where}: nothing is named {rule.scope!r}. Did you mean {meant[near]!r}?"
                )


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        # Line ends are normalised so that a checkout on Windows has the same hash.
        self.text = unix_ends(read_text(path))
        self.vocabularies: dict[str, str] = {}

    def policy(self) -> Policy:
        document = parse_yaml(self.text, str(self.path))
        self.check_keys(document, ("jurisdiction", "limits"), f"{self.path}:1", needs="jurisdiction")
        sides = document["jurisdiction"]
        self.check_keys(sides, ("in", "out"), self.where(document, "jurisdiction"))
        permitted, forbidden = self.rules(sides, "in"), self.rules(sides, "out")
        text = self.text
        for name, content in self.vocabularies.items():
            text += (
                "".join(f"\n# {line}" for line in [f"Vocabulary in {name}:", *content.splitlines()]) + "\n"
            )
        return Policy(
            permitted, forbidden, self.limits(document), text, hashlib.sha256(text.encode()).hexdigest()
        )

    def where(self, parent: Any, key: str | int) -> str:
        # A key that came through a YAML merge has no line of its own.
        line = (parent.lc.data or {}).get(key, [parent.lc.line])[0]
        return f"{self.path}:{line + 1}"

    def check_keys(self, value: Any, known: Collection[str], where: str, needs: str | None = None) -> None:
        if not isinstance(value, dict):
            raise SetupError(f"{where}: expected a mapping. Give it keys from: {', '.join(known)}.")
        for key in value:
            if key not in known:
                raise SetupError(f"{self.where(value, key)}: unknown key {key!r} here. {_hint(key, known)}")
        if needs and needs not in value:
            raise SetupError(f"{where}: `{needs}` is missing. Add it.")

    def limits(self, document: Any) -> Limits:
        given = document.get("limits", {})
        known = [field.name for field in fields(Limits)]
        self.check_keys(given, known, self.where(document, "limits"))
        return Limits(**{key: self.count(given, key) for key in given})

    def rules(self, sides: Any, side: str) -> tuple[Rule, ...]:
        entries = [] if sides.get(side) is None else sides[side]
        if not isinstance(entries, list):
            raise SetupError(
                f"{self.where(sides, side)}: `{side}` must be a list. Start each rule with `- kind:`."
            )
        rules: dict[tuple[str, str | None], Rule] = {}
        for index, entry in enumerate(entries):
            rule = self.rule(entry, side, self.where(entries, index))
            first = rules.setdefault((rule.kind, rule.scope), rule)
            if first is not rule and side == "in":
                raise SetupError(
                    f"{rule.where}: {first.where} has the same kind and scope. Keep one of the two."
                )
        return tuple(rules.values())

    def rule(self, entry: Any, side: str, where: str) -> Rule:
        self.check_keys(entry, [field.name for field in fields(Rule) if field.name != "where"], where, "kind")
        kind = self.name(entry, "kind")
        if kind not in _OPTIONS:
            raise SetupError(f"{self.where(entry, 'kind')}: unknown kind {kind!r}. {_hint(kind, _OPTIONS)}")
        if side == "in" and kind in NEVER_IN:
            raise SetupError(f"{self.where(entry, 'kind')}: {kind} can never be `in`. Move it to `out`.")
        for key in entry:
            if key != "kind" and (key not in _OPTIONS[kind] or (side == "out" and key != "scope")):
                raise SetupError(
                    f"{self.where(entry, key)}: `{key}` has no effect on {kind} in `{side}`. Remove it."
                )
        return Rule(
            kind,
            scope=self.name(entry, "scope") if "scope" in entry else None,
            bounds=self.bounds(entry) if "bounds" in entry else None,
            max_move=self.max_move(entry) if "max_move" in entry else None,
            max_diff_lines=self.count(entry, "max_diff_lines") if "max_diff_lines" in entry else None,
            vocabulary=self.vocabulary(entry) if "vocabulary" in entry else None,
            where=self.where(entry, "scope"),
        )

    def name(self, entry: Any, key: str) -> str:
        value = entry[key]
        if not isinstance(value, str) or not value.strip() or not value.isprintable() or "*" in value:
            raise SetupError(f"{self.where(entry, key)}: `{key}` must be one name. Write one rule for each.")
        return value.strip()

    def count(self, entry: Any, key: str) -> int:
        value = plain(entry[key], key)
        if type(value) is not int or value < 0:
            raise SetupError(
                f"{self.where(entry, key)}: `{key}` must be a whole number, 0 or more, such as 8."
            )
        return value

    def bounds(self, entry: Any) -> tuple[float, float]:
        value = plain(entry["bounds"], "bounds")
        if not (
            isinstance(value, list) and len(value) == 2 and all(map(_finite, value)) and value[0] <= value[1]
        ):
            where = self.where(entry, "bounds")
            raise SetupError(f"{where}: `bounds` must be two finite numbers, lowest first, such as [3, 25].")
        return value[0], value[1]

    def max_move(self, entry: Any) -> float:
        value: float = plain(entry["max_move"], "max_move")
        if not _finite(value) or value <= 0:
            raise SetupError(
                f"{self.where(entry, 'max_move')}: `max_move` must be a number above 0, such as 2."
            )
        return value

    def vocabulary(self, entry: Any) -> frozenset[str]:
        name = self.name(entry, "vocabulary")
        path = self.path.parent / name
        try:
            if name not in self.vocabularies:
                self.vocabularies[name] = unix_ends(read_text(path))
            # As YAML, which JSON is, so that a fault has a line. A tab between JSON's values is only space.
            terms = parse_yaml(self.vocabularies[name].replace("\t", " "), str(path))
            if not isinstance(terms, list) or not all(
                isinstance(term, str) and term.strip() for term in terms
            ):
                raise SetupError(
                    f'{path}:1: expected a list of terms. Write it like ["card_lost", "card_fraud"].'
                )
        except SetupError as error:
            raise SetupError(f"{self.where(entry, 'vocabulary')}: vocabulary {error}") from None
        return frozenset(term.strip() for term in terms)


def _finite(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _hint(word: str, known: Collection[str]) -> str:
    near = get_close_matches(word.lower(), known, 1)
    return f"Did you mean {near[0]!r}?" if near else f"Use one of: {', '.join(known)}."
