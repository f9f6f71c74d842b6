"""Calls that worked, and that the run could have done without."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from keepgate.tips.quoting import named
from keepgate.tips.records import Finding, Saving
from keepgate.tips.steps import Step

ONE_BY_ONE = "one by one"
_LONGEST_LOOP = 4
_MOST_ARGUMENTS = 20


def repeats(steps: Sequence[Step]) -> Iterator[Finding]:
    """A call whose result has changed, as in polling, is no repeat."""
    latest: dict[str, str] = {}
    wasted: Counter[str] = Counter()
    for step in steps:
        if step.error is None:
            if latest.get(call := step.call) == step.result:
                wasted[step.tool] += 1
            latest[call] = step.result
    if 1 < len(wasted) <= _LONGEST_LOOP and min(wasted.values()) > 1:
        names = " and ".join(map(named, sorted(wasted)))
        advice = f"Calls to {names} went round in a loop with the same results. Make each once, then move on."
        yield Finding(
            "optimization", f"loop {sorted(wasted)}", advice, tool=min(wasted), saving=Saving(wasted.total())
        )
        return
    for tool, count in wasted.items():
        advice = f"Do not repeat a call to {named(tool)} with the same arguments: reuse its first result."
        yield Finding("optimization", f"repeat {tool}", advice, tool=tool, saving=Saving(count))


def one_by_one(steps: Sequence[Step], fewest: int) -> Iterator[Finding]:
    """Calls to one tool that differ in a single argument."""
    values: dict[tuple[str, str, str], set[str]] = {}
    for step in steps:
        if step.error is None and len(step.arguments) <= _MOST_ARGUMENTS:
            for name, value in step.arguments.items():
                rest = json.dumps({**step.arguments, name: None}, sort_keys=True)
                values.setdefault((step.tool, name, rest), set()).add(repr(value))
    longest = {
        tool: (name, len(found)) for (tool, name, _), found in sorted(values.items(), key=lambda v: len(v[1]))
    }
    for tool, (name, count) in longest.items():
        if count >= fewest:
            advice = f"Do not call {named(tool)} once for each {named(name)}: make one batch call"
            yield Finding(
                "optimization", f"{ONE_BY_ONE} {tool} {name}", advice, tool=tool, saving=Saving(count - 1)
            )


def list_tools(steps: Sequence[Step]) -> tuple[str, ...]:
    found = (
        s.tool for s in steps if s.error is None and any(isinstance(v, list) for v in s.arguments.values())
    )
    return tuple(dict.fromkeys(found))
