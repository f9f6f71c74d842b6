"""A minimal diff. difflib's is a heuristic, and would count lines that did not change against a limit."""

from __future__ import annotations

from collections.abc import Sequence

MAX_CELLS = 400_000_000
"""50 MB of table. Beyond it, all between the first and the last difference counts as replaced."""


def hunks(old: Sequence[str], new: Sequence[str]) -> list[tuple[range, range]]:
    """Each run of positions removed from `old`, with the run of `new` that stands in its place."""
    start, old_end, new_end = 0, len(old), len(new)
    while start < min(old_end, new_end) and old[start] == new[start]:
        start += 1
    while start < min(old_end, new_end) and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    common = [(start + i, start + j) for i, j in _common(old[start:old_end], new[start:new_end])]
    found = []
    i = j = start
    for next_i, next_j in [*common, (old_end, new_end)]:
        if next_i > i or next_j > j:
            found.append((range(i, next_i), range(j, next_j)))
        i, j = next_i + 1, next_j + 1
    return found


def _common(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """A longest common subsequence, by the bit-parallel method: one integer is a row of the usual table."""
    if not old or not new or len(old) * len(new) > MAX_CELLS:
        return []
    places = dict.fromkeys(new, 0)
    for i, item in enumerate(old):
        if item in places:
            places[item] |= 1 << i
    full = (1 << len(old)) - 1
    rows = [full]
    for item in new:
        matches = rows[-1] & places[item]
        rows.append(((rows[-1] + matches) | (rows[-1] - matches)) & full)
    pairs = []
    i, j = len(old), len(new)
    while i and j:
        if old[i - 1] == new[j - 1]:
            i, j = i - 1, j - 1
            pairs.append((i, j))
        elif rows[j] >> (i - 1) & 1:  # The subsequence is as long without old[i - 1].
            i -= 1
        else:
            j -= 1
    return pairs[::-1]
