"""A run's grade and lessons, from its calls and its outcome, and never from the agent's own word."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from keepgate.runs.records import Message, ObservedRun
from keepgate.runs.scrubbing import MARKERS
from keepgate.tips import waste
from keepgate.tips.mending import recoveries
from keepgate.tips.quoting import defused, named, quoted
from keepgate.tips.records import Fault, Finding, Review, Saving
from keepgate.tips.settings import Triggers
from keepgate.tips.steps import Step, general_error, own_messages, steps_of, text_of, values_in
from keepgate.tips.words import words_in

PASS_MARK = 0.5
ASKED_AGAIN = ""
"""In place of a correction's text."""
_MOST_WORDS = 30
_MOST_FINDINGS = 10
_LONGEST_PLAN = 8
_LABEL = re.compile(r"[^\W\d][\w ./'-]{0,39}")
_OBJECTION = re.compile(
    r"\W*(?:(?:no|nope)\W+(?:i (?:said|meant|asked)|not\b|that|it should)|wrong\b|incorrect\b|try again\b"
    r"|(?:that|this|it)(?:'s| is| was) (?:wrong|incorrect|not (?:right|correct|what|it))"
    r"|i (?:said|meant|asked)\b)",
    re.IGNORECASE,
)


def review(run: ObservedRun, limits: Triggers, follow_up: str | None = None) -> Review:
    """`follow_up` is what the user objected in the next run of the conversation."""
    messages = own_messages(run)
    steps = steps_of(messages)
    failed = _failed(run, steps)
    objections = (run.correction, _objection_within(run, messages), follow_up)
    correction = next((text for text in objections if text is not None), None) if limits.corrections else None
    mended = recoveries(steps, run.input, succeeded=not failed)
    faults, findings = [fault for fault, _ in mended], [finding for _, finding in mended]
    wasteful = [*waste.repeats(steps), *(waste.one_by_one(steps, limits.repeats) if limits.repeats else ())]
    wasted = sum(finding.saving.calls or 0 for finding in wasteful)
    overruns = list(_overruns(run, steps, limits))
    triggers = [finding.pattern for finding in overruns] + ["repeats"] * _stuck(steps, limits)

    if correction is not None:
        grade, note = 2, "It needed a person."
        triggers.append("correction")
        findings += _corrected(run, correction)
    elif failed:
        grade, note = 1, "It failed."
    elif faults:
        grade, note = 2, "A call failed, and the run recovered."
    elif triggers or wasted > max(1, len(steps) / 5) or wasted > 2:
        grade, note = 3, "Right, but wasteful."
    elif wasted or run.refused or (run.score or 1) < 1 or (run.correction and run.score is None):
        grade, note = 4, f"Slight waste: {wasted:g} of {len(steps)} calls." if wasted else "Partly right."
    else:
        grade, note, findings = 5, "Clean at the first try.", [_strategy(run, steps)]
    if failed and all(fault.fix for fault in faults):
        fault, finding = _failure(run, steps)
        faults.append(fault)
        findings += [finding] * (correction is None)
    if grade <= 3:
        findings += wasteful or overruns
    priced = tuple(_priced(finding, run, len(steps)) for finding in findings[:_MOST_FINDINGS])
    words = _task_words(run, steps)
    return Review(grade, note, tuple(triggers), priced, tuple(faults), words, waste.list_tools(steps))


def objection(asked: str, then: str) -> str | None:
    """What a user's next message holds against the answer to `asked`, if anything."""
    if _OBJECTION.match(then.replace("\u2019", "'")):
        return then
    before, after = ({*words_in(text[:2000]), *re.findall(r"\d+", text[:2000])} for text in (asked, then))
    # One word more is a rewording. One word exchanged is another request.
    again = len(before) > 1 and before <= after and len(after) <= len(before) + 1
    return ASKED_AGAIN if again else None


def _objection_within(run: ObservedRun, messages: Sequence[Message]) -> str | None:
    answered = False
    for message in messages:
        answered = answered or message["role"] == "assistant"
        if (
            answered
            and message["role"] == "user"
            and (found := objection(run.input, text_of(message))) is not None
        ):
            return found
    return None


def _failed(run: ObservedRun, steps: Sequence[Step]) -> bool:
    if run.score is not None:
        return run.score < PASS_MARK
    return bool(run.error or (steps and steps[-1].error))


def _stuck(steps: Sequence[Step], limits: Triggers) -> bool:
    times = Counter((step.tool, step.error) if step.error else (step.call, step.result) for step in steps)
    return bool(limits.repeats and max(times.values(), default=0) >= limits.repeats)


