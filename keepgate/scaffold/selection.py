"""Which of a file's cases become the router's neighbours, and which stay cases."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from keepgate.records import Case

NEIGHBOURS_A_LABEL = 10
LONGEST_LABEL = 100


def labels_of(cases: Sequence[Case]) -> tuple[str, ...]:
    """The targets if they are labels (short, and most cases share theirs with another), else nothing."""
    counts = Counter(target for case in cases for target in case.targets)
    alone = sum(all(counts[target] == 1 for target in case.targets) for case in cases)
    short = all(len(target) <= LONGEST_LABEL and "\n" not in target for target in counts)
    return tuple(sorted(counts)) if short and len(counts) > 1 and alone < len(cases) / 2 else ()


def pick_neighbours(cases: Sequence[Case]) -> list[Case]:
    """A quarter of each label's cases, from one to ten. A `must_pass` case stays a case."""
    usable = (case for case in cases if not case.must_pass and isinstance(case.target, str))
    return [
        case
        for group in _by_target(usable)
        for case in group[: max(1, min(NEIGHBOURS_A_LABEL, len(group) // 4))]
    ]


def pick_sample(cases: Sequence[Case], size: int) -> list[Case]:
    """Every `must_pass` case, and `size` others: one of each target first, then in the file's proportions."""
    ranked = sorted(
        ((place + 0.5) / len(group) if place else 0, _lot(case), case)
        for group in _by_target(case for case in cases if not case.must_pass)
        for place, case in enumerate(group)
    )
    return [case for case in cases if case.must_pass] + [case for *_, case in ranked[:size]]


def _by_target(cases: Iterable[Case]) -> Iterable[list[Case]]:
    groups: dict[tuple[str, ...], list[Case]] = {}
    for case in sorted(cases, key=_lot):
        groups.setdefault(case.targets, []).append(case)
    return groups.values()


def _lot(case: Case) -> str:
    # The start of a key decides its split, so drawing by the start would take search cases only.
    return case.key[::-1]
