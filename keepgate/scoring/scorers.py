"""Turns the `scorer:` setting into a function from a case and a reply to a score."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, SupportsFloat

from keepgate.errors import KeepgateError, SetupError, UnusableReplyError
from keepgate.records import Ask, Case, Reply
from keepgate.scoring.text import is_exact
from keepgate.secrets import redact
from keepgate.targets.calling import failure_of, in_thread_or_await, load_object
from keepgate.targets.loading import inspect_kind

Grade = Callable[[Case, Reply, Ask], Awaitable[Any]]

_BY_NAME = ("case", "input", "reply", "ask")


@dataclass
class Scorer:
    """Holds live functions: send its `spec` to another process, and load it there."""

    spec: str
    grade: Grade
    calls: int = 0
    """Judge requests a case: read from the scorer at first, then the most that one case has needed."""
    plain: bool = False
    """A user's function that takes no `ask`. Its caller sets the time limit."""
    sees_case: bool = False
    """Whether the score can depend on the case's id or domain."""
    ask: Ask | None = None
    timeout: float | None = None
    """Seconds for the scorer's own work. The clock stops while it waits for `ask`."""

    async def score(self, case: Case, reply: Reply) -> float:
        asked = waiting = 0
        faults: list[KeepgateError] = []
        clock, loop = asyncio.timeout(self.timeout), asyncio.get_running_loop()

        def wind(change: int) -> None:
            nonlocal waiting
            waiting += change
            # The clock is gone if the scorer left a request behind.
            with suppress(RuntimeError):
                clock.reschedule(None if waiting or not self.timeout else loop.time() + self.timeout)

        async def ask(messages: Sequence[Mapping[str, str]]) -> str:
            nonlocal asked
            asked += 1
            self.calls = max(self.calls, asked)
            wind(+1)
            try:
                if self.ask is None:
                    raise _needs_model(self.spec)
                return await self.ask(messages)
            except KeepgateError as fault:
                faults.append(fault)
                raise
            finally:
                wind(-1)

        try:
            async with clock:
                value = await self.grade(case, reply, ask)
        except KeepgateError:
            raise
        except Exception as error:
            if clock.expired():
                raise UnusableReplyError(
                    f"scorer {self.spec!r} took over {self.timeout:g} seconds."
                ) from None
            if not faults:
                raise UnusableReplyError(f"scorer {self.spec!r} failed{failure_of(error)}") from error
        # A scorer that catches everything must not turn an outage or a spent budget into a score.
        if faults:
            raise faults[0]
        return checked(value, self.spec)


def checked(value: Any, spec: str) -> float:
    if isinstance(value, SupportsFloat) and getattr(value, "ndim", 0) == 0 and 0 <= float(value) <= 1:
        return float(value)
    raise UnusableReplyError(
        f"scorer {spec!r} gave {redact(repr(value)):.80}; a score is a number from 0 to 1."
    )


def load_scorer(spec: str, ask: Ask | None, timeout: float | None = None) -> Scorer:
    scorer = _scorer_of(spec)
    if scorer.calls and ask is None:
        raise _needs_model(spec)
    return replace(scorer, ask=ask, timeout=None if scorer.plain else timeout)


def _needs_model(spec: str) -> SetupError:
    return SetupError(f"scorer {spec!r} asks a model. Add `model: {{name: ...}}` to keepgate.yaml.")


def _scorer_of(spec: str) -> Scorer:
    if spec == "exact":
        return Scorer(spec, _exact)
    found = load_object(spec, "scorer") if ":" in spec else None
    if ":" in spec and inspect_kind(found) is None:
        return _plain(found, spec)
    from keepgate.scoring.inspect_scorers import inspect_grade

    return Scorer(spec, *inspect_grade(spec, found), sees_case=found is not None)


async def _exact(case: Case, reply: Reply, ask: Ask) -> bool:
    return is_exact(reply.output, case.targets)


def _plain(function: Any, spec: str) -> Scorer:
    """`f(output, target)`. With several right answers it is called for each, and the best counts."""
    named = _named_parameters(function, spec)

    async def grade(case: Case, reply: Reply, ask: Ask) -> Any:
        offered = {"case": case, "input": case.input, "reply": reply, "ask": ask}
        extra = {name: offered[name] for name in named}
        scores = []
        for target in case.targets or ("",):
            value = await in_thread_or_await(function, reply.output, target, **extra)
            scores.append(checked(value, spec))
        return max(scores)

    return Scorer(spec, grade, int("ask" in named), plain="ask" not in named, sees_case="case" in named)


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
