"""inspect_ai's scorers, called without `eval()`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

import inspect_ai.scorer
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ModelOutput, messages_from_openai
from inspect_ai.scorer import Score, Target
from inspect_ai.solver import TaskState
from inspect_ai.solver._multiple_choice import parse_answers, set_choices_based_on_generated_response

from keepgate.errors import SetupError, UnusableReplyError
from keepgate.records import Ask, Case, Reply
from keepgate.scoring.scorers import Grade
from keepgate.targets.calling import in_fresh_context
from keepgate.targets.inspect_task import samples_of, state_of, task_of
from keepgate.targets.loading import inspect_kind
from keepgate.targets.relay import UNTHROTTLED, answered, enter_sample, relay

_JUDGE = "judge"
# inspect's own conversion reads any other word as 0, which would blame the agent for the scorer's fault.
_GRADES = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}


def inspect_grade(spec: str, found: Any) -> tuple[Grade, int]:
    """`found` is the user's scorer or task, or None for one of inspect's own by name."""
    scorer, samples = _scorer_of(spec, found)

    async def run(case: Case, reply: Reply, ask: Ask) -> Any:
        async def send(messages: list[ChatMessage], *_: Any) -> ModelOutput:
            text = await ask([{"role": message.role, "content": message.text} for message in messages])
            return ModelOutput.from_content(_JUDGE, text)

        judge = relay(_JUDGE, send)
        state = await _state(case, reply, samples, str(judge))
        enter_sample(state, judge, UNTHROTTLED)
        score = await scorer(state, state.target)
        if others := {event.model for event in answered()} - {str(judge)}:
            raise SetupError(
                f"scorer {spec!r} asks {', '.join(sorted(others))} directly, where no cap can count it. "
                "Remove the model's name from the scorer, and give it as `model:` in keepgate.yaml."
            )
        return _value(score, spec)

    return lambda *given: in_fresh_context(run(*given)), int(_asks_a_model(scorer))


def _scorer_of(spec: str, found: Any) -> tuple[Any, Mapping[str, Sample]]:
    if found is None:
        found = _built_in(spec)
    if inspect_kind(found) == "task":
        task = task_of(spec)
        if not task.scorer:
            raise SetupError(f"scorer {spec!r} is a task without a scorer. Name one, such as `exact`.")
        return task.scorer[0], samples_of(spec)
    if inspect_kind(found) != "scorer":
        raise SetupError(f"scorer {spec!r} is an inspect {inspect_kind(found)}. Name a scorer or a task.")
    if inspect.iscoroutinefunction(found):
        return found, {}
    try:
        return found(), {}
    except Exception as error:
        raise SetupError(
            f"scorer {spec!r} cannot be made without arguments: {error}. "
            "Make it in a module (`score = ...(arguments)`), and name that as module:score."
        ) from error


def _built_in(name: str) -> Any:
    offered = {
        key: value for key, value in vars(inspect_ai.scorer).items() if inspect_kind(value) == "scorer"
    }
    if name not in offered:
        raise SetupError(
            f"scorer {name!r} is unknown. Use module:name, or one of {', '.join(sorted(offered))}."
        )
    return offered[name]


def _asks_a_model(scorer: Callable[..., Any]) -> bool:
    """A first estimate for the budget. `Scorer.calls` corrects it from what is really asked."""
    code = getattr(inspect.unwrap(scorer), "__code__", None)
    return isinstance(code, CodeType) and "get_model" in code.co_names


async def _state(case: Case, reply: Reply, samples: Mapping[str, Sample], model: str) -> TaskState:
    facts = {"context": case.context, "domain": case.domain}
    metadata = {name: value for name, value in facts.items() if value is not None}
    sample = samples.get(case.input) or Sample(case.input, id=case.id or case.key, metadata=metadata)
    state = state_of(sample, model, Target(list(case.targets)))
    state.output = ModelOutput.from_content(model, reply.output)
    said = await messages_from_openai(list(reply.messages)) if reply.messages else []  # type: ignore[arg-type]
    if any(message.role == "user" for message in said):
        state.messages = said
    else:
        state.messages.extend(said or [ChatMessageAssistant(content=reply.output)])
    if state.choices:
        # The solver marks the choices on its own state, which a reply does not carry.
        set_choices_based_on_generated_response(state, parse_answers(state, multiple_correct=True))
    return state


def _value(score: Any, spec: str) -> Any:
    if not isinstance(score, Score):
        return score
    if score.reason == "grader_failed":
        raise UnusableReplyError(f"scorer {spec!r}: {score.explanation or 'the judge gave no grade'}")
    if not isinstance(score.value, str):
        return score.value
    try:
        return float(score.value)
    except ValueError:
        return _GRADES.get(score.value.lower(), score.value)
