"""Calls that failed, and the decision that mended each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from keepgate.tips.changes import advice_on
from keepgate.tips.quoting import named
from keepgate.tips.records import Fault, Finding, Saving
from keepgate.tips.steps import Step

_REACH = 30
"""How many steps after a failure its mending is looked for, which keeps a long run linear."""
_MOST_CHANGES = 3


def recoveries(steps: Sequence[Step], task: str, succeeded: bool) -> list[tuple[Fault, Finding]]:
    """One for each error of each tool. The fault has a `fix` if the run found one."""
    failures: dict[tuple[str, str], list[int]] = {}
    for place, step in enumerate(steps):
        if step.error is not None:
            failures.setdefault((step.tool, step.error), []).append(place)
    found = []
    for (tool, error), places in failures.items():
        said = f'{named(tool)} failed with "{error}"'
        # The latest failure that was followed by progress differs least from the call that worked.
        mends = (_mend(steps, place, task, succeeded) for place in reversed(places))
        if mend := next(filter(None, mends), None):
            advice = f"{mend.advice} Otherwise {said}." if mend.topic else f"{said}. {mend.advice}"
            finding = replace(mend, advice=advice, saving=Saving(len(places)))
        else:
            advice = (
                f"{said}, and nothing mended it. Check its arguments first, and do not repeat a failed call."
            )
            finding = Finding("recovery", f"unmended {tool}", advice, gist=error, tool=tool)
        found.append((Fault(tool, error, mend.advice if mend else None), finding))
    return found


def _mend(steps: Sequence[Step], place: int, task: str, succeeded: bool) -> Finding | None:
    failed, later = steps[place], steps[place + 1 : place + 1 + _REACH]
    tool = failed.tool
    retries = [n for n, step in enumerate(later) if step.tool == tool and step.turn > failed.turn]
    if not any(later[n].error is None for n in retries):
        other = next((s.tool for s in later if s.error is None and s.turn > failed.turn), None)
        if not (other and succeeded):
            return None
        advice = f"Calling {named(other)} instead worked."
        return Finding("recovery", f"instead {tool} {other}", advice, tool=tool)
    # Another error is progress too: the call has passed one check and met the next.
    retry = min(
        (n for n in retries if later[n].error != failed.error),
        key=lambda n: (later[n].turn, len(_changed(failed, later[n]))),
    )
    helpers = [s for s in later[:retry] if s.error is None and s.tool != tool and s.turn > failed.turn]
    parts = list(_parts(failed, later[retry], helpers, task))
    if not parts:
        return Finding("recovery", f"retry {tool}", "The same call worked at the next try.", tool=tool)
    subjects, patterns, phrases = zip(*parts, strict=True)
    advice = f"When calling {named(tool)}, {', and '.join(phrases)}."
    return Finding(
        "recovery", f"mend {tool} {subjects} {patterns}", advice, topic=f"{tool} {subjects}", tool=tool
    )


def _parts(failed: Step, retry: Step, helpers: Sequence[Step], task: str) -> Iterator[tuple[str, str, str]]:
    """What was changed: its subject, its pattern and its wording."""
    changed, error = _changed(failed, retry), str(failed.error).casefold()
    # An agent may change more than it has to, and the error often names what mattered.
    changed = [name for name in changed if name.casefold() in error] or changed
    for name in changed[:_MOST_CHANGES]:
        value = str(retry.arguments.get(name, ""))
        giver = next((s.tool for s in helpers if len(value) > 2 and value in s.result), None)
        if giver and value.casefold() not in task.casefold():
            yield name, f"from {giver}", f"first call {named(giver)} and take {named(name)} from its result"
        else:
            yield name, *advice_on(name, failed.arguments, retry.arguments, task)
    blamed = [step for step in helpers if step.tool.casefold() in error]
    if helpers and not changed:
        first = (blamed or helpers)[-1].tool
        yield f"after {failed.error}", first, f"first call {named(first)}"


def _changed(failed: Step, retry: Step) -> list[str]:
    old, new = failed.arguments, retry.arguments
    return sorted(name for name in old | new if name not in old or name not in new or old[name] != new[name])