def _overruns(run: ObservedRun, steps: Sequence[Step], limits: Triggers) -> Iterator[Finding]:
    busiest = Counter(step.tool for step in steps).most_common(1)
    most = f", with most calls to {named(busiest[0][0])}" if busiest else ""

    def overrun(name: str, what: str, saving: Saving) -> Finding:
        advice = f"A task like this {what}{most}. Plan the fewest steps, and stop once the answer is known."
        return Finding("optimization", name, advice, gist=busiest[0][0] if busiest else "", saving=saving)

    if limits.tool_calls is not None and len(steps) > limits.tool_calls:
        yield overrun(
            "tool_calls", f"took over {limits.tool_calls} calls", Saving(len(steps) - limits.tool_calls)
        )
    if limits.usd is not None and run.cost is not None and run.cost > limits.usd:
        yield overrun("usd", f"cost over ${limits.usd:.2f}", Saving(usd=run.cost - limits.usd))
    expected, seconds = run.expected_seconds, run.seconds or 0
    slow = limits.seconds is not None and seconds > limits.seconds
    if slow and expected is not None and expected < limits.expected_seconds:
        yield overrun("seconds", "took far longer than expected", Saving(seconds=seconds - expected))


def _corrected(run: ObservedRun, correction: str) -> Iterator[Finding]:
    if correction == ASKED_AGAIN:
        advice = "A user had to ask for this twice. Answer every part of the request the first time."
        yield Finding("recovery", "asked again", advice, gist=" ".join(_task_words(run, ())))
    elif said := defused(correction, 200):
        was = f" from {quoted(run.output)}" if _is_label(run.output) else ""
        advice = f'The answer to a request like this was corrected{was} with "{said}".'
        yield Finding("recovery", "corrected", advice, gist=said, topic=f"answer {run.key}")


def _failure(run: ObservedRun, steps: Sequence[Step]) -> tuple[Fault, Finding]:
    """For a failure that no failed call explains."""
    if run.error:
        error = general_error(run.error, {})
        advice = f'A task like this ended in "{error}". Take smaller steps, and check each.'
        return Fault(None, error), Finding("recovery", "raised", advice, gist=error)
    if steps:
        what = f"Calling {_plan(steps)} gave a wrong answer to"
    else:
        what = f"{quoted(run.output) if _is_label(run.output) else 'The first answer'} was wrong for"
    advice = f"{what} a request like this. Check the answer against the request before giving it."
    return Fault(None, "wrong answer"), Finding("recovery", f"wrong {what}", advice)


def _strategy(run: ObservedRun, steps: Sequence[Step]) -> Finding:
    if steps:
        advice = f"For a task like this, calling {_plan(steps)} worked at the first try."
    elif _is_label(run.output) and run.score is not None:
        advice = f"For a request like this, the answer {quoted(run.output)} was right."
    else:
        advice = "For a request like this, a direct answer without tools worked."
    return Finding("strategy", advice.casefold(), advice)


def _plan(steps: Sequence[Step]) -> str:
    tools = [named(tool) for tool, _ in groupby(step.tool for step in steps)]
    return ", then ".join(tools[:_LONGEST_PLAN]) + (" and more" if len(tools) > _LONGEST_PLAN else "")


def _is_label(output: str) -> bool:
    """Any other answer belongs to one user, and has no place in the prompts of others."""
    return (
        bool(_LABEL.fullmatch(output.strip()))
        and len(output.split()) <= 3
        and not re.search(r"\d{3}", output)
    )


def _priced(finding: Finding, run: ObservedRun, steps: int) -> Finding:
    if not (calls := finding.saving.calls):
        return finding
    # A run asks its model once for each call, and once more for the answer.
    usd, seconds = (
        None if whole is None else whole * calls / (steps + 1) for whole in (run.cost, run.seconds)
    )
    return replace(finding, saving=Saving(calls, usd, seconds))


def _task_words(run: ObservedRun, steps: Sequence[Step]) -> tuple[str, ...]:
    """What the agent passed on to its tools, such as names and places, is particular to this task."""
    text = run.input[:2000]
    for marker in MARKERS:
        text = text.replace(marker, " ")
    words = words_in(re.sub(r"\S*[\d/@]\S*", " ", text) if text.isascii() else text)
    passed = words_in(" ".join(value[:200] for step in steps[:50] for value in values_in(step.arguments)))
    general = [word for stem, word in words.items() if stem not in passed and len(word) <= 30]
    return tuple(general or words.values())[:_MOST_WORDS]
