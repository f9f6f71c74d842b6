"""Turns the `scorer:` setting into a function from a case and a reply to a score."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, SupportsFloat

from keepgate.errors import KeepgateError, SetupError, UnusableReplyError
from keepgate.records import Ask, Case, Reply
from keepgate.scoring.text import is_exact
from keepgate.targets.calling import failure_of, in_fresh_context, in_thread_or_await, load_object
from keepgate.targets.loading import inspect_kind

Grade = Callable[[Case, Reply, Ask], Awaitable[Any]]

_BY_NAME = ("case", "input", "reply", "ask")


class Scorer:
    """Holds live functions: send its `spec` to another process, and load it there."""

    def __init__(self, spec: str, grade: Grade, ask: Ask | None, calls: int) -> None:
        self.spec = spec
        self.calls = calls
        """Judge requests a case: read from the scorer at first, then the most that one case has needed."""
        self._grade = grade
        self._ask = ask

    async def score(self, case: Case, reply: Reply) -> float:
        asked = 0
        faults: list[KeepgateError] = []

        async def ask(messages: Sequence[Mapping[str, str]]) -> str:
            nonlocal asked
            asked += 1
            self.calls = max(self.calls, asked)
            try:
                if self._ask is None:
                    raise _needs_model(self.spec)
                return await self._ask(messages)
            except KeepgateError as fault:
                faults.append(fault)
                raise

        try:
            value = await self._grade(case, reply, ask)
        except KeepgateError:
            raise
        except Exception as error:
            if not faults:
                raise UnusableReplyError(f"scorer {self.spec!r} failed{failure_of(error)}") from error
        # A scorer that catches everything must not turn an outage or a spent budget into a score.
        if faults:
            raise faults[0]
        return checked(value, self.spec)


def checked(value: Any, spec: str) -> float:
    if isinstance(value, SupportsFloat) and getattr(value, "ndim", 0) == 0 and 0 <= float(value) <= 1:
        return float(value)
    raise UnusableReplyError(f"scorer {spec!r} gave {value!r:.80}; a score is a number from 0 to 1.")


def load_scorer(spec: str, ask: Ask | None) -> Scorer:
    grade, calls = _grade_of(spec)
    if calls and ask is None:
        raise _needs_model(spec)
    return Scorer(spec, grade, ask, calls)


def _needs_model(spec: str) -> SetupError:
    return SetupError(f"scorer {spec!r} asks a model. Add `model: {{name: ...}}` to keepgate.yaml.")


def _grade_of(spec: str) -> tuple[Grade, int]:
    if spec == "exact":
        return _exact, 0
    found = load_object(spec, "scorer") if ":" in spec else None
    if ":" in spec and inspect_kind(found) is None:
        return _plain(found, spec)
    from keepgate.scoring.inspect_scorers import inspect_grade

    return inspect_grade(spec, found)


async def _exact(case: Case, reply: Reply, ask: Ask) -> bool:
    return is_exact(reply.output, case.targets)


def _plain(function: Any, spec: str) -> tuple[Grade, int]:
    """`f(output, target)`. With several right answers it is called for each, and the best counts."""
    named = _named_parameters(function, spec)

    async def grade(case: Case, reply: Reply, ask: Ask) -> Any:
        offered = {"case": case, "input": case.input, "reply": reply, "ask": ask}
        extra = {name: offered[name] for name in named}
        scores = []
        for target in case.targets or ("",):
            value = await in_fresh_context(in_thread_or_await(function, reply.output, target, **extra))
            scores.append(checked(value, spec))
        return max(scores)

    return grade, int("ask" in named)


def _named_parameters(function: Any, spec: str) -> list[str]:
    try:
        signature = inspect.signature(function)
        named = [name for name in list(signature.parameters)[2:] if name in _BY_NAME]
        signature.bind("", "", **dict.fromkeys(named))
    except (TypeError, ValueError) as error:
        raise SetupError(
            f"scorer {spec!r} must be a function f(output, target), which may also take "
            f"{', '.join(_BY_NAME)} by name: {error}."
        ) from error
    return named
