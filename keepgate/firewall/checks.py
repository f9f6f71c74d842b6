"""The firewall: one denied part denies the whole candidate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from keepgate.config import changes as kinds
from keepgate.config.changes import Change, changes
from keepgate.config.edits import Edit, combine, split, unsplit
from keepgate.config.values import size_of, unix_ends
from keepgate.firewall import wording
from keepgate.firewall.loading import check_scopes
from keepgate.firewall.policy import Policy, Rule, Ruling
from keepgate.firewall.sealed import SealedInputs
from keepgate.firewall.shapes import misshapen
from keepgate.records import Config
from keepgate.secrets import holds_secret, redact

Objections = Iterator[tuple[str, str]]
"""The name of a rule, and why it denies. Only the first is taken, so later checks rely on earlier ones."""

_ALLOWED = Ruling(True, "Every change is within the policy.")


class Firewall:
    """`sealed` are the sealed cases' inputs. `measured` says that cost and latency are measured."""

    def __init__(
        self, policy: Policy, anchor: Config, sealed: Iterable[str] = (), measured: bool = True
    ) -> None:
        check_scopes(policy, anchor)
        self.policy = policy
        self._anchor_size = size_of(anchor)
        self._sealed = SealedInputs(sealed)
        self._measured = measured

    def check(self, before: Config, after: Config) -> Ruling:
        """Rule on one proposal."""
        return _ruling(self._objections(before, after, one_proposal=True))

    def check_series(self, before: Config, after: Config) -> Ruling:
        """Rule on a mixture or a release: everything but the limits on the size of one proposal."""
        return _ruling(self._objections(before, after, one_proposal=False))

    def edits(self, base: Config, kept: Sequence[Edit], after: Config) -> list[Edit]:
        """An allowed candidate's edits; one edit for all of it if some part is not allowed on its own."""
        parts = split(base, kept, after)
        if all(self.check_series(base, combine(base, [edit])).allowed for edit in parts):
            return parts
        return [unsplit(base, kept, after)]

    def _objections(self, before: Config, after: Config, one_proposal: bool) -> Objections:
        found = changes(before, after)
        if all(map(_is_nothing, found)):
            yield "no_change", "The candidate changes nothing."
        ruled = []
        for change in found:
            rule = self.policy.rule_for(change.kind, change.scope)
            yield from self._jurisdiction(change, rule, after)
            if rule:
                ruled.append((change, rule))
        for change, rule in ruled:
            yield from _value(change, rule)
        if one_proposal:
            yield from self._proposal_size(ruled)
        yield from self._growth(before, after)
        for change, rule in ruled:
            yield from self._text(change, rule)

    def _jurisdiction(self, change: Change, rule: Rule | None, after: Config) -> Objections:
        key = change.address[0]
        if change.kind is None and key in ("params", "prompts"):
            yield "shape", f"{key} must stay a mapping."
        elif change.kind is None:
            yield "unknown_key", f"{_named([key])} is not a part of the config that a candidate may change."
        elif self.policy.forbids(change.kind, change.scope):
            yield (
                "out",
                f"{_name(change)}: {change.kind} is `out` in the policy. Only a person may change it.",
            )
        elif rule is None:
            yield "not_in", f"{_name(change)}: no `in` rule of the policy covers this {change.kind}."
        elif change.kind == kinds.TOPOLOGY and not self._measured:
            yield "unmeasured", "topology may change only where cost and latency are measured."
        elif key == "prompts" and change.scope in (
            kinds.EXEMPLARS,
            "tips",
            *{"system_prompt"} & after.keys(),
        ):
            yield "not_in", f"{_name(change)}: the scope {change.scope} means another part of the config."

    def _proposal_size(self, ruled: Sequence[tuple[Change, Rule]]) -> Objections:
        lines: Counter[Rule] = Counter()
        for change, rule in ruled:
            if rule.max_diff_lines is not None:
                lines[rule] += wording.diff_lines(change)
                if lines[rule] > rule.max_diff_lines:
                    yield (
                        "max_diff_lines",
                        f"{_name(change)}: {lines[rule]} lines are added or removed, "
                        f"and max_diff_lines is {rule.max_diff_lines}.",
                    )
        added = sum(wording.added_characters(change) for change, _ in ruled)
        limit = self.policy.limits.max_added_characters
        if added > limit:
            yield (
                "max_added_characters",
                f"{added:,} characters are added, and one proposal may add {limit:,}.",
            )

    def _growth(self, before: Config, after: Config) -> Objections:
        limits = self.policy.limits
        limit = max(limits.max_growth_characters, self._anchor_size * limits.max_growth_percent // 100)
        size = size_of(after)
        if size - self._anchor_size > limit and size > size_of(before):
            yield (
                "max_growth",
                f"The config would be {size - self._anchor_size:,} characters longer than the anchor, "
                f"the last version that a person wrote, and may grow by {limit:,}.",
            )

    def _text(self, change: Change, rule: Rule) -> Objections:
        # These two come first and quote nothing, as reasons are stored and shown to proposers.
        old, new = wording.lines_in(change.before), wording.lines_in(change.after)
        known = set(old)
        if holds_secret("\n".join(line for line in new if line not in known)):
            yield "secret", f"{_name(change)}: the new text holds a key, token or password."
        if self._quotes_sealed(change, old, new):
            yield "sealed_quote", f"{_name(change)}: the new text quotes a sealed case."
        if change.is_prompt:
            yield from _placeholders(change)
        if rule.vocabulary is not None:
            old_terms, new_terms = wording.terms_in(old), wording.terms_in(new)
            if unlisted := new_terms - old_terms - rule.vocabulary:
                yield "vocabulary", f"{_name(change)}: the vocabulary does not list {_named(unlisted)}."
            if lost := (old_terms & rule.vocabulary) - new_terms:
                yield "vocabulary", f"{_name(change)}: {_named(lost)} is in the vocabulary, and must stay."

    def _quotes_sealed(self, change: Change, old: list[str], new: list[str]) -> bool:
        if change.address == ("exemplars",) and any(
            self._sealed.holds(str(item["input"])) for item in wording.new_items(change)
        ):
            return True
        quotes = self._sealed.quotes(new)
        return bool(quotes and quotes - self._sealed.quotes(old))


def _ruling(objections: Objections) -> Ruling:
    return next((Ruling(False, redact(reason), rule) for rule, reason in objections), _ALLOWED)


def _is_nothing(change: Change) -> bool:
    """A prompt's final line end comes and goes with the style of YAML that it is written in."""
    old, new = change.before, change.after
    if not (change.is_prompt and isinstance(old, str) and isinstance(new, str)):
        return False
    return unix_ends(old).removesuffix("\n") == unix_ends(new).removesuffix("\n")


def _value(change: Change, rule: Rule) -> Objections:
    if fault := misshapen(change):
        yield "shape", f"{_name(change)} {fault}."
    if rule.bounds:
        low, high = rule.bounds
        if type(change.after) not in (int, float):
            yield "bounds", f"{_name(change)} has bounds, and is not a number."
        elif not low <= change.after <= high:
            yield "bounds", f"{_name(change)}: {change.after} is outside the bounds [{low}, {high}]."


def _placeholders(change: Change) -> Objections:
    old = wording.placeholders_in(change.before) if isinstance(change.before, str) else set()
    new = wording.placeholders_in(change.after)
    if old - new:
        yield "placeholders", f"{_name(change)}: the placeholder {_named(old - new)} must stay."
    if new - old:
        yield "placeholders", f"{_name(change)}: nothing fills the new placeholder {_named(new - old)}."


def _name(change: Change) -> str:
    return _named([change.name])[1:-1]


def _named(words: Iterable[str]) -> str:
    """A few of a candidate's own words, short and safe to print."""
    return ", ".join(repr(redact(word)[:60]) for word in sorted(words)[:5])
