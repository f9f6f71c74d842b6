"""Worked examples, made from cases that the agent gets wrong."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from keepgate.proposers.room import Candidate, Rows, listed
from keepgate.records import Config

A_CALL = 3
LONGEST = 2_000
"""Characters. An exemplar is paid for on every call the agent makes."""


class Exemplars:
    def __init__(self) -> None:
        self._offered: dict[str, str] = {}

    async def __call__(self, config: Config, failures: Rows, denials: Rows) -> list[Candidate]:
        present = listed(config, "exemplars")
        shown = {str(row.get("input")): str(row.get("output")) for row in present if isinstance(row, dict)}
        chosen = _choose(failures, shown | self._offered)
        self._offered |= chosen
        return [
            {
                "exemplars": [*present, {"input": input, "output": answer}],
                "rationale": "Show the right answer to a case that fails.",
            }
            for input, answer in chosen.items()
        ]


def _choose(failures: Rows, used: Mapping[str, str]) -> dict[str, str]:
    """The shortest input of each answer. Answers shown least come first, then those missed most."""
    inputs: dict[str, list[str]] = {}
    for failure in failures:
        input, answer = failure["input"], _answer(failure["target"])
        if answer and input not in used and len(input) + len(answer) <= LONGEST:
            inputs.setdefault(answer, []).append(input)
    uses = Counter(used.values())
    shortest = {answer: min(texts, key=len) for answer, texts in inputs.items()}
    ranked = sorted(inputs, key=lambda answer: (uses[answer], -len(inputs[answer]), len(shortest[answer])))
    return {shortest[answer]: answer for answer in ranked[:A_CALL]}


def _answer(target: Any) -> str:
    """The first right answer that is not blank. Cases scored by a judge may have none."""
    answers = [target] if isinstance(target, str) else target or ()
    return next((answer for answer in answers if answer.strip()), "")
