"""Candidates from other optimisers: a GEPA result, or a compiled DSPy program. Imports neither package."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from keepgate.errors import SetupError
from keepgate.records import Config

_DSPY_PLACEHOLDER = re.compile(r"Given the fields `.*`, produce the fields `.*`\.")
"""What DSPy writes for a signature that has no instructions."""


def candidate_from(source: Any, config: Config) -> dict[str, Any]:
    """`source` is the optimiser's object, its saved JSON as read, or a candidate, which is left as it is."""
    document = _document(source)
    try:
        if "candidates" in document and "val_aggregate_scores" in document:
            return _from_gepa(document, config)
        if predictors := _predictors(document):
            return _from_dspy(predictors, config)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise SetupError(
            f"The candidate looks like GEPA's or DSPy's, but cannot be read ({error!r}). "
            "Save it again, with json.dump(result.to_dict(), file) or program.save('program.json')."
        ) from error
    return dict(document)


def _document(source: Any) -> Mapping[str, Any]:
    if isinstance(source, Mapping):
        return source
    for marker, method in (("best_candidate", "to_dict"), ("named_predictors", "dump_state")):
        if hasattr(type(source), marker):
            return dict(getattr(source, method)())
    raise SetupError(
        f"A {type(source).__name__} is no candidate. Give a mapping, a GEPA result or a DSPy program."
    )


def _from_gepa(result: Mapping[str, Any], config: Config) -> dict[str, Any]:
    scores = result["val_aggregate_scores"]
    best = result.get("best_idx", scores.index(max(scores)))
    texts = result["candidates"][best]
    rationale = f"GEPA's best of {len(scores)} candidates, with {scores[best]:.3g} on its validation set."
    return {**_prompts(texts, config, len(texts) == 1), "rationale": rationale}


def _predictors(state: Mapping[str, Any]) -> dict[str, Any]:
    """A lone predictor's state is the whole document. A module's has one entry a predictor."""

    def is_predictor(value: Any) -> bool:
        return isinstance(value, Mapping) and "signature" in value and "demos" in value

    if is_predictor(state):
        return {"self": state}
    return {name: value for name, value in state.items() if is_predictor(value)}


def _from_dspy(predictors: Mapping[str, Any], config: Config) -> dict[str, Any]:
    texts = {name: state["signature"]["instructions"] for name, state in predictors.items()}
    written = {name: text for name, text in texts.items() if not _DSPY_PLACEHOLDER.fullmatch(text)}
    candidate = _prompts(written, config, len(predictors) == 1)
    taught = [name for name, state in predictors.items() if state["demos"]]
    if len(taught) > 1:
        raise SetupError(
            f"The DSPy program has demos for {', '.join(taught)}, and agent.yaml has one list of exemplars. "
            "Empty the demos of all predictors but one."
        )
    if taught:
        candidate["exemplars"] = _exemplars(predictors[taught[0]], taught[0])
    return {**candidate, "rationale": "A compiled DSPy program."}


def _prompts(texts: Mapping[str, Any], config: Config, alone: bool) -> dict[str, Any]:
    """Each text goes to the prompt of its name. A text that is `alone` may go to the only prompt there is."""
    named = config.get("prompts") or {}
    current = {f"prompts.{name}": text for name, text in named.items()}
    if "system_prompt" in config:
        current["system_prompt"] = config["system_prompt"]
    candidate: dict[str, Any] = {}
    for name, text in texts.items():
        stem = name.removesuffix(".predict")  # ChainOfThought keeps its predictor one level down.
        places = [place for place in (stem, f"prompts.{stem}") if place in current]
        if not places and not (alone and len(current) == 1):
            raise SetupError(
                f"The candidate has a prompt {name!r}, and agent.yaml has {', '.join(current) or 'none'}. "
                "Give it the same name on both sides."
            )
        place = (places or list(current))[0]
        # The optimisers strip a prompt, and a lost final newline would count as an edit.
        text = text.rstrip() + current[place][len(current[place].rstrip()) :]
        if place == "system_prompt":
            candidate[place] = text
        else:
            candidate.setdefault("prompts", dict(named))[place.removeprefix("prompts.")] = text
    return candidate


def _exemplars(predictor: Mapping[str, Any], name: str) -> list[dict[str, str]]:
    # Saved state names a field only by its prefix ("Queue Name:"), and lists inputs before outputs.
    fields = [_letters(field["prefix"]) for field in predictor["signature"]["fields"]]
    fields = [field for field in fields if not field.startswith("reasoning")]
    if len(fields) != 2:
        raise SetupError(
            f"DSPy predictor {name!r} has the fields {', '.join(fields)}, and an exemplar has one input and "
            "one output. Write the demos as `exemplars` in a candidate of your own."
        )
    demos = [{_letters(key): value for key, value in demo.items()} for demo in predictor["demos"]]
    return [{"input": _text(demo[fields[0]]), "output": _text(demo[fields[1]])} for demo in demos]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
